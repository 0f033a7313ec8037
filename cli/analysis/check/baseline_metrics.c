/* The part of baseline.h that computes metrics: a launch's medians are handed to the vocabulary as one dispatch. */
#include "cli/analysis/check/baseline.h"

#include "common/memory.h"

#include <math.h>

enum { NAMED_INPUT_LIMIT = 3 };

static bool has_figure(const struct baseline *baseline, const char *name)
{
    for (size_t i = 0; i < baseline->figures.count; i++)
        if (name_means_counter(name, baseline->figures.entries[i].key))
            return true;
    return false;
}

/* A file that names no GPU is taken to be of the same model. */
static const struct device *find_device(const struct results_description *description, const struct device *model)
{
    for (size_t i = 0; i < description->device_count; i++)
        if (models_compare(&description->devices[i], model) == 0)
            return &description->devices[i];
    return description->device_count == 1 ? description->devices : NULL;
}

/* `places` has each figure's place among the counters of the results. */
static enum formula_status compute(const struct baseline *baseline, const struct baseline_launch *launch,
                                   const struct results_description *description, const size_t *places,
                                   const struct metric *metric, double *value)
{
    OWNED struct cell *counters = allocate(description->counter_count, sizeof *counters);
    OWNED struct cell *columns = allocate(description->column_count, sizeof *columns);
    struct record medians = {
        .device = find_device(description, &launch->device), .calls = 1, .columns = columns, .counters = counters};
    memcpy(&medians.numbers[FIELD_GRID_SIZE], launch->sizes, sizeof launch->sizes);
    for (const struct median *median = launch->medians; median < launch->medians + launch->median_count; median++) {
        if (places[median->figure] != RESULTS_NONE) {
            counters[places[median->figure]] = exact_cell(median->value);
        } else if (strcmp(baseline->figures.entries[median->figure].key, TIME_VALUE) == 0) {
            medians.has_duration = true;
            medians.duration_ns = (double)median->value;
        }
    }
    return metric_of_sample(metric, (struct sample){.dispatch = &medians}, value);
}

static char *explain_lack(const struct baseline *baseline, const struct results_description *description,
                          const struct metric *metric)
{
    struct short_list lacking = {.limit = NAMED_INPUT_LIMIT};
    for (size_t i = 0; i < description->counter_count; i++)
        if (metric_uses(metric, i) && !has_figure(baseline, description->counters[i].name))
            short_list_add(&lacking, description->counters[i].name);
    OWNED char *names = short_list_release(&lacking);
    if (lacking.count > 0)
        return format_string("it needs %s, which the baseline lacks", names);
    return copy_string(baseline->results ? "no kernel of the baseline has all the counts, times and sizes that it needs"
                                         : "the baseline file lacks a time or a size that it needs; --update stores "
                                           "them");
}

char *baseline_derive(struct baseline *baseline, const char *name, const struct results *results,
                      struct vocabulary *vocabulary)
{
    if (has_figure(baseline, name))
        return NULL;
    if (!vocabulary)
        return copy_string("the baseline has no such counter, and a metric needs a result on one side, not two files");
    /* The baseline may have a recorded metric or its counters, where the results have both. */
    const struct metric *metric = metric_find(vocabulary, name, FOR_DISPATCHES);
    const struct metric *of_counters = metric ? metric_find(vocabulary, name, FOR_TOTALS) : NULL;
    if (!metric) {
        const struct definition *known = catalog_find_value(vocabulary_catalog(vocabulary), name);
        bool is_metric = known && known->kind == DEFINITION_METRIC;
        const char *source = baseline->results ? "it" : "the result";
        return is_metric ? format_string("the baseline has no such counter, and %s does not allow this metric: %s",
                                         source, vocabulary_failure(vocabulary))
                         : format_string("the baseline has no such counter: %s", vocabulary_failure(vocabulary));
    }
    OWNED size_t *places = allocate(baseline->figures.count, sizeof *places);
    for (size_t i = 0; i < baseline->figures.count; i++)
        places[i] = results_find_counter(results, baseline->figures.entries[i].key);
    bool is_undefined = false;
    for (size_t i = 0; i < baseline->launch_count; i++) {
        struct baseline_launch *launch = &baseline->launches[i];
        double value;
        enum formula_status status = compute(baseline, launch, results_describe(results), places, metric, &value);
        if (status == FORMULA_UNMEASURED)
            status = compute(baseline, launch, results_describe(results), places, of_counters, &value);
        if (status == FORMULA_OK)
            baseline_add_median(baseline, launch, name, value);
        is_undefined |= status == FORMULA_UNDEFINED;
    }
    return has_figure(baseline, name) ? NULL
           : is_undefined             ? copy_string("in the baseline it divides by zero")
                                      : explain_lack(baseline, results_describe(results), metric);
}
