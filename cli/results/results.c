#include "cli/results/results.h"

#include "cli/results/counters.h"
#include "cli/results/results_state.h"
#include "cli/workers/progress.h"
#include "common/memory.h"

#include <strings.h>

void results_add_gaps(struct results *results, const struct gaps *gaps)
{
    for (struct gap *gap = gaps->items; gap < gaps->items + gaps->count; gap++) {
        bool counts = gap_kind(gap->code) == RECORD_KERNEL || (results->wanted_kinds & KIND_BIT(gap_kind(gap->code)));
        struct gaps *told = gap_makes_partial(gap) ? &results->description.missing : &results->description.lost_ranges;
        gaps_add(counts ? told : &results->other_gaps, *gap);
        if (counts)
            gaps_warn(&(struct gaps){gap, 1}, results->problems);
    }
}

void results_add_gap(struct results *results, struct gap gap)
{
    results_add_gaps(results, &(struct gaps){&gap, 1});
}

static void allocate_cells(struct results *results)
{
    const struct results_description *description = &results->description;
    struct record_buffer *buffer = &results->buffer;
    free(buffer->columns);
    free(results->counters);
    buffer->record.columns = buffer->columns = allocate(description->column_count, sizeof *buffer->columns);
    buffer->record.counters = results->counters = allocate(description->counter_count, sizeof *results->counters);
}

void results_describe_columns(struct results *results)
{
    struct results_description *description = &results->description;
    struct record_buffer *buffer = &results->buffer;
    description->column_count = buffer->column_names.count;
    description->columns = allocate(description->column_count, sizeof *description->columns);
    description->is_blank = allocate(description->column_count, sizeof *description->is_blank);
    for (size_t i = 0; i < description->column_count; i++) {
        description->columns[i] = buffer->column_names.entries[i].key;
        description->is_blank[i] = buffer->column_names.entries[i].number;
    }
    result_counters_find(description, results->problems);
    allocate_cells(results);
}

struct results *results_open(const char *path, const struct settings *settings, struct problems *problems)
{
    struct results *results = allocate(1, sizeof *results);
    *results = (struct results){.path = copy_string(path), .problems = problems, .runs = runs_asked_for(settings)};
    results->description.path = results->path;
    results->wanted_kinds = KERNELS_ALONE;
    for (enum setting setting = 0; settings && setting < SETTING_COUNT; setting++)
        if (setting_specs[setting].group == GROUP_SELECTION)
            settings_set(&results->selection, setting, settings->given[setting], NULL);
    if (!results_find(results) || !filter_init(&results->filter, settings, &results->description, problems)) {
        results_close(results);
        return NULL;
    }
    results_describe_columns(results);
    return results;
}

void results_close(struct results *results)
{
    if (!results)
        return;
    if (results->shows_progress)
        progress_end();
    walk_close(results->walk);
    shared_reading_close(results->shared);
    settings_destroy(&results->selection);
    source_close(results->source);
    for (size_t i = 0; i < KEPT_SOURCE_LIMIT; i++)
        source_close(results->kept[i]);
    for (size_t i = 0; i < results->side_count; i++)
        side_tables_destroy(&results->sides[i]);
    free(results->sides);
    gaps_destroy(&results->other_gaps);
    gaps_destroy(&results->walk_gaps);
    level_files_close(&results->levels);
    call_ledger_destroy(&results->ledger);
    filter_release(&results->filter);
    result_counters_release(&results->description);
    gaps_destroy(&results->description.missing);
    gaps_destroy(&results->description.lost_ranges);
    record_buffer_destroy(&results->buffer);
    result_files_destroy(&results->files);
    gpu_directory_destroy(&results->gpus);
    sysinfo_destroy(&results->sysinfo);
    survey_destroy(&results->survey);
    output_folder_destroy(&results->folder);
    free(results->description.columns);
    free(results->description.is_blank);
    free(results->counters);
    free(results->summed_process);
    string_list_destroy(&results->added);
    free(results->path);
    free(results->directory);
    free(results);
}

const struct results_description *results_describe(const struct results *results)
{
    return &results->description;
}

void results_want(struct results *results, unsigned kinds)
{
    SCOPED(gaps) others = results->other_gaps;
    results->other_gaps = (struct gaps){0};
    results->wanted_kinds = kinds;
    results_add_gaps(results, &others);
    if (results->files.count == 0 && kinds != KERNELS_ALONE) {
        results->has_failed = !survey_traces(&results->survey, &results->folder, results->problems);
        results_add_gaps(results, &results->survey.traces_missing);
    }
}

bool name_means_counter(const char *name, const char *counter)
{
    size_t length = strlen(counter);
    return strncasecmp(counter, name, length) == 0 && (name[length] == '\0' || strcasecmp(name + length, "_sum") == 0);
}

size_t results_find_counter(const struct results *results, const char *name)
{
    for (size_t i = 0; i < results->description.counter_count; i++)
        if (name_means_counter(name, results->description.counters[i].name))
            return i;
    return RESULTS_NONE;
}

void results_add_column(struct results *results, const char *name)
{
    struct results_description *description = &results->description;
    size_t column = description->column_count++;
    string_list_add(&results->added, name);
    description->columns = reallocate(description->columns, column + 1, sizeof *description->columns);
    description->is_blank = reallocate(description->is_blank, column + 1, sizeof *description->is_blank);
    description->columns[column] = results->added.items[results->added.count - 1];
    description->is_blank[column] = false;
    *APPEND(description->counters, description->counter_count) =
        (struct result_counter){.name = copy_string(name), .total_columns = {column, RESULTS_NONE}};
    allocate_cells(results);
}

void results_fill_added(struct results *results, size_t n, struct cell value)
{
    size_t from_end = results->added.count - n;
    results->buffer.columns[results->description.column_count - from_end] = value;
    results->counters[results->description.counter_count - from_end] = value;
}
