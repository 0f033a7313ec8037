#include "cli/analysis/report/summary.h"

#include "cli/analysis/report/report_sums.h"
#include "cli/render/quantity.h"
#include "cli/render/width.h"
#include "common/memory.h"
#include "common/text.h"
#include "record/row_flags.h"

#include <math.h>

enum { NAMES_IN_A_NOTE = 6, TOP_OF_THE_LIST = 20, LEAST_KERNEL_WIDTH = 8 };

static const struct view views[] = {
    {"kernel", "kernels", "", "Kernel", GROUP_BY_KERNEL, FIELD_KERNEL, "(no name)", NULL},
    {"site", "sites", "", "Call site", GROUP_BY_SITE, FIELD_CALL_SITE, "(no call site)",
     "profile the program with --call-sites"},
    {"region", "regions", "", "Region", GROUP_BY_REGION, FIELD_REGION, "(outside any region)",
     "they come from the program's roctx ranges"},
    {"rank", "ranks", "rank ", "Rank", GROUP_BY_RANK, FIELD_RANK, "(no rank)", "name the output folder of an MPI job"},
    {"shape", "launch shapes", "", "Kernel [grid/workgroup]", GROUP_BY_SHAPE, FIELD_GRID_SIZE, "(no name)",
     "name a result with a row for each dispatch"},
    {"dispatch", "dispatches", "", "Kernel [dispatch]", GROUP_BY_DISPATCH, FIELD_DISPATCH_ID, "(no name)",
     "name a result with a row for each"},
    {"gpu", "GPUs", "GPU ", "GPU", GROUP_BY_GPU, FIELD_GPU_ID, "(no GPU)", "name a result with a GPU_ID column"},
    {"process", "processes", "process ", "Process", GROUP_BY_PROCESS, FIELD_PID, "(no process)",
     "name a result with a row for each dispatch"},
};

const struct view *view_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (strcmp(views[i].name, name) == 0)
            return &views[i];
    return NULL;
}

bool view_is_of_kernels(const struct view *view)
{
    return view->grouping == GROUP_BY_KERNEL || view->grouping == GROUP_BY_SHAPE || view->grouping == GROUP_BY_DISPATCH;
}

bool view_is_of_processes(const struct view *view)
{
    return view->grouping == GROUP_BY_RANK || view->grouping == GROUP_BY_PROCESS;
}

static bool can_group(const struct report *report)
{
    return report->view->grouping == GROUP_BY_KERNEL || report->description->has_field[report->view->field] ||
           (report->view->grouping == GROUP_BY_PROCESS && !report->description->is_summary) ||
           (report->view->grouping == GROUP_BY_REGION && breakdown_has(&report->breakdown, RECORD_RANGE)) ||
           (report->view->grouping == GROUP_BY_RANK && report->run.measure_count > 0);
}

static bool read_records(struct report *report, bool with_timeline, struct problems *problems)
{
    struct groups *all[] = {&report->groups, &report->kernels, &report->ranks};
    size_t first = report->groups.aggregate == report->kernels.aggregate;
    enum results_status status = report_sums_read(report, with_timeline);
    size_t earlier = problems->count;
    for (size_t i = first; i < COUNT_OF(all); i++)
        if (all[i]->aggregate)
            all[i]->items = aggregate_finish(all[i]->aggregate, &all[i]->count, i == first ? problems : NULL);
    for (size_t i = earlier; i < problems->count; i++)
        string_list_add(&report->notes, problems->items[i].text);
    report->shapes.items = aggregate_split(report->kernels.aggregate, &report->shapes.count);
    const struct groups *same = report->view->grouping == GROUP_BY_SHAPE ? &report->shapes : all[first];
    report->groups = (struct groups){report->groups.aggregate, same->items, same->count};
    if (report->view->grouping == GROUP_BY_RANK)
        report->ranks = (struct groups){.items = same->items, .count = same->count};
    stretches_finish(&report->stretches);
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        timeline_finish(&report->timelines[kind]);
    if (status != RESULTS_END || !breakdown_finish(&report->breakdown, problems))
        return false;
    if (report->view->grouping == GROUP_BY_REGION)
        regions_init(&report->regions, &report->breakdown.activities, report->groups.items, report->groups.count,
                     breakdown_has(&report->breakdown, RECORD_KERNEL) &&
                         (report->kernels.count == 0 || report->kernels.items[0]->times.count > 0));
    return true;
}

static void add_up(struct report *report)
{
    for (size_t i = 0; i < report->kernels.count; i++) {
        const struct group *group = report->kernels.items[i];
        report->calls += group->calls;
        report->flagged += group->flagged;
        report->polluted += group->polluted;
        report->times.count += group->times.count;
        report->times.total_ns += group->times.total_ns;
    }
}

