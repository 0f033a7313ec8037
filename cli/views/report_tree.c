/* The report for programs. */
#include "cli/views/views.h"

#include "cli/analysis/report/channel_figures.h"
#include "cli/render/width.h"
#include "cli/views/breakdown_views.h"
#include "cli/views/comparison_views.h"
#include "cli/views/diagnosis_views.h"
#include "cli/views/roofline_views.h"
#include "cli/views/section_tables.h"
#include "common/memory.h"

#include <math.h>

enum { FORMAT_VERSION = 1, SHORT_NAME_WIDTH = 48, INDENTED_LEVELS = 4 };

static void put_devices(struct renderer *out, const struct results_description *description)
{
    render_table(out, "devices");
    for (size_t i = 0; i < description->device_count; i++) {
        const struct device *device = &description->devices[i];
        struct peak_rates peaks = peak_rates_of(device);
        RENDER_ROW(out, {"product", AS_TEXT(device->product)}, {"arch", AS_TEXT(device->arch)},
                   {"compute_units", AS_KNOWN(device->compute_units)}, {"peak_gb_per_s", AS_KNOWN(peaks.gb_per_s)},
                   {"peak_fp64_gflops", AS_KNOWN(peaks.fp64_gflops)}, {"peak_fp32_gflops", AS_KNOWN(peaks.fp32_gflops)},
                   {"peak_matrix_fp16_gflops", AS_KNOWN(peaks.matrix_fp16_gflops)},
                   {"peak_matrix_fp8_gflops", AS_KNOWN(peaks.matrix_fp8_gflops)},
                   {"peak_matrix_fp4_gflops", AS_KNOWN(peaks.matrix_fp4_gflops)});
    }
    render_end(out);
}

static void put_counter_details(struct renderer *out, const struct report *report, const struct measure *counter,
                                const struct group *group)
{
    long double least = INFINITY, greatest = -INFINITY;
    size_t count = report->description->counters[counter->index].channel_count;
    OWNED double *means = allocate(count, sizeof *means);
    for (size_t i = 0; i < group->shape_count; i++) {
        const struct tally *tally = &group->shapes[i]->counters[counter->index];
        least = tally->count > 0 ? fminl(least, tally->least) : least;
        greatest = tally->count > 0 ? fmaxl(greatest, tally->greatest) : greatest;
    }
    RENDER(out, {"least", AS_NUMBER(least)}, {"greatest", AS_NUMBER(greatest)});
    if (group_channels(report->groups.aggregate, group, counter->index, means)) {
        render_table(out, "channels");
        for (size_t i = 0, used = channels_in_use(group, means, count); i < used; i++)
            RENDER(out, {AS_NUMBER(means[i])});
        render_end(out);
    }
}

/* Adds to `lacking` the keys of those that have no figure for want of a term. */
static void put_figures(struct renderer *out, const struct report *report, const struct group *group, bool counters,
                        const bool *is_chosen, struct string_list *lacking)
{
    render_object(out, counters ? "counters" : "metrics");
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        if ((measure->kind == MEASURE_COUNTER) != counters || !is_chosen[i])
            continue;
        struct figure figure = measure_figure(measure, group);
        if (figure.calls == 0 && figure.lack && measure->kind == MEASURE_METRIC)
            string_list_add(lacking, measure->key);
        if (figure.calls == 0)
            continue;
        render_object(out, measure->key);
        RENDER(out, {"value", AS_NUMBER(figure.value)}, {"unit", AS_TEXT(measure->unit)},
               {"measured", AS_NUMBER(figure.measured)}, {"calls", AS_NUMBER(figure.calls)});
        if (figure.is_estimate)
            RENDER(out, {"estimate", AS_FLAG(true)});
        if (figure.is_drawn)
            RENDER(out, {"margin", AS_NUMBER(figure.margin)});
        if (counters)
            put_counter_details(out, report, measure, group);
        render_end(out);
    }
    render_end(out);
}

