#include "cli/results/merge/run_table.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/files/authorship.h"
#include "cli/files/output_file.h"
#include "cli/results/runs/description.h"
#include "common/memory.h"
#include "writers/csv.h"

static const struct {
    const char *domain, *joules, *watts;
} energy_columns[] = {
    {"system", "System_Joules", "System_Watts"}, {"cpu", "CPU_Joules", "CPU_Watts"},
    {"memory", "Memory_Joules", "Memory_Watts"}, {"gpu", "GPU_Joules", "GPU_Watts"},
    {"apu", "APU_Joules", "APU_Watts"},
};

/* A column that the row leaves empty is still set, to null, so that all rows agree on the order. */
static void set_cell(json_t *row, const char *column, json_t *value)
{
    json_object_set(row, column, value ? value : json_null());
}

/* An object from column to value, or NULL for a process without totals. */
static json_t *load_row(const struct process *process, const struct output_folder *folder)
{
    json_t *run = run_member_load(process);
    if (!run)
        return NULL;
    json_t *row = json_object();
    json_object_set_new(row, "Run_ID", folder->run_count > 1 ? json_string(process->run_id) : json_null());
    json_object_set_new(row, "MPI_Rank", process->rank == NOT_GIVEN ? json_null() : json_integer(process->rank));
    json_object_set_new(row, "Host", json_string(process->host));
    json_object_set_new(row, "pid", json_integer(process->pid));
    json_object_set_new(row, "Command", json_string(process->command));
    bool has_passes = json_integer_value(json_object_get(run, "pass_count")) > 1 || process->replay_pass != NOT_GIVEN;
    set_cell(row, "Pass", has_passes ? json_object_get(run, "pass") : NULL);
    set_cell(row, "Seconds", json_object_get(run, "seconds"));
    set_cell(row, "Frequency_GHz", json_object_get(run, "frequency_ghz"));
    for (size_t i = 0; i < COUNT_OF(energy_columns); i++) {
        const json_t *total = json_object_get(json_object_get(run, "energy"), energy_columns[i].domain);
        set_cell(row, energy_columns[i].joules, json_object_get(total, "joules"));
        set_cell(row, energy_columns[i].watts, json_object_get(total, "watts"));
    }
    json_object_update_missing(row, json_object_get(run, "counters"));
    json_decref(run);
    return row;
}

static void find_columns(const struct output_folder *folder, struct string_list *columns)
{
    struct string_map is_filled = {0};
    for (size_t i = 0; i < folder->process_count; i++) {
        json_t *row = load_row(&folder->processes[i], folder), *value;
        const char *name;
        json_object_foreach (row, name, value)
            string_map_insert(&is_filled, name, strlen(name), NULL)->number |= !json_is_null(value);
        json_decref(row);
    }
    for (size_t i = 0; i < is_filled.count; i++)
        if (is_filled.entries[i].number)
            string_list_add(columns, is_filled.entries[i].key);
    string_map_destroy(&is_filled);
}

/* The header if there is no `row`. */
static void append_line(struct text *out, const struct string_list *columns, const json_t *row)
{
    for (size_t i = 0; i < columns->count; i++) {
        const json_t *value = json_object_get(row, columns->items[i]);
        if (!row || json_is_string(value))
            csv_append_text(out, row ? json_string_value(value) : columns->items[i]);
        else if (json_is_integer(value))
            text_format(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else if (json_is_real(value))
            text_append_real(out, json_real_value(value));
        text_append_char(out, i + 1 < columns->count ? ',' : '\n');
    }
}

static bool write_rows(const char *path, const struct output_folder *folder, const struct string_list *columns,
                       struct problems *problems)
{
    if (!authorship_allows_replacing(path, FILE_OF_RESULTS)) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "will not replace %s, which is not as pmctap wrote it; move it away, and run pmctap merge", path);
        return false;
    }
    struct output_file file;
    if (!output_file_open(&file, path, false, problems))
        return false;
    append_line(&file.text, columns, NULL);
    for (size_t i = 0; i < folder->process_count && output_file_flush(&file); i++) {
        json_t *row = load_row(&folder->processes[i], folder);
        if (row)
            append_line(&file.text, columns, row);
        json_decref(row);
    }
    return output_file_close(&file, true, problems);
}

bool write_run_table(const char *path, const struct output_folder *folder, bool *is_written, struct problems *problems)
{
    struct string_list columns = {0};
    find_columns(folder, &columns);
    char *file_path = format_string("%s/" RUN_TABLE_FILE_NAME, path);
    *is_written = columns.count > 0 && write_rows(file_path, folder, &columns, problems);
    bool is_well = *is_written || columns.count == 0;
    /* The totals of a run that is now left out must not pass for this one's. */
    if (columns.count == 0 && folder->whole) {
        find_columns(folder->whole, &columns);
        if (columns.count > 0 && authorship_allows_replacing(file_path, FILE_OF_RESULTS))
            unlink(file_path);
    }
    free(file_path);
    string_list_destroy(&columns);
    return is_well;
}
