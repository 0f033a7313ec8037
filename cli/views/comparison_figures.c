/* The figures of a group beside its baseline's, for people. */
#include "cli/views/comparison_views.h"

#include "cli/analysis/report/bound.h"
#include "cli/render/width.h"
#include "cli/views/figure_marks.h"
#include "cli/views/section_tables.h"
#include "common/memory.h"

#include <math.h>

enum { QUOTED_WEIGHT = 3 };
enum { PAIRS_DETAILED = 3, FIGURES_SHOWN = 12, FIGURES_OF_A_SECTION = 3, LABEL_WIDTH = 34 };

struct changed_figure {
    const struct measure *measure;
    struct change change;
    double weight;
};

/* The rows of one table, and how many of the figures that both sides have are left out. */
struct changed_figures {
    struct changed_figure *rows;
    size_t count, lesser, steady;
};

/* From 0 to 1. A share that stays small matters little, by whatever factor it changes. */
static double weight_of(const struct measure *measure, struct change change)
{
    static const double by_depth[] = {[DEPTH_BRIEF] = 1, [DEPTH_COMMON] = 0.8, [DEPTH_DETAIL] = 0.5};
    double larger = fmax(fabs(change.before), fabs(change.now));
    double weight = fabs(change.now - change.before) / larger;
    if (strcmp(measure->unit, "%") == 0)
        weight *= sqrt(fmin(larger / 100, 1));
    return weight * by_depth[measure->kind == MEASURE_COUNTER ? DEPTH_DETAIL : measure->depth];
}

static int by_weight(const void *left, const void *right)
{
    const struct changed_figure *one = left, *other = right;
    return one->weight != other->weight ? (one->weight < other->weight ? 1 : -1)
                                        : (one->measure > other->measure) - (one->measure < other->measure);
}

/* What a verdict quotes is the cause rather than one of its effects, so it weighs more. */
static void favour_quoted(struct changed_figures *figures, const struct report *report, const struct group *group)
{
    SCOPED(bound) bound = bound_of_group(report, group);
    for (struct changed_figure *row = figures->rows; row < figures->rows + figures->count; row++)
        for (size_t i = 0; i < bound.figure_count; i++)
            if (strcmp(bound.figures[i].key, row->measure->key) == 0)
                row->weight = QUOTED_WEIGHT * weight_of(row->measure, row->change);
}

/* One cause moves many figures of its section alike, so each section gets its turn before one gets more rows. */
static void keep_weightiest(struct changed_figures *figures)
{
    qsort(figures->rows, figures->count, sizeof *figures->rows, by_weight);
    if (figures->count <= FIGURES_SHOWN)
        return;
    SCOPED(string_map) sections = {0};
    for (struct changed_figure *row = figures->rows; row < figures->rows + figures->count; row++) {
        const char *section = row->measure->section;
        if (string_map_insert(&sections, section, strlen(section), NULL)->number++ >= FIGURES_OF_A_SECTION)
            row->weight -= QUOTED_WEIGHT;
    }
    qsort(figures->rows, figures->count, sizeof *figures->rows, by_weight);
    figures->lesser = figures->count - FIGURES_SHOWN;
    figures->count = FIGURES_SHOWN;
}

/* For each of the report's measures. The caller frees it. */
static bool *choose_measures(const struct presentation *presentation)
{
    const struct report *report = presentation->comparison->report;
    const struct measure *measures = report->measures.items;
    bool *is_wanted = allocate(report->measures.count, sizeof *is_wanted);
    for (size_t i = 0; i < report->measures.count; i++)
        is_wanted[i] = has_sections(presentation)
                           ? sections_include(presentation->sections, report, &measures[i])
                           : presentation->shows_all || (measures[i].kind != MEASURE_TIME && !measures[i].is_minor);
    return is_wanted;
}

static struct changed_figures choose_figures(const struct comparison *comparison, const struct group_pair *pair,
                                             const bool *is_wanted, bool keeps_all)
{
    const struct measures *measures = &comparison->report->measures;
    struct changed_figures figures = {0};
    for (size_t i = 0; i < measures->count; i++) {
        const struct measure *measure = &measures->items[i];
        if (!is_wanted[i])
            continue;
        struct change change = figure_change(comparison->noise, measure, pair->before, pair->now);
        if (change.certainty == CHANGE_REAL || (keeps_all && change.certainty != CHANGE_UNMEASURED))
            *APPEND(figures.rows, figures.count) = (struct changed_figure){measure, change, weight_of(measure, change)};
        else
            figures.steady += change.certainty != CHANGE_UNMEASURED;
    }
    if (!keeps_all && figures.count > 0) {
        favour_quoted(&figures, comparison->baseline, pair->before);
        favour_quoted(&figures, comparison->report, pair->now);
        keep_weightiest(&figures);
    }
    return figures;
}

