#include "cli/results/table_outline.h"

#include "cli/formats/format_table.h"
#include "cli/workers/progress.h"
#include "common/memory.h"

#include <math.h>

struct outlined_shape {
    uint64_t kernel, grid_size, workgroup_size;
};

/* Input files put the accumulator after its LEVEL counter, but rocprofv3 has an order of its own. */
static void outline_columns(struct table_outline *outline, const struct string_map *columns)
{
    const char *level = NULL;
    bool has_accumulator = false;
    for (const struct string_map_entry *at = columns->entries; at < columns->entries + columns->count; at++) {
        outline->counters += hash_bytes(at->key, at->length);
        has_accumulator |= strcmp(at->key, ACCUMULATOR_COLUMN) == 0;
        if (strncmp(at->key, "SQ", strlen("SQ")) == 0 && strstr(at->key, "_LEVEL") && !(level && has_accumulator))
            level = at->key;
    }
    outline->level_counter = level && has_accumulator ? copy_string(level) : NULL;
}

static void add_process(struct table_outline *outline, const struct record *record)
{
    const struct cell *numbers = record->numbers;
    if (outline->calls == 0) {
        outline->pid = numbers[FIELD_PID].count;
        outline->tid = numbers[FIELD_TID].count;
        outline->rank = numbers[FIELD_RANK];
        outline->gpu = numbers[FIELD_GPU_ID].count;
    }
    outline->calls += record->kind == RECORD_KERNEL ? record->calls : 0;
    if (numbers[FIELD_TID].count > 0)
        string_map_insert(&outline->threads, &numbers[FIELD_TID].count, sizeof(uint64_t), NULL);
    outline->has_several_processes |= outline->pid != numbers[FIELD_PID].count;
    if (!record_is_placed(record))
        return;
    if (outline->end_ns == 0 || numbers[FIELD_START_NS].count < outline->start_ns)
        outline->start_ns = numbers[FIELD_START_NS].count;
    if (numbers[FIELD_END_NS].count > outline->end_ns)
        outline->end_ns = numbers[FIELD_END_NS].count;
}

static void add_kernel(struct table_outline *outline, const struct record *record, uint64_t kernel)
{
    struct outlined_shape shape = {kernel, record->numbers[FIELD_GRID_SIZE].count,
                                   record->numbers[FIELD_WORKGROUP_SIZE].count};
    string_map_insert(&outline->shapes, &shape, sizeof shape, NULL);
    string_map_insert(&outline->kernels, &kernel, sizeof kernel, NULL)->number +=
        1 + (record->has_duration ? (uint64_t)fmin(record->duration_ns, 0x1p53) : 0);
}

/* Returns the kinds that the file has. */
static unsigned read_kinds(struct table_outline *outline, struct table_outline *runtimes, const char *path,
                           unsigned kinds)
{
    SCOPED(record_buffer) buffer = {.wanted_kinds = kinds};
    struct record_source *source = source_open(path, false, &buffer, NULL);
    if (!source)
        return 0;
    const struct record *record = &buffer.record;
    if (kinds == KERNELS_ALONE)
        outline_columns(outline, &buffer.column_names);
    buffer.record.columns = buffer.columns = allocate(buffer.column_names.count, sizeof *buffer.columns);
    size_t first = SIZE_MAX;
    while ((source->kinds & kinds) && source->format->next(source) == RESULTS_RECORD) {
        if (!(kinds & KIND_BIT(record->kind)))
            continue;
        bool is_runtimes = strncmp(record->kernel, RUNTIME_KERNEL_PREFIX, strlen(RUNTIME_KERNEL_PREFIX)) == 0;
        first = first == SIZE_MAX ? source->process : first;
        outline->has_several_processes |= source->process != first;
        progress_add(1);
        add_process(outline, record);
        if (record->kind == RECORD_KERNEL)
            add_kernel(is_runtimes ? runtimes : outline, record,
                       buffer.names[RECORD_KERNEL].entries[record->kernel_index].hash);
    }
    kinds = source->kinds;
    outline->is_whole_run = source->process_count > 0;
    outline->is_converted = source->has_field[FIELD_GUID] && source->format != &long_format;
    source_close(source);
    return kinds;
}

struct table_outline table_outline_read(const char *path)
{
    struct table_outline outline = {0};
    SCOPED(table_outline) runtimes = {0};
    unsigned others = read_kinds(&outline, &runtimes, path, KERNELS_ALONE) & ~KERNELS_ALONE;
    if (outline.calls == 0 && others != 0)
        read_kinds(&outline, &runtimes, path, others);
    if (outline.kernels.count == 0) {
        outline.shapes = runtimes.shapes;
        outline.kernels = runtimes.kernels;
        runtimes = (struct table_outline){0};
    }
    return outline;
}

void table_outline_destroy(struct table_outline *outline)
{
    string_map_destroy(&outline->threads);
    free(outline->level_counter);
    string_map_destroy(&outline->shapes);
    string_map_destroy(&outline->kernels);
}

static double share_in(const struct string_map *kernels, const struct string_map *common)
{
    double part = 0, whole = 0;
    for (const struct string_map_entry *at = kernels->entries; at < kernels->entries + kernels->count; at++) {
        whole += (double)at->number;
        part += string_map_find(common, at->key, at->length) ? (double)at->number : 0;
    }
    return whole > 0 ? part / whole : 0;
}

double table_outline_likeness(const struct table_outline *one, const struct table_outline *other, bool by_name)
{
    if (by_name)
        return fmax(share_in(&one->kernels, &other->kernels), share_in(&other->kernels, &one->kernels));
    SCOPED(string_map) common = {0};
    for (size_t i = 0; i < one->shapes.count; i++) {
        const struct string_map_entry *shape = &one->shapes.entries[i];
        if (string_map_find(&other->shapes, shape->key, shape->length))
            string_map_insert(&common, shape->key + offsetof(struct outlined_shape, kernel), sizeof(uint64_t), NULL);
    }
    return fmax(share_in(&one->kernels, &common), share_in(&other->kernels, &common));
}

/* No two runs have a thread and a timestamp in common. A table of counters may lack dispatches, or have no times. */
bool table_outline_repeats(const struct table_outline *other, const struct table_outline *whole, bool is_named_alike)
{
    bool shares_thread = other->threads.count == 0;
    for (const struct string_map_entry *at = other->threads.entries; at < other->threads.entries + other->threads.count;
         at++)
        shares_thread |= string_map_find(&whole->threads, at->key, at->length) != NULL;
    if (!shares_thread || whole->end_ns == 0 || (other->counters != 0 && other->counters != whole->counters))
        return false;
    /* Calls start before the first kernel, and end after the last. */
    if (other->calls == 0 && whole->calls > 0)
        return is_named_alike && table_outlines_overlap(other, whole);
    return other->start_ns == whole->start_ns || other->end_ns == whole->end_ns ||
           (is_named_alike &&
            (other->end_ns == 0 || (other->start_ns > whole->start_ns && other->end_ns < whole->end_ns)));
}

bool table_outlines_overlap(const struct table_outline *one, const struct table_outline *other)
{
    /* Starting a runtime under a profiler takes longer than this. */
    const uint64_t restart_ns = 100000000;
    return one->end_ns > 0 && other->end_ns > 0 && one->start_ns < other->end_ns + restart_ns &&
           other->start_ns < one->end_ns + restart_ns;
}
