/* The tables of metrics and counters per dispatch, for people. */
#include "cli/views/section_tables.h"

#include "cli/render/quantity.h"
#include "cli/render/width.h"
#include "cli/views/figure_marks.h"
#include "common/memory.h"

#include <math.h>

enum {
    MOST_COLUMNS = 5,
    FEW_METRICS = 24,
    LABEL_WIDTH = 36,
    LEAST_NAME_WIDTH = 11,
    MARKDOWN_NAME_WIDTH = 24,
};

/* Shares that a brief table leaves out. */
#define NEGLIGIBLE_PERCENT 0.05
#define NEGLIGIBLE_MINOR_PERCENT 10

struct figure_tables {
    struct renderer *out;
    const struct presentation *presentation;
    const struct report *report;
    bool *is_wanted;     /* for each measure */
    bool is_of_sections; /* which were asked for: all their rows are shown, with peaks */
    bool is_brief;       /* so many figures were left out that those shown stand without titles */
    size_t hidden_metrics, hidden_counters;
    struct figure_marks marks;
};

/* A metric that is zero throughout is mostly a unit that these kernels do not use. */
static bool is_worth_a_row(const struct figure_tables *tables, const struct measure *measure,
                           struct group *const *groups, size_t count)
{
    bool keeps_zero = tables->presentation->shows_all || tables->is_of_sections || measure->kind != MEASURE_METRIC ||
                      measure->shows_zero || tables->report->description->counter_count <= FEW_COUNTERS;
    double negligible = 0;
    if (tables->is_brief && strcmp(measure->unit, "%") == 0)
        negligible = measure->is_minor ? NEGLIGIBLE_MINOR_PERCENT : NEGLIGIBLE_PERCENT;
    for (size_t i = 0; i < count; i++) {
        struct figure figure = measure_figure(measure, groups[i]);
        if (figure.calls > 0 && (keeps_zero || fabsl(figure.value) > negligible))
            return true;
    }
    return false;
}

static bool is_within(const struct measure *measure, enum measure_depth depth)
{
    return measure->kind == MEASURE_METRIC && measure->depth <= depth &&
           !(measure->depth == DEPTH_DETAIL && measure->is_minor);
}

/* The greatest at which the first groups' metrics still fit a screen. */
static enum measure_depth choose_depth(struct figure_tables *tables)
{
    const struct report *report = tables->report;
    size_t rows[DEPTH_DETAIL + 1] = {0},
                               groups = report->groups.count < MOST_COLUMNS ? report->groups.count : MOST_COLUMNS;
    size_t all = 0;
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        if (measure->kind != MEASURE_METRIC || !is_worth_a_row(tables, measure, report->groups.items, groups))
            continue;
        all++;
        for (enum measure_depth depth = DEPTH_BRIEF; depth <= DEPTH_DETAIL; depth++)
            rows[depth] += is_within(measure, depth);
    }
    enum measure_depth depth = DEPTH_DETAIL;
    while (depth > DEPTH_BRIEF && rows[depth] > FEW_METRICS)
        depth--;
    tables->hidden_metrics = all - rows[depth];
    tables->is_brief = depth == DEPTH_BRIEF;
    return depth;
}

/* Whether, in a report too long to show all groups, a metric that is shown has the very figures of this counter. */
static bool is_repeated(const struct figure_tables *tables, const struct measure *counter)
{
    const struct report *report = tables->report;
    for (size_t i = 0; i < report->measures.count && report->groups.count > MOST_COLUMNS; i++) {
        const struct measure *measure = &report->measures.items[i];
        bool is_same = tables->is_wanted[i] && measure->metric && metric_uses(measure->metric, counter->index) &&
                       is_worth_a_row(tables, measure, report->groups.items, 1);
        for (size_t j = 0; j < MOST_COLUMNS && is_same; j++)
            is_same = (float)measure_figure(measure, report->groups.items[j]).value ==
                      (float)measure_figure(counter, report->groups.items[j]).value;
        if (is_same)
            return true;
    }
    return false;
}

