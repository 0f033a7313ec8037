#include "cli/launch/rocprof/v3/v3_records.h"

#include "cli/formats/rocprof.h"
#include "cli/launch/request/input_file.h"
#include "cli/results/results.h"
#include "common/memory.h"

#include <sys/param.h>

struct v3_kernel {
    char *name;
    bool is_selected;
    uint64_t runs;
};

struct v3_records {
    const struct v3_job *job;
    struct results *results;
    struct results_description description;
    struct selection selection;

    struct string_map ranges; /* from the path of each to where its own name starts in that */
    uint64_t last_call;       /* the highest Correlation_Id that was recorded */
    uint64_t last_id;         /* and the highest that is given out or set aside */

    struct v3_kernel *kernels; /* by the results' kernel_index */
    size_t kernel_count;
    struct string_map names; /* that kernels have been given */
    struct record record;
    struct cell *columns, *counters;
    uint64_t *devices; /* for each column, those that it is asked for on */
};

static const char *take_filter(struct string_list *strings, const struct string_list *values,
                               char *(*convert)(const char *))
{
    OWNED char *words = string_list_join(values, " ");
    const char *filter = string_list_take(strings, convert(words));
    return *filter ? filter : NULL;
}

struct selection_spec v3_job_filters(const struct v3_job *job, struct string_list *strings)
{
    const struct string_list *values = job->flags.values;
    return (struct selection_spec){
        .kernels = take_filter(strings, &values[V3_INCLUDE], pattern_from_ecmascript),
        .exclude_kernels = take_filter(strings, &values[V3_EXCLUDE], pattern_from_ecmascript),
        .iterations = take_filter(strings, &values[V3_ITERATIONS], set_from_iteration_range)};
}

bool v3_job_filters_early(const struct v3_job *job)
{
    return !(v3_job_traces(job) & KERNELS_ALONE) && !v3_truth(&job->flags, V3_TRUNCATE, false) && !v3_job_mangles(job);
}

/* Finds the ids that are in use, and the ranges' names, which a path does not tell since a name may have a slash. */
static void survey(struct v3_records *records, const char *folder)
{
    struct results *results = results_open(folder, NULL, NULL);
    if (results)
        results_want(results, ALL_KINDS);
    uint64_t dispatches = 0;
    for (const struct record *record; results && results_next(results, &record) == RESULTS_RECORD;) {
        if (record->numbers[FIELD_CORRELATION_ID].kind != CELL_EMPTY)
            records->last_call = MAX(records->last_call, record->numbers[FIELD_CORRELATION_ID].count);
        if (record->kind == RECORD_KERNEL)
            dispatches = MAX(dispatches, record->numbers[FIELD_DISPATCH_ID].count + 1);
        size_t length = strlen(record->region), own = strlen(record->kernel);
        if (record->kind == RECORD_RANGE && own <= length && v3_job_renames(records->job))
            string_map_insert(&records->ranges, record->region, length, NULL)->number = length - own;
    }
    records->last_id = records->last_call + dispatches;
    results_close(results);
}

struct v3_records *v3_records_open(const char *folder, const struct v3_job *job, struct problems *problems)
{
    struct results *results = results_open(folder, NULL, problems);
    if (!results)
        return NULL;
    struct v3_records *records = allocate(1, sizeof *records);
    *records = (struct v3_records){job, results, .description = *results_describe(results)};
    unsigned kinds = records->description.kinds = v3_job_traces(job) | (v3_job_counters(job) ? KERNELS_ALONE : 0);
    records->description.missing = (struct gaps){0};
    results_want(results, kinds);
    if (kinds != KERNELS_ALONE || v3_job_renames(job))
        survey(records, folder);
    SCOPED(string_list) strings = {0};
    struct selection_spec filters = v3_job_filters(job, &strings);
    selection_create(&records->selection, v3_job_filters_early(job) ? &(struct selection_spec){0} : &filters, NULL);
    records->columns = allocate(records->description.column_count, sizeof *records->columns);
    records->counters = allocate(records->description.counter_count, sizeof *records->counters);
    records->devices = allocate(records->description.column_count, sizeof *records->devices);
    for (size_t i = 0; i < records->description.column_count; i++)
        records->devices[i] = v3_job_devices_of(job, records->description.columns[i]);
    return records;
}

void v3_records_close(struct v3_records *records)
{
    if (!records)
        return;
    results_close(records->results);
    gaps_destroy(&records->description.missing);
    selection_destroy(&records->selection);
    string_map_destroy(&records->ranges);
    string_map_destroy(&records->names);
    for (size_t i = 0; i < records->kernel_count; i++)
        free(records->kernels[i].name);
    free(records->kernels);
    free(records->columns);
    free(records->devices);
    free(records->counters);
    free(records);
}

const struct results_description *v3_records_describe(const struct v3_records *records)
{
    return &records->description;
}