/* Each section stands where its first row does. Leaves the table open. */
static void put_rows(struct renderer *out, const struct comparison *comparison, const struct group_pair *pair,
                     const struct changed_figures *figures, const char *name, size_t width, struct figure_marks *marks)
{
    OWNED bool *is_put = allocate(figures->count, sizeof *is_put);
    render_table(out, NULL);
    RENDER_ROW(out, {.heading = render_take(out, fit_to_width(name, width)), AS_TEXT("Dispatches")},
               {.heading = "Baseline", AS_NUMBER(pair->before->calls), .unit = ""},
               {.heading = "Now", AS_NUMBER(pair->now->calls), .unit = ""}, {.heading = "Change", .shown = ""});
    for (size_t first = 0; first < figures->count; first++) {
        if (is_put[first])
            continue;
        const char *section = figures->rows[first].measure->section;
        render_title(out, section);
        for (size_t i = first; i < figures->count; i++) {
            const struct measure *measure = figures->rows[i].measure;
            if (strcmp(measure->section, section) != 0)
                continue;
            is_put[i] = true;
            render_object(out, NULL);
            RENDER(out, {AS_TEXT(render_take(out, fit_to_width(measure->label, width)))});
            const struct measure *old = measures_find(&comparison->baseline->measures, measure);
            RENDER(out, {.shown = figure_words(out, old, pair->before, pair->before->calls, marks)},
                   {.shown = figure_words(out, measure, pair->now, pair->now->calls, marks)},
                   {.shown = change_words(out, figures->rows[i].change)});
            render_end(out);
        }
    }
}

static void show_table(struct renderer *out, const struct comparison *comparison, const struct group_pair *pair,
                       const struct changed_figures *figures, const char *name, struct figure_marks *marks)
{
    OWNED char *heading = format_string("%s%s", name, pair->before->flagged + pair->now->flagged > 0 ? "*" : "");
    put_rows(out, comparison, pair, figures, heading, LABEL_WIDTH + 1, marks);
    size_t excess = render_excess(out);
    if (excess > 0 && excess < LABEL_WIDTH) {
        render_discard(out);
        put_rows(out, comparison, pair, figures, heading, LABEL_WIDTH - excess, marks);
    }
    render_end(out);
    if (figures->lesser + figures->steady > 0 && !render_is_terminal(out))
        render_break(out);
    if (figures->lesser > 0)
        render_note(out, NOTE_SENTENCE, "%zu more changed, and %zu did not clearly; --all lists them.", figures->lesser,
                    figures->steady);
    else if (figures->steady > 0)
        render_note(out, NOTE_SENTENCE, "%zu more did not clearly change.", figures->steady);
}

void show_changed_figures(struct renderer *out, const struct presentation *presentation, size_t count)
{
    const struct comparison *comparison = presentation->comparison;
    bool shows_all = presentation->shows_all;
    OWNED bool *is_wanted = choose_measures(presentation);
    SCOPED(string_list) names = {0};
    name_pairs(comparison->report->view, comparison->groups.items, count, LABEL_WIDTH, &names, NULL);
    struct short_list steady = {.limit = PAIRS_DETAILED};
    struct figure_marks marks = {0};
    size_t shown = 0, unshown = 0;
    for (size_t i = 0; i < count; i++) {
        const struct group_pair *pair = &comparison->groups.items[i];
        struct changed_figures figures =
            choose_figures(comparison, pair, is_wanted, shows_all || has_sections(presentation));
        if (figures.count > 0 && (shows_all || shown++ < PAIRS_DETAILED))
            show_table(out, comparison, pair, &figures, names.items[i], &marks);
        else if (figures.count > 0)
            unshown++;
        else if (figures.steady > 0)
            short_list_add(&steady, names.items[i]);
        free(figures.rows);
    }
    OWNED char *steady_names = short_list_release(&steady);
    if (steady.count + unshown > 0 || figure_marks_any(marks))
        render_break(out);
    show_figure_marks(out, marks);
    if (steady.count > 0)
        render_note(out, NOTE_SENTENCE, "No %s clearly changed in %s.",
                    comparison->report->description->counter_count > 0 ? "count or metric" : "launch figure",
                    steady_names);
    if (unshown > 0)
        render_note(out, NOTE_SENTENCE, "--all adds the changed figures of %zu more.", unshown);
}
