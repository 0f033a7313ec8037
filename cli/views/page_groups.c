#include "cli/views/page_groups.h"

#include "cli/analysis/report/bound.h"
#include "cli/analysis/report/channel_figures.h"
#include "cli/views/comparison_views.h"
#include "cli/views/diagnosis_views.h"
#include "cli/views/roofline_views.h"
#include "common/memory.h"

#include <math.h>

/* What the page holds of a group. Each part has its own room, so that the last kernel's row never gives way to the
 * first one's counters. */
enum page_part { PART_ROW, PART_METRICS, PART_COUNTERS, PART_CHANNELS, PART_COUNT };

static const size_t part_bytes[PART_COUNT] = {5 << 20, 3 << 20, 3 << 19, 1 << 20};

enum { MEASURE_LIMIT = 4000, GROUP_LIMIT = 20000, PAIR_LIMIT = 500, FIRST_CHANGES = 10, DIGITS = 6 };

/* The figures of a row. The table has the first few with a heading that the result allows. */
static const struct {
    const char *key, *heading;
} row_figures[] = {
    {"total_time", NULL},
    {"mean_time", NULL},
    {"grid_size", NULL},
    {"memory_bandwidth", "Memory"},
    {"l2_hit_rate", "L2 hits"},
    {"flop_rate", "Arithmetic"},
    {"occupancy", "Occupancy"},
    {"l1_hit_rate", "L1 hits"},
    {"l2_write_requests", "L2 writes"},
    {"valu_per_wave", "VALU per wave"},
    {"lds_conflict_rate", "LDS conflicts"},
    {"memory_read", "Read"},
    {"memory_written", "Written"},
};

struct page_slot {
    const struct measure *measure, *before; /* `before` is the baseline's, or NULL */
    const char *heading;
};

struct page_writer {
    struct renderer *out;
    const struct report *report;
    const struct comparison *comparison; /* or NULL */
    struct page_slot *slots;             /* in the order of a group's "values" */
    size_t slot_count, ends[PART_CHANNELS], spent[PART_COUNT];
    size_t *slot_of;         /* for each of the report's measures, one more than its slot; or 0 */
    struct string_map pairs; /* by the name in this run */
};

static void page_writer_destroy(struct page_writer *page)
{
    free(page->slots);
    free(page->slot_of);
    string_map_destroy(&page->pairs);
}

static void add_slot(struct page_writer *page, const struct measure *measure, const char *heading)
{
    if (!measure || page->slot_count == MEASURE_LIMIT || page->slot_of[measure - page->report->measures.items])
        return;
    *APPEND(page->slots, page->slot_count) = (struct page_slot){
        measure, page->comparison ? measures_find(&page->comparison->baseline->measures, measure) : NULL, heading};
    page->slot_of[measure - page->report->measures.items] = page->slot_count;
}

static void order_slots(struct page_writer *page)
{
    const struct measures *measures = &page->report->measures;
    page->slot_of = allocate(measures->count, sizeof *page->slot_of);
    for (size_t i = 0; i < COUNT_OF(row_figures); i++)
        add_slot(page, measures_find(measures, &(struct measure){.key = row_figures[i].key}), row_figures[i].heading);
    page->ends[PART_ROW] = page->slot_count;
    for (enum page_part part = PART_METRICS; part <= PART_COUNTERS; part++) {
        for (size_t i = 0; i < measures->count; i++)
            if ((measures->items[i].kind == MEASURE_COUNTER) == (part == PART_COUNTERS))
                add_slot(page, &measures->items[i], NULL);
        page->ends[part] = page->slot_count;
    }
}

static const char *better_word(const struct page_writer *page, const struct measure *measure)
{
    enum better_way way = figure_better_way(page->comparison->noise, measure);
    return way == BETTER_HIGHER ? "higher" : way == BETTER_LOWER ? "lower" : NULL;
}

static void put_measures(const struct page_writer *page)
{
    const struct measures *measures = &page->report->measures;
    struct renderer *out = page->out;
    RENDER(out, {"measure_count", AS_NUMBER(measures->count)});
    render_table(out, "measures");
    for (size_t i = 0; i < measures->count; i++) {
        const struct measure *measure = &measures->items[i];
        if (!page->slot_of[i])
            continue;
        RENDER_ROW(out, {"key", AS_TEXT(measure->key)}, {"at", AS_NUMBER(page->slot_of[i] - 1)},
                   {"is_counter", AS_FLAG(measure->kind == MEASURE_COUNTER)}, {"section", AS_TEXT(measure->section)},
                   {"section_name", AS_TEXT(measure->section_name)}, {"label", AS_TEXT(measure->label)},
                   {"unit", AS_TEXT(measure->unit)}, {"description", AS_TEXT(measure->description)},
                   {"column", AS_TEXT(page->slots[page->slot_of[i] - 1].heading)},
                   {"better", AS_TEXT(page->comparison ? better_word(page, measure) : NULL)});
    }
    render_end(out);
}

