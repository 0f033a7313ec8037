/* The report for people: in a terminal, or as Markdown. */
#include "cli/views/views.h"

#include "cli/analysis/report/bound.h"
#include "cli/render/quantity.h"
#include "cli/render/width.h"
#include "cli/views/breakdown_views.h"
#include "cli/views/comparison_views.h"
#include "cli/views/diagnosis_views.h"
#include "cli/views/roofline_views.h"
#include "cli/views/section_tables.h"
#include "common/memory.h"

#include <math.h>

enum {
    GROUPS_SHOWN = 10,
    GAPS_SHOWN = 3,
    LEAST_NAME_WIDTH = 12,
    TERMINAL_NAME_WIDTH = 44,
    MARKDOWN_NAME_WIDTH = 72,
    ROOFLINE_NAME_WIDTH = 28,
    RUN_LABEL_WIDTH = 24,
    RUN_COLUMNS = 4,
};

static void show_device(struct renderer *out, const struct device *device)
{
    const char *name = render_words(out, "%s%s%s", device->product, *device->product ? ", " : "", device->arch);
    const char *size = device->compute_units > 0 ? render_words(out, ", %u CUs", device->compute_units) : "";
    const char *peak = render_words(out, ", %s", quantity(peak_rates_of(device).gb_per_s, "GB/s").text);
    bool has_peak = peak_rates_of(device).gb_per_s > 0 &&
                    LABEL_INDENT + strlen(name) + strlen(size) + strlen(peak) <= TERMINAL_WIDTH;
    render_note(out, NOTE_FIELD("GPU:"), "%s%s%s", name, size, has_peak ? peak : "");
}

static void show_totals(struct renderer *out, const struct report *report)
{
    SCOPED(text) line = {0};
    size_t ranks = 0;
    for (size_t i = 0; i < report->ranks.count; i++)
        ranks += report->ranks.items[i]->rank >= 0;
    text_format(&line, "%s dispatch%s of %s kernel%s", quantity(report->calls, "").text, report->calls == 1 ? "" : "es",
                quantity(report->kernels.count, "").text, plural(report->kernels.count));
    if (ranks > 0)
        text_format(&line, " on %s rank%s", quantity(ranks, "").text, plural(ranks));
    if (report->times.count > 0)
        text_format(&line, ", %s in all", quantity(report->times.total_ns, "ns").text);
    render_note(out, NOTE_FIELD("Kernels:"), "%s",
                report->groups.count > 0                           ? text_string(&line)
                : breakdown_has(&report->breakdown, RECORD_KERNEL) ? "none"
                                                                   : "untraced");
}

static void show_result(struct renderer *out, const char *role, const struct report *report, bool shows_all)
{
    const struct results_description *description = report->description;
    size_t width = render_is_terminal(out) ? TERMINAL_WIDTH - LABEL_INDENT : SIZE_MAX;
    render_note(out, NOTE_FIELD(role), "%s", render_take(out, fit_to_width(description->path, width)));
    if (*description->command)
        render_note(out, NOTE_FIELD("Command:"), "%s", render_take(out, fit_to_width(description->command, width)));
    for (size_t i = 0; i < description->device_count; i++)
        show_device(out, &description->devices[i]);
    show_totals(out, report);
    for (size_t i = 0; i < report->gaps.count && (shows_all || i < GAPS_SHOWN); i++)
        render_note(out, NOTE_FIELD("PARTIAL:"), "%s", report->gaps.items[i]);
    if (!shows_all && report->gaps.count > GAPS_SHOWN)
        render_note(out, NOTE_FIELD("PARTIAL:"), "and %zu more, which --all lists", report->gaps.count - GAPS_SHOWN);
    for (size_t i = 0; i < report->notes.count; i++)
        render_note(out, NOTE_FIELD("Note:"), "%s", report->notes.items[i]);
}

/* The first groups, with the columns that say something about them. */
struct ranking {
    const struct report *report;
    size_t count, name_width;
    bool has_calls, has_means, has_bounds;
};