/* The counters come last, so the metrics that they might repeat are chosen by then. */
static void choose_measures(struct figure_tables *tables)
{
    const struct report *report = tables->report;
    bool shows_all = tables->presentation->shows_all, has_few = report->description->counter_count <= FEW_COUNTERS;
    enum measure_depth depth = shows_all ? DEPTH_DETAIL : choose_depth(tables);
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        bool is_counter = measure->kind == MEASURE_COUNTER;
        tables->is_wanted[i] = shows_all || is_within(measure, depth) ||
                               (is_counter && !measure->is_minor && !(has_few && is_repeated(tables, measure)));
        tables->hidden_counters += is_counter && !tables->is_wanted[i];
    }
}

/* Begins the measure's row, under the title of its section. */
static void begin_row(const struct figure_tables *tables, const struct measure *measure, const char **section)
{
    struct renderer *out = tables->out;
    bool needs_title = !tables->is_of_sections && (!tables->is_brief || measure->kind != MEASURE_METRIC);
    if (needs_title && !same_string(*section, measure->section))
        render_title(out, measure->section);
    *section = measure->section;
    bool tells_unit = measure->kind == MEASURE_COUNTER && *measure->unit && !unit_is_shown(measure->unit);
    const char *whole = tells_unit ? render_words(out, "%s, %s", measure->label, measure->unit) : measure->label;
    render_object(out, NULL);
    RENDER(out, {AS_TEXT(render_take(
                    out, fit_to_width(text_width(whole) <= LABEL_WIDTH ? whole : measure->label, LABEL_WIDTH)))});
}

/* The dispatches behind each counter that covers the group, if that is one number; else all of its dispatches. */
static uint64_t common_measured(const struct report *report, const struct group *group)
{
    uint64_t common = 0;
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        struct figure figure = measure_figure(measure->kind == MEASURE_COUNTER ? measure : NULL, group);
        if (figure.calls == 0 || figure.calls < group->calls)
            continue;
        if (common > 0 && figure.measured != common)
            return group->calls;
        common = figure.measured;
    }
    return common > 0 ? common : group->calls;
}

static void put_dispatches(struct renderer *out, const char *heading, const struct group *group, uint64_t measured)
{
    struct quantity all = quantity(group->calls, "");
    const char *some = render_words(out, "%s of %s", quantity(measured, "").text, all.text);
    RENDER(out, {.heading = heading, .shown = measured == group->calls ? all.text : some});
}

/* Nothing where the groups ran on GPUs with different peaks. */
static void put_peak(struct renderer *out, const struct measure *measure, struct group *const *groups, size_t count)
{
    double peak = measure_peak(measure, groups[0]);
    for (size_t i = 1; i < count; i++)
        peak = measure_peak(measure, groups[i]) == peak ? peak : NAN;
    RENDER(out, {.shown = isnan(peak) ? "" : render_words(out, "%s", quantity(peak, measure->unit).text)});
}

/* Leaves the table open. False if it has no figure. */
static bool put_side_by_side(struct figure_tables *tables, size_t first, size_t count, size_t name_width)
{
    struct renderer *out = tables->out;
    const struct report *report = tables->report;
    struct group *const *groups = report->groups.items + first;
    SCOPED(string_list) names = {0};
    uint64_t common[MOST_COLUMNS];
    name_some_groups(report->view, &report->groups, first, count, name_width, &names);
    render_table(out, NULL);
    render_object(out, NULL);
    RENDER(out, {.heading = "Per dispatch", AS_TEXT("Dispatches")});
    for (size_t i = 0; i < count; i++)
        put_dispatches(out, render_words(out, "%s%s", names.items[i], groups[i]->flagged > 0 ? "*" : ""), groups[i],
                       common[i] = common_measured(report, groups[i]));
    if (tables->is_of_sections)
        RENDER(out, {.heading = "Peak", .shown = ""});
    render_end(out);
    const char *section = NULL;
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        if (!tables->is_wanted[i] || !is_worth_a_row(tables, measure, groups, count))
            continue;
        begin_row(tables, measure, &section);
        for (size_t j = 0; j < count; j++)
            RENDER(out, {AS_NUMBER(NAN), .shown = figure_words(out, measure, groups[j], common[j], &tables->marks)});
        if (tables->is_of_sections)
            put_peak(out, measure, groups, count);
        render_end(out);
    }
    return section != NULL;
}

