/* The report as one page: its data as JSON, with the style and the scripts in page/ that draw it. */
#include "cli/render/width.h"
#include "cli/views/breakdown_views.h"
#include "cli/views/page_groups.h"
#include "common/memory.h"

#include <math.h>

static const struct embedded_file style[] = {
#include "cli/report/style.inc"
};

static const struct embedded_file scripts[] = {
#include "cli/report/scripts.inc"
};

enum { NAMED_KERNELS = 5000, COLOURED_KERNELS = 9, LISTED_ITEMS = 1024, SPAN_NAMES = 2000 };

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

/* The first start on that host, of any kind. */
static uint64_t origin_of(const struct report *report, const struct string_map_entry *host)
{
    uint64_t origin = host->number;
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++) {
        const struct string_map_entry *same =
            string_map_find(&report->timelines[kind].origins, host->key, host->length);
        origin = same && same->number < origin ? same->number : origin;
    }
    return origin;
}

/* Gives the place of each name: a kernel's among "kernels", and the others' in a list of their own. */
static size_t *put_span_names(struct renderer *out, const struct timeline *timeline, const struct string_map *kernels)
{
    size_t *places = allocate(timeline->name_count, sizeof *places);
    render_table(out, "names");
    for (size_t i = 0; i < timeline->name_count; i++) {
        places[i] = kernels ? place_of(kernels, timeline->names[i]) : i < SPAN_NAMES ? i : NAMED_KERNELS;
        if (!kernels && i < SPAN_NAMES) {
            OWNED char *name = fit_to_width(timeline->names[i] ? timeline->names[i] : "", PAGE_NAME_WIDTH);
            RENDER(out, {AS_TEXT(name)});
        }
    }
    render_end(out);
    return places;
}

static void put_timeline(struct renderer *out, const char *key, const struct report *report, enum record_kind kind,
                         const struct string_map *kernels)
{
    const struct timeline *timeline = &report->timelines[kind];
    OWNED uint64_t *origins = allocate(timeline->lane_count, sizeof *origins);
    render_object(out, key);
    RENDER(out, {"kind", AS_TEXT(kind_specs[kind].key)}, {"slice", AS_NUMBER(timeline->slice_ns)},
           {"left_out", AS_NUMBER(timeline->left_out)}, {"hosts", AS_NUMBER(timeline->origins.count)});
    OWNED size_t *places = put_span_names(out, timeline, kernels);
    render_table(out, "lanes");
    for (size_t i = 0; i < timeline->lane_count; i++) {
        const struct lane *lane = &timeline->lanes[i];
        OWNED char *name = format_string("%s%s%s", lane->owner, *lane->owner ? ", " : "", lane->name);
        RENDER(out, {AS_TEXT(name)});
        origins[i] = origin_of(report, &timeline->origins.entries[lane->clock]);
    }
    render_end(out);
    /* Seven numbers to a span, in the order that page/timeline.js reads. */
    render_table(out, "spans");
    for (const struct span *span = timeline->spans; span < timeline->spans + timeline->span_count; span++) {
        bool has_detail = span->detail.kind != CELL_EMPTY && (span->count == 1 || kind != RECORD_KERNEL);
        RENDER(out, {AS_NUMBER(span->lane)},
               {AS_NUMBER(span->name == TIMELINE_ANY_NAME ? NAMED_KERNELS : places[span->name])},
               {AS_NUMBER(span->start_ns - origins[span->lane])}, {AS_NUMBER(span->end_ns - span->start_ns)},
               {AS_NUMBER(span->busy_ns)}, {AS_NUMBER(span->count)},
               {AS_NUMBER(has_detail ? (long double)span->detail.count : NAN)});
    }
    render_end(out);
    render_end(out);
}

static void put_ranges(struct renderer *out, const struct breakdown *breakdown)
{
    SCOPED(activity_list) ranges = activities_of_kind(&breakdown->activities, RECORD_RANGE);
    render_table(out, "ranges");
    for (size_t i = 0; i < ranges.count && i < LISTED_ITEMS; i++)
        RENDER_ROW(out, {"name", AS_TEXT(ranges.items[i]->name)}, {"ranges", AS_NUMBER(ranges.items[i]->calls)},
                   {"inclusive_time", AS_NUMBER(ranges.items[i]->total_ns)});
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
           {"plural", AS_TEXT(report->view->plural)}, {"group_count", AS_NUMBER(report->groups.count)});
    show_report_summary(out, report);
    put_kernels(out, report, &places);
    show_page_groups(out, presentation, &places);
    put_rank_times(out, report, &places);
    show_breakdown_members(out, &report->breakdown, LISTED_ITEMS);
    put_ranges(out, &report->breakdown);
    put_timeline(out, "timeline", report, RECORD_KERNEL, &places);
    render_table(out, "other_timelines");
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
        put_timeline(out, NULL, report, kind, NULL);
    render_end(out);
    if (presentation->baseline) {
        render_object(out, "baseline");
        show_report_summary(out, presentation->baseline);
        render_end(out);
    }
}
