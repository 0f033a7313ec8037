#include "cli/analysis/check/baseline.h"

#include "cli/analysis/matches.h"
#include "common/memory.h"

#include <errno.h>
#include <math.h>

#define MEDIAN 0.5

void baseline_add_median(struct baseline *baseline, struct baseline_launch *launch, const char *figure,
                         long double value)
{
    const struct string_map_entry *entry = string_map_insert(&baseline->figures, figure, strlen(figure), NULL);
    /* No more digits than the file keeps, or a run would differ from its own baseline. */
    if (value < 0 || value > UINT64_MAX || value != floorl(value))
        value = (double)value;
    *APPEND(launch->medians, launch->median_count) = (struct median){entry - baseline->figures.entries, value};
}

/* As JSON has it, so that it is the same name when it is read back. */
static char *copy_as_utf8(const char *name)
{
    struct text text = {0};
    for (size_t length; *name; name += length ? length : 1) {
        length = utf8_length(name);
        if (length > 0)
            text_append_bytes(&text, name, length);
        else
            text_append(&text, "\xef\xbf\xbd");
    }
    return text_release(&text);
}

static void add_counters(struct baseline *baseline, struct baseline_launch *launch,
                         const struct results_description *description, const struct shape *shape)
{
    bool lacks_some = shape->polluted == shape->rows;
    for (size_t i = 0; i < description->counter_count; i++) {
        if (shape->distributions[i].count == 0) {
            lacks_some |= shape->counters[i].was_polluted;
            continue;
        }
        OWNED char *name = copy_as_utf8(description->counters[i].name);
        baseline_add_median(baseline, launch, name, distribution_quantile(&shape->distributions[i], MEDIAN));
        baseline->has_only_empty_counters = false;
    }
    /* The kernel with which HIP waits is flagged in every run. */
    launch->lacks_clean_counts = lacks_some && !kernel_is_runtimes_own(shape->kernel);
}

static void add_launch(struct baseline *baseline, const struct results *results, const struct shape *shape)
{
    const struct results_description *description = results_describe(results);
    struct baseline_launch *launch = APPEND(baseline->launches, baseline->launch_count);
    *launch = (struct baseline_launch){.kernel = copy_as_utf8(shape->kernel),
                                       .grid_size = shape->grid_size,
                                       .workgroup_size = shape->workgroup_size,
                                       .calls = shape->calls,
                                       .polluted = shape->polluted};
    baseline->polluted += shape->polluted;
    for (size_t i = 0; i < LAUNCH_FIELD_COUNT; i++)
        if (shape->attributes[i].calls > 0)
            launch->sizes[i] = count_cell((uint64_t)round(attribute_mean(shape->attributes, FIELD_GRID_SIZE + i)));
    if (shape->device) {
        launch->device.compute_units = shape->device->compute_units;
        device_set_names(&launch->device, shape->device->arch, shape->device->product);
        device_list_add(&baseline->devices, &launch->device);
    }
    add_counters(baseline, launch, description, shape);
    /* A summary has only the mean. As in a rule, a column of that name comes first. */
    if (shape->times.count > 0 && results_find_counter(results, TIME_VALUE) == RESULTS_NONE)
        baseline_add_median(baseline, launch, TIME_VALUE,
                            description->is_summary ? shape->times.total_ns / shape->times.count
                                                    : distribution_quantile(&shape->times.distribution, MEDIAN));
}

bool baseline_from_results(struct baseline *baseline, const char *path, const struct settings *settings,
                           struct problems *problems)
{
    struct results *results = results_open(path, settings, problems);
    if (!results)
        return false;
    struct aggregate *aggregate = check_aggregate_create(results);
    enum results_status status = aggregate_read(aggregate, results);

    size_t count;
    struct group *const *groups = aggregate_finish(aggregate, &count, NULL);
    baseline->has_only_empty_counters = results_describe(results)->counter_count > 0;
    for (size_t i = 0; i < count; i++)
        add_launch(baseline, results, groups[i]->shapes[0]);
    check_find_gaps(results, groups, count, &baseline->gaps);
    baseline->rocm_version = copy_string(results_describe(results)->rocm_version);
    baseline_sort(baseline);
    aggregate_destroy(aggregate);
    baseline->results = results;
    return status == RESULTS_END;
}