/* Loses no digit before the point. */
static long double shortened(long double value)
{
    if (!isfinite(value) || value == floorl(value))
        return value;
    double scale = pow(10, fmax(0, DIGITS - 1 - floor(log10(fabsl(value)))));
    return round((double)value * scale) / scale;
}

/* Null, a number, or where not all calls were measured [value, measured, calls, is an estimate]. Under --sample
 * the margin follows, or null. */
static void put_figure(struct renderer *out, const struct measure *measure, const struct group *group)
{
    struct figure figure = measure_figure(measure, group);
    if (figure.calls == 0 || (figure.measured == group->calls && !figure.is_estimate)) {
        RENDER(out, {AS_NUMBER(figure.calls > 0 ? shortened(figure.value) : NAN)});
        return;
    }
    render_table(out, NULL);
    RENDER(out, {AS_NUMBER(shortened(figure.value))}, {AS_NUMBER(figure.measured)}, {AS_NUMBER(figure.calls)},
           {AS_NUMBER(figure.is_estimate)});
    if (figure.is_drawn)
        RENDER(out, {AS_NUMBER(figure.margin > 0 ? shortened(figure.margin) : figure.margin)});
    render_end(out);
}

/* Returns the bytes that it has charged to parts other than the row. */
static size_t put_values(struct page_writer *page, const struct group *group, enum page_part last, bool is_baseline)
{
    size_t charged = 0;
    render_table(page->out, "values");
    for (size_t part = PART_ROW, i = 0; part <= last; part++) {
        size_t start = render_size(page->out);
        for (; i < page->ends[part]; i++)
            put_figure(page->out, is_baseline ? page->slots[i].before : page->slots[i].measure, group);
        size_t size = part == PART_ROW ? 0 : render_size(page->out) - start;
        page->spent[part] += size;
        charged += size;
    }
    render_end(page->out);
    return charged;
}

static void put_peaks(const struct page_writer *page, const struct group *group)
{
    render_object(page->out, "peaks");
    for (size_t i = 0; i < page->ends[PART_METRICS]; i++) {
        const struct measure *measure = page->slots[i].measure;
        double peak = strcmp(measure->unit, "%") == 0 ? NAN : measure_peak(measure, group);
        if (peak > 0)
            RENDER(page->out, {measure->key, AS_NUMBER(shortened(peak))});
    }
    render_end(page->out);
}

static void put_channels(const struct page_writer *page, const struct group *group)
{
    render_object(page->out, "channels");
    for (size_t i = page->ends[PART_METRICS]; i < page->slot_count; i++) {
        const struct measure *counter = page->slots[i].measure;
        size_t count = page->report->description->counters[counter->index].channel_count;
        OWNED double *means = allocate(count, sizeof *means);
        if (!group_channels(page->report->groups.aggregate, group, counter->index, means))
            continue;
        render_table(page->out, counter->key);
        for (size_t j = 0, used = channels_in_use(group, means, count); j < used; j++)
            RENDER(page->out, {AS_NUMBER(shortened(means[j]))});
        render_end(page->out);
    }
    render_end(page->out);
}

/* "changes" has a letter for each value, which says whether its change is noise. Returns as put_values() does. */
static size_t put_before(struct page_writer *page, const struct group_pair *pair, enum page_part last)
{
    static const char letters[] = {[CHANGE_UNMEASURED] = '-',
                                   [CHANGE_NONE] = '-',
                                   [CHANGE_NOISE] = 'n',
                                   [CHANGE_UNCLEAR] = 'u',
                                   [CHANGE_REAL] = 'r'};
    OWNED char *changes = allocate(page->ends[last] + 1, 1);
    for (size_t i = 0; i < page->ends[last]; i++)
        changes[i] =
            letters[figure_change(page->comparison->noise, page->slots[i].measure, pair->before, pair->now).certainty];
    RENDER(page->out, {"changes", AS_TEXT(changes)});
    render_object(page->out, "before");
    RENDER(page->out, {"name", AS_TEXT(pair->reason ? pair->before->name : NULL)},
           {"calls", AS_NUMBER(pair->before->calls)},
           {"bound", AS_TEXT(bound_word(page->comparison->baseline, pair->before))});
    size_t charged = put_values(page, pair->before, last, true);
    render_end(page->out);
    return charged;
}

