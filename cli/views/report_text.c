/* The report for people: in a terminal, or as Markdown. */
#include "cli/render/quantity.h"
#include "cli/render/width.h"
#include "cli/views/figure_tables.h"
#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

enum {
    GROUPS_SHOWN = 15,
    FINDINGS_SHOWN = 6,
    FINDINGS_OF_A_KIND = 2,
    GAPS_SHOWN = 3,
    LEAST_NAME_WIDTH = 12,
    TERMINAL_NAME_WIDTH = 44,
    MARKDOWN_NAME_WIDTH = 72,
    FINDING_NAME_WIDTH = 40,
    RUN_LABEL_WIDTH = 24,
    RUN_COLUMNS = 4,
};

static void print_device(const struct printer *printer, const struct device *device)
{
    struct text line = {0};
    text_format(&line, "%s%s%s", device->product, *device->product ? ", " : "", device->arch);
    if (device->compute_units > 0)
        text_format(&line, ", %u CUs", device->compute_units);
    struct quantity peak = quantity(device_peaks(device).gb_per_s, "GB/s");
    if (device_peaks(device).gb_per_s > 0 &&
        FIELD_INDENT + line.length + strlen(", ") + strlen(peak.text) <= TERMINAL_WIDTH)
        text_format(&line, ", %s", peak.text);
    print_line(printer, LINE_FIELD, "GPU:      %s", text_string(&line));
    text_destroy(&line);
}

static void print_totals(const struct printer *printer, const struct report *report)
{
    struct text line = {0};
    size_t ranks = 0;
    for (size_t i = 0; i < report->ranks.count; i++)
        ranks += report->ranks.items[i]->rank >= 0;
    text_format(&line, "%s dispatch%s of %s kernel%s", quantity(report->calls, "").text, report->calls == 1 ? "" : "es",
                quantity(report->kernels.count, "").text, plural(report->kernels.count));
    if (ranks > 0)
        text_format(&line, " on %s rank%s", quantity(ranks, "").text, plural(ranks));
    if (report->times.count > 0)
        text_format(&line, ", %s in all", quantity(report->times.total_ns, "ns").text);
    print_line(printer, LINE_FIELD, "Kernels:  %s", report->groups.count > 0 ? text_string(&line) : "none");
    text_destroy(&line);
}

static void print_result(const struct printer *printer, const char *role, const struct report *report, bool shows_all)
{
    const struct results_description *description = report->description;
    size_t width = printer->is_markdown ? SIZE_MAX : TERMINAL_WIDTH - FIELD_INDENT;
    char *path = fit_to_width(description->path, width), *command = fit_to_width(description->command, width);
    print_line(printer, LINE_FIELD, "%-9s %s", role, path);
    if (*command)
        print_line(printer, LINE_FIELD, "Command:  %s", command);
    free(path);
    free(command);
    for (size_t i = 0; i < description->device_count; i++)
        print_device(printer, &description->devices[i]);
    print_totals(printer, report);
    for (size_t i = 0; i < report->gaps.count && (shows_all || i < GAPS_SHOWN); i++)
        print_line(printer, LINE_FIELD, "PARTIAL:  %s", report->gaps.items[i]);
    if (!shows_all && report->gaps.count > GAPS_SHOWN)
        print_line(printer, LINE_FIELD, "PARTIAL:  and %zu more, which --all lists", report->gaps.count - GAPS_SHOWN);
    for (size_t i = 0; i < report->notes.count; i++)
        print_line(printer, LINE_FIELD, "Note:     %s", report->notes.items[i]);
}

static void add_cells(struct grid *grid, const char *const *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        grid_add(grid, "%s", cells[i]);
}

static struct quantity known(double value, const char *unit)
{
    return isfinite(value) ? quantity(value, unit) : (struct quantity){"-"};
}

static double total_time(const struct group *group)
{
    return group && group->times.count > 0 ? group->times.total_ns : NAN;
}

static double mean_time(const struct group *group)
{
    return group && group->times.count > 0 ? group->times.total_ns / group->times.count : NAN;
}

static void add_times(struct grid *grid, const struct report *report, const struct group *group)
{
    grid_add(grid, "%s", quantity(group->calls, "").text);
    grid_add(grid, "%s", known(total_time(group), "ns").text);
    grid_add(grid, "%s", known(report_share(report, group), "%").text);
    grid_add(grid, "%s", known(mean_time(group), "ns").text);
    grid_add(grid, "%s", known(100 * times_deviation(&group->times) / mean_time(group), "%").text);
}

static void add_comparison(struct grid *grid, const struct group *before, const struct group *now)
{
    if (before && now && before->calls != now->calls)
        grid_add(grid, "%s -> %s", quantity(before->calls, "").text, quantity(now->calls, "").text);
    else
        grid_add(grid, "%s", quantity(now ? now->calls : before ? before->calls : 0, "").text);
    grid_add(grid, "%s", known(mean_time(before), "ns").text);
    grid_add(grid, "%s", known(mean_time(now), "ns").text);
    if (isnan(mean_time(before) + mean_time(now)))
        grid_add(grid, "%s", !before ? "new" : !now ? "gone" : "-");
    else
        grid_add(grid, "%s", quantity_change(mean_time(before), mean_time(now)).text);
    grid_add(grid, "%s", known(total_time(now), "ns").text);
}

