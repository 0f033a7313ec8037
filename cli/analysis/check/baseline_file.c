/* The part of baseline.h that writes and reads the baseline file. */
#include "cli/analysis/check/baseline.h"

#include "cli/formats/formats.h"
#include "cli/formats/member_reader.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/settings.h"
#include "common/text_file.h"
#include "record/selection.h"
#include "writers/json.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

enum { START_SIZE = 64, FOREIGN_BYTE_LIMIT = 64 << 20 };

/* Returns the start without a byte order mark and blanks, or NULL if it is no file that can be read. */
static const char *read_start(const char *path, char start[static START_SIZE])
{
    FILE *file = is_regular_file(path) ? fopen(path, "re") : NULL;
    if (!file)
        return NULL;
    start[fread(start, 1, START_SIZE - 1, file)] = '\0';
    fclose(file);
    ptrdiff_t mark = text_file_start(start, strlen(start), path, NULL);
    return mark < 0 ? NULL : start + mark + strspn(start + mark, " \t\r\n");
}

bool is_baseline_file(const char *path)
{
    /* A tool that sorts keys puts the version last, so all that can be told from the start is that it is JSON. */
    char buffer[START_SIZE];
    const char *start = read_start(path, buffer);
    return start && (*start == '{' || has_extension(path, ".json")) && !is_self_describing_result(path, true);
}

bool baseline_read_file(const char *path, struct text *content)
{
    char buffer[START_SIZE];
    const char *start = read_start(path, buffer);
    return read_file(path, start && strstr(start, "\"" BASELINE_VERSION_KEY "\"") ? SIZE_MAX : FOREIGN_BYTE_LIMIT,
                     content);
}

static int compare_names(const void *left, const void *right, void *figures)
{
    const struct string_map_entry *entries = ((const struct string_map *)figures)->entries;
    return strverscmp(entries[((const struct median *)left)->figure].key,
                      entries[((const struct median *)right)->figure].key);
}

/* JSON readers take integers of 63 bits, so a larger count stands in quotes. */
static void put_number(struct json_writer *json, const char *key, long double value)
{
    if (value < 0 || value > UINT64_MAX || value != floorl(value))
        json_put_real(json, key, (double)value);
    else if (value <= INT64_MAX)
        json_put_count(json, key, (uint64_t)value);
    else
        json_put_string(json, key, format_figure(value).text);
}

static void put_launch(struct json_writer *json, const struct baseline *baseline, const struct baseline_launch *launch)
{
    json_put_object(json, NULL);
    json_put_string(json, "name", launch->kernel);
    put_number(json, "grid_size", launch->grid_size);
    put_number(json, "workgroup_size", launch->workgroup_size);
    json_put_string(json, "arch", launch->device.arch);
    json_put_count(json, "compute_units", launch->device.compute_units);
    put_number(json, "calls", launch->calls);
    json_put_object(json, "sizes");
    for (enum field field = FIELD_LDS; field <= FIELD_WAVE_SIZE; field++)
        if (launch->sizes[field - FIELD_GRID_SIZE].kind != CELL_EMPTY)
            put_number(json, field_name(field), launch->sizes[field - FIELD_GRID_SIZE].count);
    json_put_end(json);
    json_put_object(json, "medians");
    if (launch->median_count > 1)
        qsort_r(launch->medians, launch->median_count, sizeof *launch->medians, compare_names,
                (void *)&baseline->figures);
    for (size_t i = 0; i < launch->median_count; i++)
        put_number(json, baseline->figures.entries[launch->medians[i].figure].key, launch->medians[i].value);
    json_put_end(json);
    json_put_end(json);
}

void baseline_format(const struct baseline *baseline, struct text *out)
{
    struct json_writer json = {.out = out, .indented_levels = 4};
    json_put_object(&json, NULL);
    json_put_count(&json, BASELINE_VERSION_KEY, BASELINE_FORMAT_VERSION);
    json_put_string(&json, "rocm_version", baseline->rocm_version);
    json_put_array(&json, "gpus");
    for (size_t i = 0; i < baseline->devices.count; i++) {
        json_put_object(&json, NULL);
        json_put_string(&json, "arch", baseline->devices.items[i].arch);
        json_put_string(&json, "product", baseline->devices.items[i].product);
        json_put_count(&json, "compute_units", baseline->devices.items[i].compute_units);
        json_put_end(&json);
    }
    json_put_end(&json);
    json_put_array(&json, "kernels");
    for (size_t i = 0; i < baseline->launch_count; i++)
        put_launch(&json, baseline, &baseline->launches[i]);
    json_put_end(&json);
    json_put_end(&json);
}

static bool read_number(const json_t *value, long double *number)
{
    struct cell count = count_of_json(value);
    *number = count.kind == CELL_COUNT ? (long double)count.count : json_number_value(value);
    return count.kind == CELL_COUNT || json_is_number(value);
}

