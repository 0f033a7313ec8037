/* The report as one page: the JSON form and a little more, with the style and the scripts in page/ that draw it. */
#include "cli/views/report_views.h"
#include "common/embedded_file.h"
#include "common/memory.h"

#include <stdlib.h>

static const struct embedded_file style[] = {
#include "cli/report/style.inc"
};

static const struct embedded_file scripts[] = {
#include "cli/report/scripts.inc"
};

enum { GROUP_BYTE_LIMIT = 4 << 20, NAMED_KERNELS = 1000, COLOURED_KERNELS = 9, NAME_WIDTH = 48, MEASURE_LIMIT = 4000 };

/* The policy lets the page load nothing and send nothing. */
static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
    "script-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>pmctap report</title>\n";

static void put_measures(struct json_writer *json, const struct measures *measures)
{
    json_put_array(json, "measures");
    for (size_t i = 0; i < measures->count && i < MEASURE_LIMIT; i++) {
        const struct measure *measure = &measures->items[i];
        json_put_object(json, NULL);
        json_put_string(json, "key", measure->key);
        json_put_string(json, "among", measure->kind == MEASURE_COUNTER ? "counters" : "metrics");
        json_put_string(json, "section", measure->section);
        json_put_string(json, "label", measure->label);
        json_put_string(json, "unit", measure->unit);
        json_put_string(json, "description", measure->description);
        json_put_end(json);
    }
    json_put_end(json);
}

/* The kernels that the charts name, by time. `places` gets each one's place among them. */
static void put_kernels(struct json_writer *json, const struct report *report, struct string_map *places)
{
    struct string_list names = {0};
    size_t count = report->kernels.count < NAMED_KERNELS ? report->kernels.count : NAMED_KERNELS;
    name_groups(view_find("kernel"), (const struct group *const *)report->kernels.items, count, NAME_WIDTH, &names);
    json_put_strings(json, "kernels", &names);
    for (size_t i = 0; i < count; i++)
        string_map_insert(places, report->kernels.items[i]->name, strlen(report->kernels.items[i]->name), NULL);
    string_list_destroy(&names);
}

/* NAMED_KERNELS stands for any other. */
static size_t place_of(const struct string_map *places, const char *kernel)
{
    const struct string_map_entry *entry = kernel ? string_map_find(places, kernel, strlen(kernel)) : NULL;
    return entry ? (size_t)(entry - places->entries) : NAMED_KERNELS;
}

/* For each of "ranks", the time of the first kernels and then of all others. */
static void put_rank_times(struct json_writer *json, const struct report *report, const struct string_map *places)
{
    json_put_array(json, "rank_times");
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct group *rank = report->ranks.items[i];
        double times[COLOURED_KERNELS + 1] = {0};
        if (rank->rank < 0)
            continue;
        for (size_t j = 0; j < rank->shape_count; j++) {
            size_t place = place_of(places, rank->shapes[j]->kernel);
            times[place < COLOURED_KERNELS ? place : COLOURED_KERNELS] += rank->shapes[j]->times.total_ns;
        }
        json_put_array(json, NULL);
        for (size_t j = 0; j < COUNT_OF(times); j++)
            json_put_real(json, NULL, times[j]);
        json_put_end(json);
    }
    json_put_end(json);
}

static void put_timeline(struct json_writer *json, const struct timeline *timeline, const struct string_map *places)
{
    size_t *kernel_places = allocate(timeline->kernel_count, sizeof *kernel_places);
    for (size_t i = 0; i < timeline->kernel_count; i++)
        kernel_places[i] = place_of(places, timeline->kernels[i]);
    json_put_object(json, "timeline");
    json_put_count(json, "slice", timeline->slice_ns);
    json_put_count(json, "left_out", timeline->left_out);
    json_put_count(json, "hosts", timeline->origins.count);
    json_put_array(json, "lanes");
    for (size_t i = 0; i < timeline->lane_count; i++)
        json_put_string(json, NULL, timeline->lanes[i].name);
    json_put_end(json);
    /* Six numbers to a span, in the order that page/timeline.js reads. */
    json_put_array(json, "spans");
    for (size_t i = 0; i < timeline->span_count; i++) {
        const struct span *span = &timeline->spans[i];
        json_put_count(json, NULL, span->lane);
        json_put_count(json, NULL, span->kernel == TIMELINE_ANY_KERNEL ? NAMED_KERNELS : kernel_places[span->kernel]);
        json_put_count(json, NULL,
                       span->start_ns - timeline->origins.entries[timeline->lanes[span->lane].clock].number);
        json_put_count(json, NULL, span->end_ns - span->start_ns);
        json_put_count(json, NULL, span->busy_ns);
        json_put_count(json, NULL, span->count);
    }
    json_put_end(json);
    json_put_end(json);
    free(kernel_places);
}

void write_html(const struct presentation *presentation)
{
    const struct report *report = presentation->report;
    struct text *out = &presentation->output->text;
    text_format(out,
                "%s<style>\n%s</style>\n</head>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n"
                "<script type=\"application/json\" id=\"data\">",
                head, style->text);
    struct json_writer json = {.out = out};
    struct string_map places = {0};
    json_put_object(&json, NULL);
    json_put_string(&json, "pmctap_version", PMCTAP_VERSION);
    put_report(&json, report, presentation->output, GROUP_BYTE_LIMIT);
    put_measures(&json, &report->measures);
    put_kernels(&json, report, &places);
    put_rank_times(&json, report, &places);
    put_timeline(&json, &report->timeline, &places);
    if (presentation->baseline) {
        json_put_object(&json, "baseline");
        put_report(&json, presentation->baseline, presentation->output, GROUP_BYTE_LIMIT);
        json_put_end(&json);
    }
    json_put_end(&json);
    string_map_destroy(&places);
    text_append(out, "</script>\n<script>\n\"use strict\";\n");
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        text_append(out, scripts[i].text);
    text_append(out, "</script>\n</body>\n</html>\n");
}