/* The groups that are listed, and what the others come to. */
struct ranking {
    const struct group **listed;
    size_t count;
    struct group rest;
    size_t rest_count, gone_unlisted;
};

static struct ranking rank_groups(const struct presentation *presentation)
{
    const struct report *report = presentation->report, *baseline = presentation->baseline;
    struct ranking ranking = {0};
    size_t limit = presentation->shows_all || report->groups.count == GROUPS_SHOWN + 1 ? SIZE_MAX : GROUPS_SHOWN;
    for (size_t i = 0; i < report->groups.count; i++) {
        const struct group *group = report->groups.items[i];
        if (i < limit) {
            *APPEND(ranking.listed, ranking.count) = group;
            continue;
        }
        ranking.rest_count++;
        ranking.rest.calls += group->calls;
        ranking.rest.times.count += group->times.count;
        ranking.rest.times.total_ns += group->times.total_ns;
    }
    for (size_t i = 0, gone = 0; baseline && i < baseline->groups.count; i++) {
        if (report_find_group(report, baseline->groups.items[i]->name))
            continue;
        if (gone++ < limit)
            *APPEND(ranking.listed, ranking.count) = baseline->groups.items[i];
        else
            ranking.gone_unlisted++;
    }
    return ranking;
}

static struct grid ranking_grid(const struct presentation *presentation, const struct ranking *ranking, size_t width)
{
    static const char *const alone[] = {"Calls", "Total", "Share", "Mean", "Spread"};
    static const char *const compared[] = {"Calls", "Mean before", "Mean now", "Change", "Total now"};
    const struct report *report = presentation->report, *baseline = presentation->baseline;
    struct grid grid = {.column_count = 1 + COUNT_OF(alone), .text_columns = 1};
    struct string_list names = {0};
    name_groups(report->view, ranking->listed, ranking->count, width, &names);
    grid_add(&grid, "%s", report->view->heading);
    add_cells(&grid, baseline ? compared : alone, COUNT_OF(alone));
    for (size_t i = 0; i < ranking->count; i++) {
        const struct group *group = ranking->listed[i], *before = report_find_group(baseline, group->name);
        grid_add(&grid, "%s%s", names.items[i], group->flagged > 0 || (before && before->flagged > 0) ? "*" : "");
        if (baseline)
            add_comparison(&grid, before, report_find_group(report, group->name));
        else
            add_times(&grid, report, group);
    }
    if (ranking->rest_count > 0) {
        grid_add(&grid, "(%s more)", quantity(ranking->rest_count, "").text);
        if (baseline)
            add_cells(&grid,
                      (const char *[]){quantity(ranking->rest.calls, "").text, "", "", "",
                                       known(total_time(&ranking->rest), "ns").text},
                      COUNT_OF(compared));
        else
            add_times(&grid, report, &ranking->rest);
    }
    string_list_destroy(&names);
    return grid;
}

static void print_ranking(const struct printer *printer, const struct presentation *presentation)
{
    struct ranking ranking = rank_groups(presentation);
    if (ranking.count == 0)
        return;
    struct grid grid = {0};
    for (size_t width = printer->is_markdown ? MARKDOWN_NAME_WIDTH : TERMINAL_NAME_WIDTH;;) {
        grid = ranking_grid(presentation, &ranking, width);
        if (printer->is_markdown || grid_width(&grid) <= TERMINAL_WIDTH || width == LEAST_NAME_WIDTH)
            break;
        size_t excess = grid_width(&grid) - TERMINAL_WIDTH;
        width = width > LEAST_NAME_WIDTH + excess ? width - excess : LEAST_NAME_WIDTH;
        string_list_destroy(&grid.cells);
    }
    print_grid(printer, &grid);
    if (ranking.gone_unlisted > 0) {
        print_break(printer);
        print_line(printer, LINE_PLAIN, "%zu more are in the baseline alone.", ranking.gone_unlisted);
    }
    free(ranking.listed);
}

static void add_run_row(struct grid *grid, const struct run_measure *measure, const struct report *baseline)
{
    struct run_summary summary = run_measure_summary(measure);
    const struct run_measure *old = baseline ? whole_run_find(&baseline->run, measure->key) : NULL;
    char *label = fit_to_width(measure->label, grid->column_count == 2 ? TERMINAL_WIDTH / 2 : RUN_LABEL_WIDTH);
    grid_add(grid, "%s", label);
    free(label);
    if (baseline)
        grid_add(grid, "%s", old ? quantity(run_measure_summary(old).mean, measure->unit).text : "-");
    grid_add(grid, "%s", quantity(summary.mean, measure->unit).text);
    if (baseline) {
        grid_add(grid, "%s", old ? quantity_change(run_measure_summary(old).mean, summary.mean).text : "-");
    } else if (grid->column_count > 2) {
        grid_add(grid, "%s", quantity(summary.least->value, measure->unit).text);
        grid_add(grid, "%s", quantity(summary.greatest->value, measure->unit).text);
    }
    if (grid->column_count > 2)
        grid_add(grid, "%s %s%s", quantity(measure->reading_count, "").text, measure->is_per_host ? "host" : "rank",
                 plural(measure->reading_count));
}

