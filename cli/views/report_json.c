/* The report for programs. */
#include "cli/views/report_views.h"
#include "common/memory.h"
#include "record/cell.h"

#include <math.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1, SHORT_NAME_WIDTH = 48, INDENTED_LEVELS = 4 };

static void put_exact(struct json_writer *json, const char *key, long double value)
{
    struct cell cell = exact_cell(value);
    if (cell.kind == CELL_COUNT)
        json_put_count(json, key, cell.count);
    else
        json_put_real(json, key, cell.real);
}

static void put_known(struct json_writer *json, const char *key, double value)
{
    put_exact(json, key, value > 0 ? value : NAN);
}

static void put_devices(struct json_writer *json, const struct results_description *description)
{
    json_put_array(json, "devices");
    for (size_t i = 0; i < description->device_count; i++) {
        const struct device *device = &description->devices[i];
        struct peaks peaks = device_peaks(device);
        json_put_object(json, NULL);
        json_put_string(json, "product", device->product);
        json_put_string(json, "arch", device->arch);
        put_known(json, "compute_units", device->compute_units);
        put_known(json, "peak_gb_per_s", peaks.gb_per_s);
        put_known(json, "peak_fp64_gflops", peaks.fp64_gflops);
        put_known(json, "peak_fp32_gflops", peaks.fp32_gflops);
        put_known(json, "peak_matrix_fp16_gflops", peaks.matrix_fp16_gflops);
        put_known(json, "peak_matrix_fp8_gflops", peaks.matrix_fp8_gflops);
        put_known(json, "peak_matrix_fp4_gflops", peaks.matrix_fp4_gflops);
        json_put_end(json);
    }
    json_put_end(json);
}

static void put_counter_details(struct json_writer *json, const struct report *report, const struct measure *counter,
                                const struct group *group)
{
    long double least, greatest;
    counter_range(counter, group, &least, &greatest);
    put_exact(json, "least", least);
    put_exact(json, "greatest", greatest);
    size_t count = report->description->counters[counter->index].channel_count, largest_device = 0;
    double *means = allocate(count, sizeof *means);
    for (size_t i = 0; i < group->shape_count; i++) {
        const struct device *device = group->shapes[i]->device;
        size_t channels = device && device->l2_channels > 0 ? device->l2_channels : count;
        largest_device = channels > largest_device ? channels : largest_device;
    }
    if (group_channels(report->groups.aggregate, group, counter->index, means)) {
        json_put_array(json, "channels");
        for (size_t i = 0; i < count; i++)
            if (i < largest_device || means[i] != 0)
                put_exact(json, NULL, means[i]);
        json_put_end(json);
    }
    free(means);
}

static void put_figures(struct json_writer *json, const struct report *report, const struct group *group, bool counters)
{
    json_put_object(json, counters ? "counters" : "metrics");
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        struct figure figure;
        if ((measure->kind == MEASURE_COUNTER) != counters || !measure_figure(measure, group, &figure))
            continue;
        json_put_object(json, measure->key);
        put_exact(json, "value", figure.value);
        json_put_string(json, "unit", measure->unit);
        json_put_count(json, "measured", figure.measured);
        json_put_count(json, "calls", figure.calls);
        if (figure.is_estimate)
            json_put_bool(json, "estimate", true);
        if (counters)
            put_counter_details(json, report, measure, group);
        json_put_end(json);
    }
    json_put_end(json);
}

static void put_lacking(struct json_writer *json, const struct report *report, const struct group *group)
{
    json_put_array(json, "lacking");
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        struct figure figure;
        if (measure->metric && !measure_figure(measure, group, &figure) && figure.lack)
            json_put_string(json, NULL, measure->key);
    }
    json_put_end(json);
}