static void note_flags(struct report *report)
{
    SCOPED(string_list) kinds = {0}, words = {0};
    for (size_t i = 0; i < report->flags.count; i++)
        string_list_split(&words, report->flags.items[i], "|");
    for (size_t i = 0; i < words.count; i++)
        if (flags_parse(words.items[i]) != FLAG_DRAWN)
            string_list_add_once(&kinds, words.items[i]);
    OWNED char *joined = string_list_join(&kinds, " or ");
    struct text note = {0};
    text_format(&note, "%s dispatch%s flagged %s: ", quantity(report->flagged, "").text,
                report->flagged == 1 ? " is" : "es are", joined);
    if (report->polluted == 0)
        text_append(&note, "the figures marked * lack the cells that were left empty for it");
    else
        text_format(&note, "the counts of %s may hold other work, and are left out of the figures marked *",
                    quantity(report->polluted, "").text);
    string_list_take(&report->notes, text_release(&note));
}

static bool has_estimate(const struct report *report)
{
    for (size_t i = 0; i < report->groups.count; i++) {
        const struct group *group = report->groups.items[i];
        for (size_t j = 0; j < group->shape_count; j++)
            for (size_t k = 0; k < report->description->counter_count; k++)
                if (group->shapes[j]->counters[k].is_estimate)
                    return true;
    }
    return false;
}

static void note_not_counted(struct report *report)
{
    struct string_list first = report->run.not_counted;
    first.count = first.count < NAMES_IN_A_NOTE ? first.count : NAMES_IN_A_NOTE;
    OWNED char *names = string_list_join(&first, ", ");
    string_list_take(&report->notes, format_string("Asked for but not counted: %s%s; process.json says why", names,
                                                   first.count < report->run.not_counted.count ? " and more" : ""));
}

static void note_partitions(struct report *report)
{
    for (size_t i = 0; i < report->description->device_count; i++) {
        const struct device *device = &report->description->devices[i];
        if (device_is_partition(device) && device->memory_mb_per_s > 0)
            string_list_add_once(&report->notes,
                                 "The GPU has the size of a partition. Its peak bandwidth is that of the "
                                 "whole package, which all partitions share and one alone may not reach");
    }
}

static void add_caveats(struct report *report)
{
    const struct results_description *description = report->description;
    gaps_describe(&description->missing, &report->gaps);
    gaps_describe(&description->lost_ranges, &report->notes);
    if (report->run.unfinished > 0)
        string_list_take(&report->gaps,
                         gap_describe(&(struct gap){GAP_TOTALS_UNREAD, .count = report->run.unfinished}));
    if (report->flagged > 0)
        note_flags(report);
    if (has_estimate(report))
        string_list_take(&report->notes,
                         format_string("The figures marked ~ are estimates: their passes saw only some dispatches, and "
                                       "those did unlike work%s",
                                       description->is_own ? "; --passes kernel or replay measures them all" : ""));
    if (report->run.not_counted.count > 0)
        note_not_counted(report);
    for (size_t i = 0; i < report->measures.count; i++)
        if (report->measures.items[i].metric)
            metric_add_notes(report->measures.items[i].metric, report->groups.items, report->groups.count,
                             &report->notes);
    vocabulary_add_notes(report->vocabulary, report->groups.items, report->groups.count, &report->notes);
    note_partitions(report);
    if (description->rows_selected < description->rows_read)
        string_list_take(&report->notes, format_string("The selection takes %s of %s rows",
                                                       quantity(description->rows_selected, "").text,
                                                       quantity(description->rows_read, "").text));
    if (report->times.count > 0 && report->times.count < report->calls)
        string_list_take(&report->notes,
                         format_string("Only %s of the dispatches have times", quantity(report->times.count, "").text));
    activities_add_notes(&report->breakdown.activities, &report->notes);
    if (description->has_field[FIELD_RUN])
        string_list_add(&report->notes, "The result holds several runs, which are taken together");
    if (description->seems_several_runs)
        string_list_add(&report->notes,
                        "Several runs seem to be added up; to see one alone, give its files a folder of their own");
    if (description->is_summary)
        string_list_add(&report->notes, "This is a summary of times, without single dispatches or counters");
}