#define AS_PLACE(number) AS_NUMBER((number) >= 0 ? (long double)(number) : NAN)

/* What the name of a shape, dispatch, GPU or process is made of. */
static void put_identity(struct renderer *out, enum grouping grouping, const struct group *group)
{
    const struct whereabouts *where = &group->where;
    if (group->detail)
        RENDER(out, {"kernel", AS_TEXT(group->kernel)}, {"grid_size", AS_KNOWN(group->shapes[0]->grid_size)},
               {"workgroup_size", AS_KNOWN(group->shapes[0]->workgroup_size)});
    if (grouping == GROUP_BY_DISPATCH)
        RENDER(out, {"dispatch_id", AS_PLACE(where->dispatch)});
    if (grouping == GROUP_BY_DISPATCH || grouping == GROUP_BY_GPU)
        RENDER(out, {"gpu_id", AS_PLACE(where->gpu)});
    if (grouping == GROUP_BY_DISPATCH || grouping == GROUP_BY_PROCESS)
        RENDER(out, {"pid", AS_PLACE(where->pid)}, {"rank", AS_PLACE(group->rank)});
    if (where->host)
        RENDER(out, {"host", AS_TEXT(where->host)});
}

static void put_group(struct renderer *out, const struct report *report, const struct group *group,
                      const char *short_name, const bool *is_chosen)
{
    const struct region_total *region = regions_find(&report->regions, group->name);
    SCOPED(string_list) lacking = {0};
    render_object(out, NULL);
    RENDER(out, {"name", AS_TEXT(group->name)}, {"short_name", AS_TEXT(short_name)}, {"calls", AS_NUMBER(group->calls)},
           {"flagged", AS_NUMBER(group->flagged)}, {"time_share", AS_REAL(report_share(report, group))});
    put_identity(out, report->view->grouping, group);
    if (region)
        show_region_members(out, region);
    show_bound_members(out, report, group);
    show_roofline_member(out, &report->roofline, group);
    put_figures(out, report, group, false, is_chosen, &lacking);
    put_figures(out, report, group, true, is_chosen, &lacking);
    RENDER(out, {"lacking", AS_LIST(&lacking)});
    render_end(out);
}

/* A range in which nothing was launched is a group without dispatches. */
static void put_groups(struct renderer *out, const struct report *report, const bool *is_chosen)
{
    SCOPED(string_list) names = {0};
    name_groups(report->view, report->groups.items, report->groups.count, SHORT_NAME_WIDTH, &names);
    render_table(out, "groups");
    for (size_t i = 0; i < report->groups.count; i++)
        put_group(out, report, report->groups.items[i], names.items[i], is_chosen);
    for (size_t i = 0; i < report->regions.count; i++) {
        const struct region_total *region = &report->regions.items[i];
        OWNED char *name = fit_to_width(region->path, SHORT_NAME_WIDTH);
        if (region->ranges && !region->group)
            put_group(out, report, &(struct group){.name = (char *)region->path}, name, is_chosen);
    }
    render_end(out);
}

static size_t count_groups(const struct report *report)
{
    size_t count = report->groups.count;
    for (size_t i = 0; i < report->regions.count; i++)
        count += report->regions.items[i].ranges && !report->regions.items[i].group;
    return count;
}

static void put_ranks(struct renderer *out, const struct report *report)
{
    render_table(out, "ranks");
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct group *rank = report->ranks.items[i];
        if (rank->rank >= 0)
            RENDER_ROW(out, {"rank", AS_NUMBER(rank->rank)}, {"calls", AS_NUMBER(rank->calls)},
                       {"total_time", AS_NUMBER(group_total_time(rank))});
    }
    render_end(out);
}