static void put_rank(struct renderer *out, const struct ranking *ranking, const char *name, const struct group *group)
{
    const struct report *report = ranking->report;
    render_object(out, NULL);
    RENDER(out, {.heading = report->view->heading, AS_TEXT(name)});
    if (ranking->has_calls)
        RENDER(out, {.heading = "Calls", AS_NUMBER(group->calls), .unit = ""});
    RENDER(out, {.heading = ranking->has_calls ? "Total" : "Time", AS_NUMBER(group_total_time(group)), .unit = "ns"},
           {.heading = "Share", AS_NUMBER(report_share(report, group)), .unit = "%"});
    if (ranking->has_means)
        RENDER(out, {.heading = "Mean", AS_NUMBER(group_mean_time(group)), .unit = "ns"},
               {.heading = "Spread",
                AS_NUMBER(100 * times_deviation(&group->times) / group_mean_time(group)),
                .unit = "%"});
    if (ranking->has_bounds)
        RENDER(out, {.heading = "Bound", AS_TEXT(group->shape_count > 0 ? bound_word(report, group) : "")});
    render_end(out);
}

/* The last row is what the others come to. Leaves the table open. */
static void put_ranking(struct renderer *out, const struct ranking *ranking)
{
    const struct report *report = ranking->report;
    SCOPED(string_list) names = {0};
    struct group rest = {.calls = report->calls, .times = report->times};
    name_some_groups(report->view, &report->groups, 0, ranking->count, ranking->name_width, &names);
    render_table(out, NULL);
    for (size_t i = 0; i < ranking->count; i++) {
        const struct group *group = report->groups.items[i];
        put_rank(out, ranking, render_words(out, "%s%s", names.items[i], group->flagged > 0 ? "*" : ""), group);
        rest.calls -= group->calls;
        rest.times.count -= group->times.count;
        rest.times.total_ns -= group->times.total_ns;
    }
    uint64_t more = report->view->grouping == GROUP_BY_DISPATCH ? rest.calls : report->groups.count - ranking->count;
    if (more > 0)
        put_rank(out, ranking, render_words(out, "(%s more)", quantity(more, "").text), &rest);
}

static size_t count_listed(const struct report *report, bool shows_all)
{
    return shows_all || report->groups.count <= GROUPS_SHOWN + 1 ? report->groups.count : GROUPS_SHOWN;
}

/* Where names need the room, the means of single calls give way first. */
static void show_ranking(struct renderer *out, const struct report *report, bool shows_all)
{
    bool is_of_sums = report->view->grouping != GROUP_BY_DISPATCH, has_repeats = false;
    struct ranking ranking = {report, count_listed(report, shows_all),
                              render_is_terminal(out) ? TERMINAL_NAME_WIDTH : MARKDOWN_NAME_WIDTH,
                              .has_calls = is_of_sums, .has_means = is_of_sums};
    for (size_t i = 0; i < ranking.count; i++) {
        has_repeats |= report->groups.items[i]->calls > 1;
        ranking.has_bounds = ranking.has_bounds || strcmp(bound_word(report, report->groups.items[i]), "unknown") != 0;
    }
    put_ranking(out, &ranking);
    for (size_t excess; ranking.name_width > LEAST_NAME_WIDTH && (excess = render_excess(out)) > 0;) {
        render_discard(out);
        if (ranking.has_means && !has_repeats)
            ranking.has_means = false;
        else
            ranking.name_width =
                ranking.name_width > LEAST_NAME_WIDTH + excess ? ranking.name_width - excess : LEAST_NAME_WIDTH;
        put_ranking(out, &ranking);
    }
    render_end(out);
}

static void put_run_row(struct renderer *out, const struct run_measure *measure, const struct report *baseline,
                        bool is_alone)
{
    struct run_summary now = run_measure_summary(measure);
    const struct run_measure *old = baseline ? whole_run_find(&baseline->run, measure->key) : NULL;
    long double before = old ? run_measure_summary(old).mean : NAN;
    const char *unit = measure->unit;
    const char *label = render_take(out, fit_to_width(measure->label, is_alone ? TERMINAL_WIDTH / 2 : RUN_LABEL_WIDTH));
    const char *over = render_words(out, "%s %s%s", quantity(measure->reading_count, "").text,
                                    measure->is_per_host ? "host" : "rank", plural(measure->reading_count));
    struct quantity change = quantity_change(before, now.mean);
    if (is_alone)
        RENDER_ROW(out, {.heading = "Whole run", AS_TEXT(label)},
                   {.heading = "Value", AS_NUMBER(now.mean), .unit = unit});
    else if (baseline)
        RENDER_ROW(out, {.heading = "Whole run", AS_TEXT(label)},
                   {.heading = "Mean before", AS_NUMBER(before), .unit = unit},
                   {.heading = "Mean now", AS_NUMBER(now.mean), .unit = unit},
                   {.heading = "Change", .shown = old ? change.text : "-"}, {.heading = "Over", .shown = over});
    else
        RENDER_ROW(out, {.heading = "Whole run", AS_TEXT(label)},
                   {.heading = "Mean", AS_NUMBER(now.mean), .unit = unit},
                   {.heading = "Least", AS_NUMBER(now.least), .unit = unit},
                   {.heading = "Greatest", AS_NUMBER(now.greatest), .unit = unit}, {.heading = "Over", .shown = over});
}

