#include "cli/analysis/report/measures.h"

#include "common/memory.h"

#include <math.h>

enum time_figure { TIME_TOTAL, TIME_MEAN, TIME_DEVIATION, TIME_LEAST, TIME_MEDIAN, TIME_GREATEST, TIME_FIGURE_COUNT };

static const struct {
    const char *key, *label, *description;
} time_figures[TIME_FIGURE_COUNT] = {
    [TIME_TOTAL] = {"total_time", "Total", "The time of all the dispatches, added up."},
    [TIME_MEAN] = {"mean_time", "Mean", "The total time over the number of dispatches."},
    [TIME_DEVIATION] = {"time_deviation", "Standard deviation", "How far the times lie from their mean."},
    [TIME_LEAST] = {"least_time", "Shortest", "The time of the quickest dispatch."},
    [TIME_MEDIAN] = {"median_time", "Median", "The time that half of the dispatches stay under."},
    [TIME_GREATEST] = {"greatest_time", "Longest", "The time of the slowest dispatch."},
};

static void add(struct measures *measures, struct measure measure)
{
    size_t end_of_section = measures->count;
    for (size_t i = 0; measure.metric && i < measures->count; i++)
        if (strcmp(measures->items[i].section, measure.section) == 0)
            end_of_section = i + 1;
    if (end_of_section > 0 && !measure.section_name &&
        strcmp(measures->items[end_of_section - 1].section, measure.section) == 0)
        measure.section_name = measures->items[end_of_section - 1].section_name;
    struct measure *last = APPEND(measures->items, measures->count), *place = &measures->items[end_of_section];
    memmove(place + 1, place, (size_t)(last - place) * sizeof *place);
    *place = measure;
}

static void add_metric(struct measures *measures, struct vocabulary *vocabulary, struct measure measure,
                       bool with_launch_figures)
{
    const struct catalog *catalog = vocabulary_catalog(vocabulary);
    measure.metric = metric_find(vocabulary, measure.key, FOR_TOTALS);
    measure.kind = metric_describes_launch(measure.metric) ? MEASURE_LAUNCH : MEASURE_METRIC;
    if (!measure.metric || (measure.kind == MEASURE_LAUNCH && !with_launch_figures))
        return;
    measure.shows_zero = catalog_has_style(catalog, measure.key, "zero");
    measure.is_minor = catalog_has_style(catalog, measure.key, "minor");
    const char *peak = catalog_remark(catalog, DEFINITION_PEAK, measure.key);
    measure.peak = peak ? metric_find_formula(vocabulary, peak, FOR_TOTALS) : NULL;
    add(measures, measure);
}

static struct measure describe_shown(const struct catalog *catalog, const struct definition *shown)
{
    bool is_brief = !catalog_is_builtin(catalog, shown) || catalog_has_style(catalog, shown->name, "brief");
    return (struct measure){
        .section = shown->section,
        .key = shown->name,
        .label = shown->text,
        .unit = shown->unit,
        .description = catalog_remark(catalog, DEFINITION_DESCRIPTION, shown->name),
        .section_name = shown->panel,
        .depth = is_brief                                            ? DEPTH_BRIEF
                 : catalog_has_style(catalog, shown->name, "common") ? DEPTH_COMMON
                                                                     : DEPTH_DETAIL,
    };
}

static const char *unit_of(const struct catalog *catalog, const char *name)
{
    if (strcasecmp(name, "perf::TASK-CLOCK") == 0 || strcasecmp(name, "perf::CPU-CLOCK") == 0)
        return "ns";
    const char *unit = catalog_unit(catalog, name);
    return unit ? unit : "";
}

static void add_own_metrics(struct measures *measures, struct vocabulary *vocabulary, struct problems *problems)
{
    const struct catalog *catalog = vocabulary_catalog(vocabulary);
    SCOPED(string_list) names = {0};
    vocabulary_own_metrics(vocabulary, &names);
    for (size_t i = 0; i < names.count; i++) {
        const struct definition *own = catalog_find(catalog, names.items[i]);
        /* A ROCm's file has hundreds, which are not meant for this result. */
        if (!metric_find(vocabulary, own->name, FOR_TOTALS) && own->dialect == DIALECT_PLAIN)
            problems_add(problems, PROBLEM_WARNING, NULL, "not showing %s: %s", own->name,
                         vocabulary_failure(vocabulary));
        if (!catalog_find_shown(catalog, own->name))
            add_metric(measures, vocabulary,
                       (struct measure){.section = "Your metrics",
                                        .key = own->name,
                                        .label = own->name,
                                        .unit = unit_of(catalog, own->name),
                                        .description = catalog_description(catalog, own->name)},
                       true);
    }
}

/* The metrics' own names, and all that their formulas spell, used or not. */
static void find_mentions(const struct measures *measures, const struct catalog *catalog, struct string_list *names)
{
    for (size_t i = 0; i < measures->count; i++) {
        const struct definition *metric =
            measures->items[i].metric ? catalog_find_value(catalog, measures->items[i].key) : NULL;
        if (metric) {
            string_list_add(names, metric->name);
            string_list_split(names, metric->text, " ,()");
        }
    }
}