struct report *report_create(const char *path, const struct report_request *request, struct problems *problems)
{
    struct results *results = results_open(path, request->settings, problems);
    if (!results)
        return NULL;
    struct report *report = allocate(1, sizeof *report);
    *report = (struct report){.view = request->view, .results = results, .description = results_describe(results)};
    whole_run_gather(&report->run, report->description, request->settings);
    breakdown_init(&report->breakdown, report->description, request->settings);
    bool is_possible = can_group(report);
    if (is_possible)
        report_sums_init(report);
    else
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s has no %s to report by; %s", path, report->view->plural,
                     report->view->remedy);
    report->vocabulary = vocabulary_create(results, request->definitions, problems);
    if (is_possible && report->vocabulary && read_records(report, request->with_timeline, problems)) {
        vocabulary_judge_clocks(report->vocabulary, report->kernels.items, report->kernels.count);
        measures_init(&report->measures, report->description, report->vocabulary, view_is_of_kernels(report->view),
                      problems);
        roofline_init(&report->roofline, report->description, report->vocabulary, problems);
        add_up(report);
        add_caveats(report);
        if (report_add_findings(report, problems))
            return report;
    }
    report_destroy(report);
    return NULL;
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    report_drop_findings(report);
    string_list_destroy(&report->notes);
    string_list_destroy(&report->gaps);
    whole_run_destroy(&report->run);
    regions_destroy(&report->regions);
    roofline_destroy(&report->roofline);
    measures_destroy(&report->measures);
    vocabulary_destroy(report->vocabulary);
    report_sums_release(report);
    breakdown_destroy(&report->breakdown);
    results_close(report->results);
    free(report);
}

double report_share(const struct report *report, const struct group *group)
{
    return group->times.count > 0 && report->times.total_ns > 0 ? 100 * group->times.total_ns / report->times.total_ns
                                                                : NAN;
}

/* Each kernel is shortened once, so that its shapes or dispatches show one name. */
static void name_kernels(const struct view *view, struct group *const *groups, size_t count, size_t width,
                         struct string_list *names)
{
    SCOPED(string_map) places = {0};
    OWNED const char **whole = allocate(count, sizeof *whole);
    OWNED size_t *place_of = allocate(count, sizeof *place_of);
    size_t detail_width = 0;
    for (size_t i = 0; i < count; i++) {
        const char *kernel = groups[i]->kernel ? groups[i]->kernel : groups[i]->name;
        const struct string_map_entry *entry = string_map_insert(&places, kernel, strlen(kernel), NULL);
        whole[place_of[i] = entry - places.entries] = *kernel ? kernel : view->nameless;
        size_t own_width = groups[i]->detail ? text_width(groups[i]->detail) + strlen(" []") : 0;
        detail_width = own_width > detail_width ? own_width : detail_width;
    }
    OWNED char **cut = allocate(places.count, sizeof *cut);
    size_t room = width > detail_width + LEAST_KERNEL_WIDTH ? width - detail_width : LEAST_KERNEL_WIDTH;
    short_kernel_names(whole, places.count, room, cut);
    for (size_t i = 0; i < count; i++)
        string_list_take(names, groups[i]->detail ? format_string("%s [%s]", cut[place_of[i]], groups[i]->detail)
                                                  : copy_string(cut[place_of[i]]));
    for (size_t i = 0; i < places.count; i++)
        free(cut[i]);
}

void name_groups(const struct view *view, struct group *const *groups, size_t count, size_t width,
                 struct string_list *names)
{
    if (view_is_of_kernels(view)) {
        name_kernels(view, groups, count, width, names);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const char *name = groups[i]->name;
        OWNED char *whole = *name ? format_string("%s%s", view->prefix, name) : copy_string(view->nameless);
        string_list_take(names,
                         view->grouping == GROUP_BY_SITE ? short_site_name(whole, width) : fit_to_width(whole, width));
    }
}

void name_some_groups(const struct view *view, const struct groups *groups, size_t first, size_t count, size_t width,
                      struct string_list *names)
{
    size_t top = groups->count < TOP_OF_THE_LIST ? groups->count : TOP_OF_THE_LIST;
    size_t start = first < top ? 0 : first, end = first + count > top ? first + count : top;
    SCOPED(string_list) around = {0};
    name_groups(view, groups->items + start, end - start, width, &around);
    for (size_t i = 0; i < count; i++)
        string_list_add(names, around.items[first - start + i]);
}

char *report_kernel_name(const struct report *report, const char *kernel, size_t width)
{
    for (size_t i = 0; i < report->kernels.count; i++) {
        if (strcmp(report->kernels.items[i]->name, kernel) != 0)
            continue;
        SCOPED(string_list) names = {0};
        name_some_groups(view_find("kernel"), &report->kernels, i, 1, width, &names);
        return copy_string(names.items[0]);
    }
    return short_kernel_name(kernel, width);
}

char *report_products(const struct report *report)
{
    SCOPED(string_list) products = {0};
    for (size_t i = 0; i < report->description->device_count; i++)
        string_list_add_once(&products, device_name(&report->description->devices[i]));
    return string_list_join(&products, " + ");
}
