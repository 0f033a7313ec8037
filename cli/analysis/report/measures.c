#include "cli/analysis/report/measures.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum time_figure { TIME_TOTAL, TIME_MEAN, TIME_DEVIATION, TIME_LEAST, TIME_MEDIAN, TIME_GREATEST, TIME_FIGURE_COUNT };

static const struct {
    const char *key, *label;
} time_figures[TIME_FIGURE_COUNT] = {
    [TIME_TOTAL] = {"total_time", "Total"},
    [TIME_MEAN] = {"mean_time", "Mean"},
    [TIME_DEVIATION] = {"time_deviation", "Standard deviation"},
    [TIME_LEAST] = {"least_time", "Shortest"},
    [TIME_MEDIAN] = {"median_time", "Median"},
    [TIME_GREATEST] = {"greatest_time", "Longest"},
};

static const struct {
    const char *key, *label, *unit;
    enum field field;
} launch_figures[] = {
    {"grid_size", "Work-items", "work-items", FIELD_GRID_SIZE},
    {"workgroup_size", "Workgroup size", "work-items", FIELD_WORKGROUP_SIZE},
    {"vgprs", "Vector registers", "registers", FIELD_ARCH_VGPR},
    {"sgprs", "Scalar registers", "registers", FIELD_SGPR},
    {"lds_size", "LDS per workgroup", "bytes", FIELD_LDS},
    {"scratch_size", "Scratch per work-item", "bytes", FIELD_SCRATCH},
};

static void add(struct measures *measures, struct measure measure)
{
    char *key = format_string("%d%s", measure.kind == MEASURE_COUNTER, measure.key);
    string_map_insert(&measures->by_key, key, strlen(key), NULL)->number = measures->count;
    free(key);
    *APPEND(measures->items, measures->count) = measure;
}

static const char *counter_unit(const struct models *models, const char *name)
{
    if (strcasecmp(name, "perf::TASK-CLOCK") == 0 || strcasecmp(name, "perf::CPU-CLOCK") == 0)
        return "ns";
    return models_unit(models, name) ? models_unit(models, name) : "";
}

void measures_init(struct measures *measures, const struct results *results, bool with_launch_figures,
                   struct problems *problems)
{
    const struct results_description *description = results_describe(results);
    *measures = (struct measures){.models = models_create(results, problems)};
    for (size_t i = 0; i < TIME_FIGURE_COUNT; i++)
        add(measures,
            (struct measure){MEASURE_TIME, "Time", time_figures[i].key, time_figures[i].label, "ns", .index = i});
    for (size_t i = 0; i < COUNT_OF(launch_figures) && with_launch_figures; i++)
        if (description->has_field[launch_figures[i].field])
            add(measures, (struct measure){MEASURE_LAUNCH, "Launch", launch_figures[i].key, launch_figures[i].label,
                                           launch_figures[i].unit, .index = i});
    for (const struct metric_definition *row = metric_table; row < metric_table + metric_table_size; row++) {
        struct metric *metric = metric_create(row, measures->models);
        if (metric)
            add(measures,
                (struct measure){MEASURE_METRIC, row->section, row->key, row->label, row->unit, .metric = metric});
    }
    for (size_t i = 0; i < description->counter_count; i++) {
        const char *name = description->counters[i].name;
        add(measures, (struct measure){MEASURE_COUNTER, "Counters", name, name, counter_unit(measures->models, name),
                                       models_description(measures->models, name), .index = i});
    }
}

void measures_release(struct measures *measures)
{
    for (size_t i = 0; i < measures->count; i++)
        metric_destroy(measures->items[i].metric);
    free(measures->items);
    models_destroy(measures->models);
    string_map_destroy(&measures->by_key);
}

const struct measure *measures_find(const struct measures *measures, const char *key, bool is_counter)
{
    char *marked = format_string("%d%s", is_counter, key);
    const struct string_map_entry *entry = string_map_find(&measures->by_key, marked, strlen(marked));
    free(marked);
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
    if (times->distribution.count == 0 || (which == TIME_MEDIAN && times->distribution.is_coarse))
        return NAN;
    return distribution_quantile(&times->distribution, which == TIME_LEAST ? 0 : which == TIME_MEDIAN ? 0.5 : 1);
}

static bool launch_figure(const struct group *group, enum field field, struct figure *figure)
{
    for (size_t i = 0; i < group->shape_count; i++) {
        struct attribute_sum total = shape_attribute_sum(group->shapes[i], field);
        figure->value += total.sum;
        figure->measured = figure->calls += total.calls;
    }
    figure->value /= figure->calls ? figure->calls : 1;
    return figure->calls > 0;
}

bool measure_figure(const struct measure *measure, const struct group *group, struct figure *figure)
{
    *figure = (struct figure){0};
    if (!measure || !group)
        return false;
    if (measure->kind == MEASURE_METRIC)
        return metric_evaluate(measure->metric, group, figure);
    if (measure->kind == MEASURE_LAUNCH)
        return launch_figure(group, launch_figures[measure->index].field, figure);
    if (measure->kind == MEASURE_TIME) {
        const struct times *times = &group->times;
        if (times->count > 0)
            *figure =
                (struct figure){time_value(times, measure->index), .calls = times->count, .measured = times->count};
        return times->count > 0 && isfinite(figure->value);
    }
    long double total;
    struct estimate estimate;
    if (!group_estimate(group, &measure->index, 1, &total, &estimate))
        return false;
    *figure =
        (struct figure){total / estimate.calls, estimate.calls, estimate.measured, .is_estimate = estimate.is_rough};
    return true;
}

void counter_range(const struct measure *counter, const struct group *group, long double *least, long double *greatest)
{
    *least = INFINITY;
    *greatest = -INFINITY;
    for (size_t i = 0; i < group->shape_count; i++) {
        const struct tally *tally = &group->shapes[i]->counters[counter->index];
        if (tally->count > 0) {
            *least = fminl(*least, tally->least);
            *greatest = fmaxl(*greatest, tally->greatest);
        }
    }
}