/* Charges what `put` writes to `part`, and returns how much that is. */
static size_t put_charged(struct page_writer *page, enum page_part part, const struct group *group,
                          void (*put)(const struct page_writer *, const struct group *))
{
    size_t start = render_size(page->out);
    put(page, group);
    page->spent[part] += render_size(page->out) - start;
    return render_size(page->out) - start;
}

/* The groups that changed most have all parts, however little time they now take. */
static void put_group(struct page_writer *page, const struct group *group, const char *short_name, double kernel)
{
    struct renderer *out = page->out;
    const struct string_map_entry *entry = string_map_find(&page->pairs, group->name, strlen(group->name));
    const struct group_pair *pair = entry ? &page->comparison->groups.items[entry->number] : NULL;
    bool has[PART_COUNT];
    for (size_t part = 0; part < PART_COUNT; part++)
        has[part] = page->spent[part] < part_bytes[part] || (entry && entry->number < FIRST_CHANGES);
    enum page_part last = !has[PART_METRICS] ? PART_ROW : has[PART_COUNTERS] ? PART_COUNTERS : PART_METRICS;

    size_t start = render_size(out);
    render_object(out, NULL);
    RENDER(out, {"name", AS_TEXT(group->name)}, {"short_name", AS_TEXT(short_name)}, {"kernel", AS_NUMBER(kernel)},
           {"calls", AS_NUMBER(group->calls)}, {"flagged", AS_NUMBER(group->flagged)},
           {"time_share", AS_NUMBER(shortened(report_share(page->report, group)))},
           {"spread",
            AS_NUMBER(shortened(100 * times_deviation(&group->times) * group->times.count / group->times.total_ns))});
    if (group->detail)
        RENDER(out, {"kernel_name", AS_TEXT(group->kernel)});
    show_bound_members(out, page->report, group);
    show_roofline_member(out, &page->report->roofline, group);
    size_t charged = put_values(page, group, last, false);
    charged += pair && pair->before ? put_before(page, pair, last) : 0;
    charged += has[PART_METRICS] ? put_charged(page, PART_METRICS, group, put_peaks) : 0;
    charged += has[PART_CHANNELS] ? put_charged(page, PART_CHANNELS, group, put_channels) : 0;
    render_end(out);
    page->spent[PART_ROW] += render_size(out) - start - charged;
}

static void put_groups(struct page_writer *page, const struct string_map *places)
{
    const struct groups *groups = &page->report->groups;
    size_t count = groups->count < GROUP_LIMIT ? groups->count : GROUP_LIMIT;
    SCOPED(string_list) names = {0};
    name_groups(page->report->view, groups->items, count, PAGE_NAME_WIDTH, &names);
    render_table(page->out, "groups");
    for (size_t i = 0; i < count && page->spent[PART_ROW] < part_bytes[PART_ROW]; i++) {
        const char *kernel = groups->items[i]->kernel;
        const struct string_map_entry *entry = kernel ? string_map_find(places, kernel, strlen(kernel)) : NULL;
        put_group(page, groups->items[i], names.items[i],
                  !kernel ? NAN : (double)(entry ? (size_t)(entry - places->entries) : places->count));
    }
    render_end(page->out);
}

static void put_first_changes(struct renderer *out, const struct comparison *comparison)
{
    struct comparison first = *comparison;
    first.groups.count = first.groups.count < PAIR_LIMIT ? first.groups.count : PAIR_LIMIT;
    RENDER(out, {"pair_count", AS_NUMBER(comparison->groups.count)});
    show_comparison_member(out, &first, 0);
}

void show_page_groups(struct renderer *out, const struct presentation *presentation, const struct string_map *places)
{
    SCOPED(page_writer) page = {out, presentation->report, .comparison = presentation->comparison};
    for (size_t i = 0; page.comparison && i < page.comparison->groups.count; i++) {
        const struct group *now = page.comparison->groups.items[i].now;
        if (now)
            string_map_insert(&page.pairs, now->name, strlen(now->name), NULL)->number = i;
    }
    order_slots(&page);
    put_measures(&page);
    put_groups(&page, places);
    if (page.comparison)
        put_first_changes(out, page.comparison);
}