static void put_groups(struct json_writer *json, const struct report *report, struct output_file *output,
                       size_t byte_limit)
{
    struct string_list names = {0};
    name_groups(report->view, (const struct group *const *)report->groups.items, report->groups.count, SHORT_NAME_WIDTH,
                &names);
    json_put_count(json, "group_count", report->groups.count);
    json_put_array(json, "groups");
    for (size_t i = 0, bytes = 0; i < report->groups.count && bytes < byte_limit; i++) {
        const struct group *group = report->groups.items[i];
        size_t start = output->text.length;
        json_put_object(json, NULL);
        json_put_string(json, "name", group->name);
        json_put_string(json, "short_name", names.items[i]);
        json_put_count(json, "calls", group->calls);
        json_put_count(json, "flagged", group->flagged);
        json_put_real(json, "time_share", report_share(report, group));
        put_figures(json, report, group, false);
        put_figures(json, report, group, true);
        put_lacking(json, report, group);
        json_put_end(json);
        bytes += output->text.length - start;
        output_file_flush(output);
    }
    json_put_end(json);
    string_list_destroy(&names);
}

static void put_ranks(struct json_writer *json, const struct report *report)
{
    json_put_array(json, "ranks");
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct group *rank = report->ranks.items[i];
        if (rank->rank < 0)
            continue;
        json_put_object(json, NULL);
        json_put_count(json, "rank", rank->rank);
        json_put_count(json, "calls", rank->calls);
        put_exact(json, "total_time", rank->times.count > 0 ? rank->times.total_ns : NAN);
        json_put_end(json);
    }
    json_put_end(json);
}

static void put_whole_run(struct json_writer *json, const struct whole_run *run)
{
    json_put_object(json, "run");
    for (size_t i = 0; i < run->measure_count; i++) {
        const struct run_measure *measure = &run->measures[i];
        struct run_summary summary = run_measure_summary(measure);
        json_put_object(json, measure->key);
        json_put_string(json, "label", measure->label);
        json_put_string(json, "unit", measure->unit);
        json_put_string(json, "per", measure->is_per_host ? "host" : "rank");
        put_exact(json, "mean", summary.mean);
        put_exact(json, "total", measure->adds_up ? summary.total : NAN);
        json_put_object(json, "values");
        for (size_t j = 0; j < measure->reading_count; j++)
            put_exact(json, measure->readings[j].owner, measure->readings[j].value);
        json_put_end(json);
        json_put_end(json);
    }
    json_put_end(json);
}

static void put_findings(struct json_writer *json, const struct report *report)
{
    json_put_array(json, "findings");
    for (size_t i = 0; i < report->finding_count; i++) {
        const struct finding *finding = &report->findings[i];
        char *name = finding->kernel ? report_kernel_name(report, finding->kernel, SHORT_NAME_WIDTH) : NULL;
        json_put_object(json, NULL);
        json_put_string(json, "kind", finding->kind);
        json_put_string(json, "kernel", finding->kernel);
        json_put_string(json, "short_name", name);
        put_exact(json, "value", finding->value);
        json_put_string(json, "text", finding->text);
        json_put_end(json);
        free(name);
    }
    json_put_end(json);
}

void put_report(struct json_writer *json, const struct report *report, struct output_file *output, size_t byte_limit)
{
    const struct results_description *description = report->description;
    json_put_count(json, "format_version", FORMAT_VERSION);
    json_put_string(json, "path", description->path);
    json_put_string(json, "source", description->format);
    json_put_string(json, "command", description->command);
    json_put_string(json, "rocm_version", description->rocm_version);
    put_devices(json, description);
    json_put_bool(json, "partial", report->gaps.count > 0);
    json_put_strings(json, "gaps", &report->gaps);
    json_put_strings(json, "notes", &report->notes);
    json_put_count(json, "dispatches", report->calls);
    json_put_count(json, "flagged", report->flagged);
    json_put_count(json, "kernel_count", report->kernels.count);
    put_exact(json, "total_time", report->times.count > 0 ? report->times.total_ns : NAN);
    json_put_string(json, "by", report->view->name);
    put_groups(json, report, output, byte_limit);
    put_ranks(json, report);
    put_whole_run(json, &report->run);
    put_findings(json, report);
}

void write_json(const struct presentation *presentation)
{
    struct json_writer json = {.out = &presentation->output->text, .indented_levels = INDENTED_LEVELS};
    json_put_object(&json, NULL);
    put_report(&json, presentation->report, presentation->output, SIZE_MAX);
    if (presentation->baseline) {
        json_put_object(&json, "baseline");
        put_report(&json, presentation->baseline, presentation->output, SIZE_MAX);
        json_put_end(&json);
    }
    json_put_end(&json);
}