static void show_whole_run(struct renderer *out, const struct whole_run *run, const struct report *baseline)
{
    render_table(out, NULL);
    for (size_t i = 0; i < run->measure_count; i++)
        put_run_row(out, &run->measures[i], baseline, run->measures[0].reading_count == 1 && !baseline);
    render_end(out);
}

/* By rank, each rank's own totals follow, a few measures to a table. */
static void show_ranks_runs(struct renderer *out, const struct whole_run *run)
{
    size_t count = 0;
    while (count < run->measure_count && !run->measures[count].is_per_host)
        count++;
    for (size_t first = 0; first < count && run->measures[0].reading_count > 1; first += RUN_COLUMNS) {
        render_table(out, NULL);
        for (size_t row = 0; row < run->measures[0].reading_count; row++) {
            const char *rank = run->measures[0].readings[row].owner;
            render_object(out, NULL);
            RENDER(out, {.heading = "Rank", AS_TEXT(rank)});
            for (size_t i = first; i < count && i < first + RUN_COLUMNS; i++) {
                const struct run_measure *measure = &run->measures[i];
                const struct run_reading *reading = run_measure_find(measure, rank);
                const char *label = render_take(out, fit_to_width(measure->label, TERMINAL_WIDTH / (RUN_COLUMNS + 1)));
                RENDER(out, {.heading = label, AS_NUMBER(reading ? reading->value : NAN), .unit = measure->unit});
            }
            render_end(out);
        }
        render_end(out);
    }
}

static void show_chosen_sections(struct renderer *out, const struct presentation *presentation)
{
    const struct report *report = presentation->report;
    if (!presentation->baseline)
        show_sections(out, presentation);
    if (!presentation->shows_roofline)
        return;
    SCOPED(string_list) names = {0};
    name_some_groups(report->view, &report->groups, 0, count_listed(report, presentation->shows_all),
                     ROOFLINE_NAME_WIDTH, &names);
    show_roofline_section(out, &report->roofline, report->groups.items, &names);
}

void show_report_prose(struct renderer *out, const struct presentation *presentation)
{
    const struct report *report = presentation->report;
    if (!render_is_terminal(out))
        render_note(out, NOTE_HEADING(2), "pmctap report");
    bool is_of_sections = presentation->shows_roofline || has_sections(presentation);
    const struct breakdown *breakdown = &report->breakdown;
    bool shows_ranks = presentation->shows_all || view_is_of_processes(report->view);
    bool has_table =
        breakdown_is_traced(breakdown) || (breakdown->process_count > 1 && (shows_ranks || report->ranks.count > 1));
    show_result(out, "Result:", report, presentation->shows_all);
    if (!is_of_sections && has_table && !presentation->baseline)
        show_wall_table(out, breakdown, shows_ranks);
    else if (!is_of_sections)
        show_wall_line(out, breakdown);
    if (presentation->baseline) {
        render_break(out);
        show_result(out, "Baseline:", presentation->baseline, presentation->shows_all);
        if (!is_of_sections)
            show_wall_line(out, &presentation->baseline->breakdown);
        show_comparison_prose(out, presentation);
    } else {
        show_regions(out, report, presentation->shows_all);
        show_ranking(out, report, presentation->shows_all);
    }
    if (is_of_sections) {
        show_chosen_sections(out, presentation);
        return;
    }
    if (!presentation->baseline)
        show_copies_and_calls(out, &report->breakdown, presentation->shows_all);
    show_diagnosis(out, report, presentation->shows_all);
    if (!presentation->baseline)
        show_figure_tables(out, presentation);
    show_whole_run(out, &report->run, presentation->baseline);
    if (report->view->grouping == GROUP_BY_RANK)
        show_ranks_runs(out, &report->run);
}