/* The next width at which the names give up `excess` columns, since a table is costly to try. 0 if there is none. */
static size_t narrower_width(const struct report *report, size_t first, size_t count, size_t width, size_t excess)
{
    SCOPED(string_list) tried = {0};
    name_some_groups(report->view, &report->groups, first, count, width, &tried);
    while (width-- > LEAST_NAME_WIDTH) {
        SCOPED(string_list) names = {0};
        name_some_groups(report->view, &report->groups, first, count, width, &names);
        size_t saved = 0;
        for (size_t i = 0; i < count; i++) {
            size_t before = text_width(tried.items[i]), now = text_width(names.items[i]);
            saved += before > now ? before - now : 0;
        }
        if (saved >= excess || (count == 1 && width == LEAST_NAME_WIDTH))
            return width;
    }
    return 0;
}

/* Shows as many groups as fit, under names as long as fit, and returns how many that were. */
static size_t show_band(struct figure_tables *tables, size_t first)
{
    struct renderer *out = tables->out;
    size_t left = tables->report->groups.count - first, count = left < MOST_COLUMNS ? left : MOST_COLUMNS;
    for (size_t width = render_is_terminal(out) ? TERMINAL_WIDTH / (count + 1) : MARKDOWN_NAME_WIDTH;;) {
        struct figure_tables trial = *tables;
        bool has_figures = put_side_by_side(&trial, first, count, width);
        size_t excess = render_excess(out);
        if (!has_figures || excess == 0 || (count == 1 && width == LEAST_NAME_WIDTH)) {
            *tables = trial;
            (has_figures ? render_end : render_discard)(out);
            return count;
        }
        render_discard(out);
        width = narrower_width(tables->report, first, count, width, excess);
        width = width > 0 ? width : TERMINAL_WIDTH / count--;
    }
}

static void show_legend(const struct figure_tables *tables, size_t hidden_groups)
{
    struct renderer *out = tables->out;
    const char *groups = hidden_groups == 1 ? tables->report->view->name : tables->report->view->plural;
    SCOPED(text) more = {0};
    if (hidden_groups > 0)
        text_format(&more, "the figures of %s more %s", quantity(hidden_groups, "").text, groups);
    if (tables->hidden_counters > 0)
        text_format(&more, "%s%zu counter%s", more.length ? ", and " : "", tables->hidden_counters,
                    plural(tables->hidden_counters));
    if (more.length > 0 || tables->hidden_metrics > 0 || figure_marks_any(tables->marks))
        render_break(out);
    show_figure_marks(out, tables->marks);
    if (tables->hidden_metrics > 0 && hidden_groups > 0)
        render_note(out, NOTE_SENTENCE, "--section NAME shows %zu more figure%s, and --all %s more %s.",
                    tables->hidden_metrics, plural(tables->hidden_metrics), quantity(hidden_groups, "").text, groups);
    else if (tables->hidden_metrics > 0)
        render_note(out, NOTE_SENTENCE, "--section NAME shows %zu more figure%s by topic, and --all everything.",
                    tables->hidden_metrics, plural(tables->hidden_metrics));
    else if (more.length > 0)
        render_note(out, NOTE_SENTENCE, "--all adds %s.", text_string(&more));
}

static void show_tables(struct figure_tables *tables)
{
    size_t done = 0, count = tables->report->groups.count;
    while (done < count && (done == 0 || tables->presentation->shows_all))
        done += show_band(tables, done);
    show_legend(tables, count - done);
}

void show_figure_tables(struct renderer *out, const struct presentation *presentation)
{
    const struct report *report = presentation->report;
    if (report->groups.count == 0 || (report->description->counter_count == 0 && !presentation->shows_all))
        return;
    OWNED bool *is_wanted = allocate(report->measures.count, sizeof *is_wanted);
    struct figure_tables tables = {out, presentation, report, .is_wanted = is_wanted};
    choose_measures(&tables);
    show_tables(&tables);
}

void show_figures_of_section(struct renderer *out, const struct presentation *presentation, const char *title)
{
    const struct measures *measures = &presentation->report->measures;
    OWNED bool *is_wanted = allocate(measures->count, sizeof *is_wanted);
    for (size_t i = 0; i < measures->count; i++)
        is_wanted[i] = strcmp(measures->items[i].section, title) == 0;
    show_tables(&(struct figure_tables){out, presentation, presentation->report, is_wanted, .is_of_sections = true});
}