static void put_whole_run(struct renderer *out, const struct whole_run *run)
{
    render_object(out, "run");
    for (size_t i = 0; i < run->measure_count; i++) {
        const struct run_measure *measure = &run->measures[i];
        struct run_summary summary = run_measure_summary(measure);
        render_object(out, measure->key);
        RENDER(out, {"label", AS_TEXT(measure->label)}, {"unit", AS_TEXT(measure->unit)},
               {"per", AS_TEXT(measure->is_per_host ? "host" : "rank")}, {"mean", AS_NUMBER(summary.mean)},
               {"total", AS_NUMBER(measure->adds_up ? summary.total : NAN)});
        render_object(out, "values");
        for (size_t j = 0; j < measure->reading_count; j++)
            RENDER(out, {measure->readings[j].owner, AS_NUMBER(measure->readings[j].value)});
        render_end(out);
        render_end(out);
    }
    render_end(out);
}

void show_report_summary(struct renderer *out, const struct report *report)
{
    const struct results_description *description = report->description;
    RENDER(out, {"format_version", AS_NUMBER(FORMAT_VERSION)}, {"path", AS_TEXT(description->path)},
           {"source", AS_TEXT(description->format)}, {"command", AS_TEXT(description->command)},
           {"rocm_version", AS_TEXT(description->rocm_version)});
    put_devices(out, description);
    show_roofs_member(out, &report->roofline);
    RENDER(out, {"partial", AS_FLAG(report->gaps.count > 0)}, {"gaps", AS_LIST(&report->gaps)},
           {"notes", AS_LIST(&report->notes)}, {"dispatches", AS_NUMBER(report->calls)},
           {"flagged", AS_NUMBER(report->flagged)}, {"kernel_count", AS_NUMBER(report->kernels.count)},
           {"total_time", AS_NUMBER(report->times.count > 0 ? report->times.total_ns : NAN)},
           {"by", AS_TEXT(report->view->name)});
    put_ranks(out, report);
    put_whole_run(out, &report->run);
    show_findings_member(out, report);
}

/* A peak is that of the result's one model of GPU. */
static void put_meanings(struct renderer *out, const struct report *report, bool counters, const bool *is_chosen)
{
    bool has_peaks = report->kernels.count > 0 && report->description->device_count == 1;
    render_object(out, counters ? "counters" : "metrics");
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        if ((measure->kind == MEASURE_COUNTER) != counters || !is_chosen[i])
            continue;
        render_object(out, measure->key);
        RENDER(out, {"label", AS_TEXT(measure->label)}, {"section", AS_TEXT(measure->section)},
               {"section_name", AS_TEXT(measure->section_name)}, {"unit", AS_TEXT(measure->unit)},
               {"description", AS_TEXT(measure->description)},
               {"peak", AS_NUMBER(has_peaks ? measure_peak(measure, report->kernels.items[0]) : NAN)});
        render_end(out);
    }
    render_end(out);
}

static void put_report(struct renderer *out, const struct presentation *presentation, const struct report *report)
{
    OWNED bool *is_chosen = choose_by_section(presentation, report);
    show_report_summary(out, report);
    show_breakdown_members(out, &report->breakdown, SIZE_MAX);
    RENDER(out, {"group_count", AS_NUMBER(count_groups(report))});
    put_groups(out, report, is_chosen);
    render_object(out, "measures");
    put_meanings(out, report, false, is_chosen);
    put_meanings(out, report, true, is_chosen);
    render_end(out);
}

static void show_report_tree(struct renderer *out, const struct presentation *presentation)
{
    render_set_indented_levels(out, INDENTED_LEVELS);
    render_object(out, NULL);
    put_report(out, presentation, presentation->report);
    if (presentation->baseline) {
        render_object(out, "baseline");
        put_report(out, presentation, presentation->baseline);
        render_end(out);
        show_comparison_member(out, presentation->comparison, SIZE_MAX);
    }
}

void show_report(struct renderer *out, const struct presentation *presentation)
{
    static void (*const views[])(struct renderer *, const struct presentation *) = {
        [SHAPE_PROSE] = show_report_prose, [SHAPE_ROWS] = show_report_rows, [SHAPE_TREE] = show_report_tree};
    views[render_shape(out)](out, presentation);
}