static bool read_count(const json_t *object, const char *key, uint64_t *count)
{
    struct cell cell = count_of_json(json_object_get(object, key));
    *count = cell.count;
    return cell.kind == CELL_COUNT;
}

static const char *optional_string(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

static struct device read_device(const json_t *object)
{
    uint64_t compute_units = 0;
    read_count(object, "compute_units", &compute_units);
    struct device device = {.compute_units = compute_units};
    device_set_names(&device, optional_string(object, "arch"), optional_string(object, "product"));
    return device;
}

static void read_sizes(struct baseline_launch *launch, const json_t *sizes)
{
    for (enum field field = FIELD_GRID_SIZE; field <= FIELD_WAVE_SIZE; field++) {
        uint64_t size = field == FIELD_GRID_SIZE        ? launch->grid_size
                        : field == FIELD_WORKGROUP_SIZE ? launch->workgroup_size
                                                        : 0;
        if (size > 0 || read_count(sizes, field_name(field), &size))
            launch->sizes[field - FIELD_GRID_SIZE] = count_cell(size);
    }
}

/* Returns NULL, or the member that is missing or wrong. */
static const char *read_launch(struct baseline *baseline, json_t *object, const struct selection *selection)
{
    const char *kernel = json_string_value(json_object_get(object, "name"));
    if (!kernel)
        return "name";
    if (!selection_takes_kernel(selection, kernel))
        return NULL;
    struct baseline_launch *launch = APPEND(baseline->launches, baseline->launch_count);
    *launch = (struct baseline_launch){.kernel = copy_string(kernel), .device = read_device(object)};
    if (!read_count(object, "grid_size", &launch->grid_size))
        return "grid_size";
    if (!read_count(object, "workgroup_size", &launch->workgroup_size))
        return "workgroup_size";
    if (!read_count(object, "calls", &launch->calls))
        return "calls";
    read_sizes(launch, json_object_get(object, "sizes"));
    json_t *medians = json_object_get(object, "medians");
    for (void *at = json_object_iter(medians); at; at = json_object_iter_next(medians, at)) {
        long double value;
        if (!read_number(json_object_iter_value(at), &value))
            return json_object_iter_key(at);
        baseline_add_median(baseline, launch, json_object_iter_key(at), value);
    }
    return json_is_object(medians) ? NULL : "medians";
}

static bool read_launches(struct baseline *baseline, const json_t *root, const char *path,
                          const struct settings *settings, struct problems *problems)
{
    struct selection_spec spec = settings ? settings_selection(settings) : (struct selection_spec){0};
    SCOPED(selection) selection = {0};
    bool ok = selection_create(&selection, &spec, problems);
    const json_t *kernels = json_object_get(root, "kernels");
    for (size_t i = 0; ok && i < json_array_size(kernels); i++) {
        const char *fault = read_launch(baseline, json_array_get(kernels, i), &selection);
        ok = !fault;
        if (fault)
            problems_add(problems, PROBLEM_MISTAKE, NULL,
                         "%s: \"%s\" of kernel %zu is missing or of the wrong kind; write the file again with --update",
                         path, fault, i + 1);
    }
    if (baseline->launch_count == 0)
        string_list_take(&baseline->gaps, format_string("%s has no kernel to compare with", path));
    baseline_sort(baseline);
    return ok;
}

bool baseline_parse(struct baseline *baseline, const char *bytes, size_t length, const char *path,
                    const struct settings *settings, struct problems *problems)
{
    ptrdiff_t mark = text_file_start(bytes, length, path, problems);
    if (mark < 0)
        return false;
    json_error_t error;
    json_t *root = json_loadb(bytes + mark, length - mark, JSON_REJECT_DUPLICATES, &error);
    uint64_t version = 0;
    read_count(root, BASELINE_VERSION_KEY, &version);
    bool ok = version == BASELINE_FORMAT_VERSION;
    if (!root)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s:%d: %s; mend it, or remove it and write it again with --update", path, error.line, error.text);
    else if (version > BASELINE_FORMAT_VERSION)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s: its format, %" PRIu64 ", is newer than this pmctap reads",
                     path, version);
    else if (!ok)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s is JSON, but no baseline: it lacks \"" BASELINE_VERSION_KEY "\"", path);

    const json_t *gpus = json_object_get(root, "gpus");
    for (size_t i = 0; ok && i < json_array_size(gpus) && i < BASELINE_GPU_LIMIT; i++) {
        struct device device = read_device(json_array_get(gpus, i));
        device_list_add(&baseline->devices, &device);
    }
    baseline->rocm_version = copy_string(optional_string(root, "rocm_version"));
    ok = ok && read_launches(baseline, root, path, settings, problems);
    json_decref(root);
    return ok;
}