/* A few counters were asked for by name; of a preset's many, the metrics speak for most. A recorded ratio is superseded
 * if its counters are there too: its mean would contradict them. So is one that is shown as a metric already. */
static void add_counters(struct measures *measures, const struct results_description *description,
                         const struct catalog *catalog)
{
    SCOPED(string_list) mentioned = {0};
    find_mentions(measures, catalog, &mentioned);
    size_t others = measures->count, kept = 0;
    for (size_t i = 0; i < description->counter_count; i++) {
        const char *name = description->counters[i].name;
        struct measure counter = {
            MEASURE_COUNTER, "Counters", name, name, unit_of(catalog, name), catalog_description(catalog, name),
            .index = i};
        bool feeds_metric = false, is_superseded = false;
        for (size_t j = 0; j < others; j++) {
            const struct measure *other = &measures->items[j];
            feeds_metric |= other->metric && metric_uses(other->metric, i);
            is_superseded |= other->metric && strcmp(other->key, name) == 0;
        }
        is_superseded |= !feeds_metric && string_list_find(&mentioned, name) >= 0;
        counter.is_minor = is_superseded || (feeds_metric && description->counter_count > FEW_COUNTERS);
        kept += !counter.is_minor;
        add(measures, counter);
    }
    for (size_t i = others; kept > FEW_COUNTERS && i < measures->count; i++)
        measures->items[i].is_minor = true;
}

void measures_init(struct measures *measures, const struct results_description *description,
                   struct vocabulary *vocabulary, bool with_launch_figures, struct problems *problems)
{
    const struct catalog *catalog = vocabulary_catalog(vocabulary);
    *measures = (struct measures){0};
    for (size_t i = 0; i < TIME_FIGURE_COUNT; i++)
        add(measures, (struct measure){MEASURE_TIME, "Time", time_figures[i].key, time_figures[i].label, "ns",
                                       time_figures[i].description, .index = i});
    const struct definition *shown;
    for (size_t i = 0; (shown = catalog_shown(catalog, i)); i++)
        add_metric(measures, vocabulary, describe_shown(catalog, shown), with_launch_figures);
    add_own_metrics(measures, vocabulary, problems);
    add_counters(measures, description, catalog);
    for (size_t i = 0; i < measures->count; i++) {
        const struct measure *measure = &measures->items[i];
        struct string_map *map =
            measure->kind == MEASURE_COUNTER ? &measures->counters_by_key : &measures->others_by_key;
        string_map_insert(map, measure->key, strlen(measure->key), NULL)->number = i;
    }
}

void measures_destroy(struct measures *measures)
{
    free(measures->items);
    string_map_destroy(&measures->counters_by_key);
    string_map_destroy(&measures->others_by_key);
}

const struct measure *measures_find(const struct measures *measures, const struct measure *other)
{
    const struct string_map *map =
        other->kind == MEASURE_COUNTER ? &measures->counters_by_key : &measures->others_by_key;
    const struct string_map_entry *entry = string_map_find(map, other->key, strlen(other->key));
    return entry ? &measures->items[entry->number] : NULL;
}

static long double time_value(const struct times *times, enum time_figure which)
{
    if (which == TIME_TOTAL)
        return times->total_ns;
    if (which == TIME_MEAN)
        return times->total_ns / times->count;
    if (which == TIME_DEVIATION)
        return times_deviation(times);
    if (times->distribution.count == 0)
        return NAN;
    return distribution_quantile(&times->distribution, which == TIME_LEAST ? 0 : which == TIME_MEDIAN ? 0.5 : 1);
}

double group_total_time(const struct group *group)
{
    return group && group->times.count > 0 ? group->times.total_ns : NAN;
}

double group_mean_time(const struct group *group)
{
    return group && group->times.count > 0 ? group->times.total_ns / group->times.count : NAN;
}

double measure_peak(const struct measure *measure, const struct group *group)
{
    if (!measure->peak)
        return measure->metric && strcmp(measure->unit, "%") == 0 && measure->section_name ? 100 : NAN;
    struct figure peak = group ? metric_of_group(measure->peak, group) : (struct figure){0};
    return peak.calls > 0 ? (double)peak.value : NAN;
}

struct figure measure_figure(const struct measure *measure, const struct group *group)
{
    if (!measure || !group)
        return (struct figure){0};
    if (measure->metric)
        return metric_of_group(measure->metric, group);
    if (measure->kind == MEASURE_TIME) {
        long double value = time_value(&group->times, measure->index);
        uint64_t calls = isfinite(value) ? group->times.count : 0;
        return (struct figure){value, calls, .measured = calls};
    }
    long double total;
    struct estimate estimate;
    if (!group_estimate(group, &measure->index, 1, &total, &estimate))
        return (struct figure){0};
    bool is_drawn = estimate.measured < estimate.calls && group_has_draws(group);
    return (struct figure){
        total / estimate.calls, estimate.calls,
        estimate.measured,      .is_estimate = estimate.is_rough,
        .is_drawn = is_drawn,   .margin = is_drawn ? group_margin(group, &measure->index, 1, 0) / estimate.calls : 0};
}