static struct v3_kernel *find_kernel(struct v3_records *records, const struct record *record)
{
    while (records->kernel_count <= record->kernel_index)
        (void)APPEND(records->kernels, records->kernel_count);
    struct v3_kernel *kernel = &records->kernels[record->kernel_index];
    if (!kernel->name) {
        kernel->name = v3_truth(&records->job->flags, V3_TRUNCATE, false)
                           ? rocprof_basename(record->kernel)
                           : format_string("%s%s", record->kernel, v3_job_mangles(records->job) ? ".kd" : "");
        kernel->is_selected = selection_takes_kernel(&records->selection, kernel->name);
    }
    return kernel;
}

/* A range that never ended has no row. */
static const char *innermost_range(const struct v3_records *records, const char *region)
{
    const struct string_map_entry *range = string_map_find(&records->ranges, region, strlen(region));
    const char *slash = strrchr(region, '/');
    return range ? region + range->number : slash ? slash + 1 : region;
}

static uint64_t device_bit(const struct v3_records *records, const struct record *record)
{
    const struct process *process = records->description.process_count > 0 ? records->description.processes : NULL;
    const struct numbered_gpu *gpu = process ? process_find_gpu(process, record->numbers[FIELD_GPU_ID].count) : NULL;
    return gpu && gpu->index >= 0 && gpu->index < V3_DEVICE_LIMIT ? 1ULL << gpu->index : UINT64_MAX;
}

/* Like rocprofv3, it gives 0 for a metric that divides by zero. */
static void choose_counters(struct v3_records *records, struct record *record, bool is_selected)
{
    const struct results_description *description = &records->description;
    uint64_t device = is_selected ? device_bit(records, record) : 0;
    for (size_t i = 0; i < description->column_count; i++) {
        bool is_zero = record->was_counted && record->was_counted[i] && record->columns[i].kind == CELL_EMPTY;
        struct cell value = is_zero ? (struct cell){.kind = CELL_REAL} : record->columns[i];
        records->columns[i] = records->devices[i] & device ? value : (struct cell){0};
    }
    for (size_t i = 0; i < description->counter_count; i++) {
        size_t column = description->counters[i].total_columns[0];
        bool is_kept = column == RESULTS_NONE ? is_selected : (records->devices[column] & device) != 0;
        records->counters[i] = is_kept ? record->counters[i] : (struct cell){0};
    }
    record->columns = records->columns;
    record->counters = records->counters;
    record->was_counted = NULL;
}

static void adapt_kernel(struct v3_records *records, struct record *record)
{
    struct v3_kernel *kernel = find_kernel(records, record);
    struct selection_candidate candidate = {.is_in_region = true};
    choose_counters(records, record,
                    kernel->is_selected &&
                        selection_judge(&records->selection, &candidate, &kernel->runs) == SELECTION_TAKES);
    const char *range = v3_job_renames(records->job) ? innermost_range(records, record->region) : "";
    const char *name = *range ? range : kernel->name;
    const struct string_map_entry *entry = string_map_insert(&records->names, name, strlen(name), NULL);
    record->kernel = entry->key;
    record->kernel_index = (size_t)(entry - records->names.entries);
    record->numbers[FIELD_DISPATCH_ID].count++;
    record->numbers[FIELD_QUEUE_ID].count++;
}

/* rocprofv3 gives everything a Correlation_Id, and a Stream_Id of 0 where it knows of no stream. */
static void fill_ids(struct v3_records *records, struct record *record)
{
    struct cell *numbers = record->numbers;
    if (numbers[FIELD_CORRELATION_ID].kind == CELL_EMPTY)
        numbers[FIELD_CORRELATION_ID] = count_cell(
            record->kind == RECORD_KERNEL ? records->last_call + numbers[FIELD_DISPATCH_ID].count : ++records->last_id);
    if (numbers[FIELD_STREAM_ID].kind == CELL_EMPTY && (record->kind == RECORD_KERNEL || record->kind == RECORD_COPY))
        numbers[FIELD_STREAM_ID] = count_cell(0);
}

bool v3_record_is_counted(const struct v3_records *records, const struct record *record)
{
    for (size_t i = 0; record->kind == RECORD_KERNEL && i < records->description.column_count; i++)
        if (record->columns[i].kind != CELL_EMPTY)
            return true;
    return false;
}

/* The other ranks have files of their own. */
static void take_gaps(struct v3_records *records)
{
    const struct gaps *gaps = &results_describe(records->results)->missing;
    for (size_t i = 0; i < gaps->count; i++)
        if (gaps->items[i].code != GAP_ABSENT_RANKS)
            gaps_add(&records->description.missing, gaps->items[i]);
}

enum results_status v3_records_next(struct v3_records *records, const struct record **record)
{
    enum results_status status;
    while ((status = results_next(records->results, record)) == RESULTS_RECORD) {
        records->record = **record;
        *record = &records->record;
        if (records->record.kind == RECORD_KERNEL)
            adapt_kernel(records, &records->record);
        fill_ids(records, &records->record);
        if ((v3_job_traces(records->job) & KIND_BIT(records->record.kind)) || v3_record_is_counted(records, *record))
            break;
    }
    if (status == RESULTS_END)
        take_gaps(records);
    return status;
}
