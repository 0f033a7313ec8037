/* The report as one page: its data as JSON, with the style and the scripts in page/ that draw it. */
#include "cli/views/page_groups.h"
#include "common/memory.h"

#include <math.h>

static const struct embedded_file style[] = {
#include "cli/report/style.inc"
};

static const struct embedded_file scripts[] = {
#include "cli/report/scripts.inc"
};

enum { NAMED_KERNELS = 5000, COLOURED_KERNELS = 9 };

/* The kernels that the charts name, by time. `places` gets each one's place among them. */
static void put_kernels(struct renderer *out, const struct report *report, struct string_map *places)
{
    SCOPED(string_list) names = {0};
    size_t count = report->kernels.count < NAMED_KERNELS ? report->kernels.count : NAMED_KERNELS;
    name_groups(view_find("kernel"), report->kernels.items, count, PAGE_NAME_WIDTH, &names);
    RENDER(out, {"kernels", AS_LIST(&names)});
    for (size_t i = 0; i < count; i++)
        string_map_insert(places, report->kernels.items[i]->name, strlen(report->kernels.items[i]->name), NULL);
}

/* NAMED_KERNELS stands for any other. */
static size_t place_of(const struct string_map *places, const char *kernel)
{
    const struct string_map_entry *entry = kernel ? string_map_find(places, kernel, strlen(kernel)) : NULL;
    return entry ? (size_t)(entry - places->entries) : NAMED_KERNELS;
}

/* For each of "ranks", the time of the first kernels and then of all others. */
static void put_rank_times(struct renderer *out, const struct report *report, const struct string_map *places)
{
    render_table(out, "rank_times");
    for (size_t i = 0; i < report->ranks.count; i++) {
        const struct group *rank = report->ranks.items[i];
        double times[COLOURED_KERNELS + 1] = {0};
        if (rank->rank < 0)
            continue;
        for (size_t j = 0; j < rank->shape_count; j++) {
            size_t place = place_of(places, rank->shapes[j]->kernel);
            times[place < COLOURED_KERNELS ? place : COLOURED_KERNELS] += rank->shapes[j]->times.total_ns;
        }
        render_table(out, NULL);
        for (size_t j = 0; j < COUNT_OF(times); j++)
            RENDER(out, {AS_REAL(times[j])});
        render_end(out);
    }
    render_end(out);
}

static void put_timeline(struct renderer *out, const struct timeline *timeline, const struct string_map *places)
{
    OWNED size_t *kernel_places = allocate(timeline->kernel_count, sizeof *kernel_places);
    for (size_t i = 0; i < timeline->kernel_count; i++)
        kernel_places[i] = place_of(places, timeline->kernels[i]);
    render_object(out, "timeline");
    RENDER(out, {"slice", AS_NUMBER(timeline->slice_ns)}, {"left_out", AS_NUMBER(timeline->left_out)},
           {"hosts", AS_NUMBER(timeline->origins.count)});
    render_table(out, "lanes");
    for (size_t i = 0; i < timeline->lane_count; i++)
        RENDER(out, {AS_TEXT(timeline->lanes[i].name)});
    render_end(out);
    /* Seven numbers to a span, in the order that page/timeline.js reads. */
    render_table(out, "spans");
    for (size_t i = 0; i < timeline->span_count; i++) {
        const struct span *span = &timeline->spans[i];
        size_t place = span->kernel == TIMELINE_ANY_KERNEL ? NAMED_KERNELS : kernel_places[span->kernel];
        uint64_t origin = timeline->origins.entries[timeline->lanes[span->lane].clock].number;
        RENDER(out, {AS_NUMBER(span->lane)}, {AS_NUMBER(place)}, {AS_NUMBER(span->start_ns - origin)},
               {AS_NUMBER(span->end_ns - span->start_ns)}, {AS_NUMBER(span->busy_ns)}, {AS_NUMBER(span->count)},
               {AS_NUMBER(span->count == 1 && span->id.kind != CELL_EMPTY ? (long double)span->id.count : NAN)});
    }
    render_end(out);
    render_end(out);
}

void show_report_page(struct renderer *out, const struct presentation *presentation)
{
    static const struct page_assets page = {"pmctap report", style, scripts, COUNT_OF(scripts)};
    const struct report *report = presentation->report;
    SCOPED(string_map) places = {0};
    render_set_page(out, &page);
    render_object(out, NULL);
    RENDER(out, {"pmctap_version", AS_TEXT(PMCTAP_VERSION)}, {"heading", AS_TEXT(report->view->heading)},
           {"plural", AS_TEXT(report->view->plural)});
    show_report_summary(out, report);
    put_kernels(out, report, &places);
    show_page_groups(out, presentation, &places);
    put_rank_times(out, report, &places);
    put_timeline(out, &report->timeline, &places);
    if (presentation->baseline) {
        render_object(out, "baseline");
        show_report_summary(out, presentation->baseline);
        render_end(out);
    }
}