static void print_whole_run(const struct printer *printer, const struct presentation *presentation)
{
    static const char *const alone[] = {"Whole run", "Value"};
    static const char *const spread[] = {"Whole run", "Mean", "Least", "Greatest", "Over"};
    static const char *const compared[] = {"Whole run", "Mean before", "Mean now", "Change", "Over"};
    const struct whole_run *run = &presentation->report->run;
    if (run->measure_count == 0)
        return;
    bool is_alone = run->measures[0].reading_count == 1 && !presentation->baseline;
    struct grid grid = {.column_count = is_alone ? COUNT_OF(alone) : COUNT_OF(spread), .text_columns = 1};
    add_cells(&grid, is_alone ? alone : presentation->baseline ? compared : spread, grid.column_count);
    for (size_t i = 0; i < run->measure_count; i++)
        add_run_row(&grid, &run->measures[i], presentation->baseline);
    print_grid(printer, &grid);
}

/* By rank, each rank's own totals follow, a few measures to a table. */
static void print_ranks_runs(const struct printer *printer, const struct whole_run *run)
{
    size_t count = 0;
    while (count < run->measure_count && !run->measures[count].is_per_host)
        count++;
    for (size_t first = 0; first < count && run->measures[0].reading_count > 1; first += RUN_COLUMNS) {
        size_t end = first + RUN_COLUMNS < count ? first + RUN_COLUMNS : count;
        struct grid grid = {.column_count = 1 + end - first, .text_columns = 1};
        grid_add(&grid, "Rank");
        for (size_t i = first; i < end; i++)
            string_list_take(&grid.cells, fit_to_width(run->measures[i].label, TERMINAL_WIDTH / (RUN_COLUMNS + 1)));
        for (size_t row = 0; row < run->measures[0].reading_count; row++) {
            const char *rank = run->measures[0].readings[row].owner;
            grid_add(&grid, "%s", rank);
            for (const struct run_measure *measure = run->measures + first; measure < run->measures + end; measure++) {
                const struct run_reading *reading = run_measure_find(measure, rank);
                grid_add(&grid, "%s", reading ? quantity(reading->value, measure->unit).text : "-");
            }
        }
        print_grid(printer, &grid);
    }
}

static void print_findings(const struct printer *printer, const struct presentation *presentation)
{
    const struct report *report = presentation->report;
    size_t shown = 0;
    if (report->finding_count > 0)
        print_heading(printer, "Findings");
    for (size_t i = 0; i < report->finding_count; i++) {
        const struct finding *finding = &report->findings[i];
        size_t earlier = 0;
        for (size_t j = 0; j < i; j++)
            earlier += strcmp(report->findings[j].kind, finding->kind) == 0;
        if (!presentation->shows_all && (shown == FINDINGS_SHOWN || earlier >= FINDINGS_OF_A_KIND))
            continue;
        char *name = finding->kernel ? report_kernel_name(report, finding->kernel, FINDING_NAME_WIDTH) : NULL;
        print_line(printer, LINE_ITEM, "%s%s%s", name ? name : "", name ? ": " : "", finding->text);
        free(name);
        shown++;
    }
    if (shown < report->finding_count)
        print_line(printer, LINE_ITEM, "And %zu more, which --all lists.", report->finding_count - shown);
}

static void print_next_step(const struct printer *printer, const struct report *report)
{
    static const char *const telling[] = {"memory_read", "l1_hit_rate", "lds_conflict_rate", "occupancy"};
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        if (measures_find(&report->measures, telling[i], false))
            return;
    if (report->groups.count > 0 && strcmp(report->description->format, "pmctap") == 0) {
        print_break(printer);
        print_line(printer, LINE_PLAIN, "To learn why a kernel is slow, run with -c memory,l2,l1,lds,occupancy.");
    }
}

static void write_for_people(const struct presentation *presentation, bool is_markdown)
{
    const struct printer printer = {&presentation->output->text, is_markdown};
    const struct report *report = presentation->report;
    if (is_markdown)
        text_append(printer.out, "## pmctap report\n\n");
    print_result(&printer, "Result:", report, presentation->shows_all);
    if (presentation->baseline) {
        print_break(&printer);
        print_result(&printer, "Baseline:", presentation->baseline, presentation->shows_all);
    }
    print_ranking(&printer, presentation);
    print_figure_tables(&printer, presentation);
    print_whole_run(&printer, presentation);
    if (report->view->grouping == GROUP_BY_RANK)
        print_ranks_runs(&printer, &report->run);
    print_findings(&printer, presentation);
    if (!is_markdown)
        print_next_step(&printer, report);
}

void write_text(const struct presentation *presentation)
{
    write_for_people(presentation, false);
}

void write_markdown(const struct presentation *presentation)
{
    write_for_people(presentation, true);
}