int launches_compare(const struct baseline_launch *one, const struct baseline_launch *other)
{
    int order = strcmp(one->kernel, other->kernel);
    if (order == 0 && one->grid_size != other->grid_size)
        return one->grid_size < other->grid_size ? -1 : 1;
    return order ? order
                 : (one->workgroup_size > other->workgroup_size) - (one->workgroup_size < other->workgroup_size);
}

int models_compare(const struct device *one, const struct device *other)
{
    int order = strcmp(one->arch, other->arch);
    return order ? order : (one->compute_units > other->compute_units) - (one->compute_units < other->compute_units);
}

static int compare_fully(const void *left, const void *right)
{
    const struct baseline_launch *one = left, *other = right;
    int order = launches_compare(one, other);
    return order ? order : models_compare(&one->device, &other->device);
}

void baseline_sort(struct baseline *baseline)
{
    if (baseline->launch_count > 1)
        qsort(baseline->launches, baseline->launch_count, sizeof *baseline->launches, compare_fully);
}

/* The caller frees the names, which stay the launches'. */
static struct match_side kernels_of(const struct baseline *baseline)
{
    struct match_side side = {.names = allocate(baseline->launch_count, sizeof *side.names)};
    for (size_t i = 0; i < baseline->launch_count; i++)
        if (side.count == 0 || strcmp(side.names[side.count - 1], baseline->launches[i].kernel) != 0)
            side.names[side.count++] = baseline->launches[i].kernel;
    return side;
}

/* Fills `new_names`, by old name. False after a PROBLEM_MISTAKE. */
static bool find_new_names(const struct baseline *expected, const struct baseline *found,
                           const struct string_list *values, struct string_map *new_names, struct problems *problems)
{
    struct match_side before = kernels_of(expected), now = kernels_of(found);
    OWNED struct name_match *matches = allocate(values->count, sizeof *matches);
    bool ok = matches_resolve(values, before, now, "kernel", matches, problems);
    for (size_t i = 0; ok && i < values->count; i++) {
        const char *old = before.names[matches[i].before];
        string_map_insert(new_names, old, strlen(old), NULL)->pointer = (void *)now.names[matches[i].now];
    }
    for (size_t i = 0; ok && i < values->count; i++) {
        const char *name = now.names[matches[i].now];
        for (size_t j = 0; ok && j < before.count; j++)
            ok = strcmp(before.names[j], name) != 0 || string_map_find(new_names, name, strlen(name));
        if (!ok)
            problems_add(problems, PROBLEM_MISTAKE, NULL,
                         "--match %s: the baseline has a kernel of the new name too; match that one as well",
                         values->items[i]);
    }
    free(before.names);
    free(now.names);
    return ok;
}

bool baseline_rename(struct baseline *expected, const struct baseline *found, const struct string_list *values,
                     struct string_list *notes, struct problems *problems)
{
    SCOPED(string_map) new_names = {0};
    if (!find_new_names(expected, found, values, &new_names, problems))
        return false;
    for (size_t i = 0; i < new_names.count; i++) {
        OWNED char *now = describe_launch(new_names.entries[i].pointer, 0, 0);
        OWNED char *before = describe_launch(new_names.entries[i].key, 0, 0);
        string_list_take(notes, format_string("%s is compared with the baseline's %s.", now, before));
    }
    for (size_t i = 0; i < expected->launch_count; i++) {
        char **kernel = &expected->launches[i].kernel;
        const struct string_map_entry *entry = string_map_find(&new_names, *kernel, strlen(*kernel));
        if (entry) {
            free(*kernel);
            *kernel = copy_string(entry->pointer);
        }
    }
    baseline_sort(expected);
    return true;
}

bool baseline_load(struct baseline *baseline, const char *path, const struct settings *settings,
                   struct problems *problems)
{
    if (!is_baseline_file(path))
        return baseline_from_results(baseline, path, settings, problems);
    SCOPED(text) content = {0};
    if (baseline_read_file(path, &content))
        return baseline_parse(baseline, text_string(&content), content.length, path, settings, problems);
    problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot read %s: %s", path, strerror(errno));
    return false;
}

void baseline_destroy(struct baseline *baseline)
{
    for (size_t i = 0; i < baseline->launch_count; i++) {
        free(baseline->launches[i].kernel);
        free(baseline->launches[i].medians);
    }
    free(baseline->launches);
    free(baseline->devices.items);
    free(baseline->rocm_version);
    string_map_destroy(&baseline->figures);
    string_list_destroy(&baseline->gaps);
    if (baseline->results)
        results_close(baseline->results);
}
