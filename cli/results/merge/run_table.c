/* The totals of --run-counters as one table, with a row for each process and no wholly empty column. */
#include "cli/results/merge/joined_files.h"

#include <unistd.h>

#include "cli/files/authorship.h"
#include "cli/files/output_file.h"
#include "cli/render/render.h"
#include "cli/results/merge/cleanup.h"
#include "common/memory.h"
#include "common/paths.h"

static const struct {
    const char *domain, *joules, *watts;
} energy_columns[] = {
    {"system", "System_Joules", "System_Watts"}, {"cpu", "CPU_Joules", "CPU_Watts"},
    {"memory", "Memory_Joules", "Memory_Watts"}, {"gpu", "GPU_Joules", "GPU_Watts"},
    {"apu", "APU_Joules", "APU_Watts"},
};

/* One process's cells, empty ones too, so that all rows agree on the order. */
struct totals_row {
    struct render_cell *cells;
    size_t count;
};

static void add_text(struct totals_row *row, const char *column, const char *text)
{
    *APPEND(row->cells, row->count) = (struct render_cell){column, AS_TEXT(text)};
}

static void add_cell(struct totals_row *row, const char *column, struct cell cell)
{
    if (cell.kind == CELL_EMPTY)
        add_text(row, column, NULL);
    else
        *APPEND(row->cells, row->count) = (struct render_cell){
            column, .type = cell.kind == CELL_REAL ? RENDER_REAL : RENDER_NUMBER, .number = cell_value(&cell)};
}

static void add_number(struct totals_row *row, const char *column, int64_t number)
{
    add_cell(row, column, number == NOT_GIVEN ? (struct cell){CELL_EMPTY} : count_cell(number));
}

/* No cells for a process without totals. The caller frees them. */
static struct totals_row row_of(const struct process *process, const struct output_folder *folder)
{
    const struct process_totals *totals = &process->totals;
    struct totals_row row = {0};
    if (!totals->is_planned)
        return row;
    add_text(&row, "Run_ID", folder->run_count > 1 ? process->run_id : NULL);
    add_number(&row, "MPI_Rank", process->rank);
    add_text(&row, "Host", process->host);
    add_number(&row, "pid", process->pid);
    add_text(&row, "Command", process->command);
    add_number(&row, "Pass", totals->pass_count > 1 || process->replay_pass != NOT_GIVEN ? totals->pass : NOT_GIVEN);
    add_cell(&row, "Seconds", totals->seconds);
    add_cell(&row, "Frequency_GHz", totals->frequency_ghz);
    for (size_t i = 0; i < COUNT_OF(energy_columns); i++) {
        struct energy_use use = process_energy(process, energy_columns[i].domain);
        add_cell(&row, energy_columns[i].joules, use.joules);
        add_cell(&row, energy_columns[i].watts, use.watts);
    }
    for (size_t i = 0; i < totals->event_count; i++)
        add_cell(&row, totals->events[i].name, totals->events[i].count);
    return row;
}

static void find_columns(const struct output_folder *folder, struct string_list *columns)
{
    SCOPED(string_map) is_filled = {0};
    for (size_t i = 0; i < folder->process_count; i++) {
        struct totals_row row = row_of(&folder->processes[i], folder);
        for (const struct render_cell *cell = row.cells; cell && cell < row.cells + row.count; cell++)
            string_map_insert(&is_filled, cell->key, strlen(cell->key), NULL)->number |=
                cell->type != RENDER_TEXT || cell->text;
        free(row.cells);
    }
    for (size_t i = 0; i < is_filled.count; i++)
        if (is_filled.entries[i].number)
            string_list_add(columns, is_filled.entries[i].key);
}

static void render_row(struct renderer *out, const struct string_list *columns, struct totals_row row)
{
    render_object(out, NULL);
    for (size_t i = 0; i < columns->count; i++) {
        size_t at = 0;
        while (at < row.count && strcmp(row.cells[at].key, columns->items[i]) != 0)
            at++;
        RENDER(out, at < row.count ? row.cells[at] : (struct render_cell){columns->items[i], AS_TEXT(NULL)});
    }
    render_end(out);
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
    struct renderer *out = render_into("csv", &file);
    render_table(out, NULL);
    for (size_t i = 0; i < folder->process_count; i++) {
        struct totals_row row = row_of(&folder->processes[i], folder);
        if (row.count > 0)
            render_row(out, columns, row);
        free(row.cells);
    }
    render_close(out, NULL);
    return output_file_close(&file, true, problems);
}

bool write_run_table(const char *path, const struct output_folder *folder, bool *is_written, struct problems *problems)
{
    SCOPED(string_list) columns = {0};
    find_columns(folder, &columns);
    OWNED char *file_path = path_join(path, RUN_TABLE_FILE_NAME);
    *is_written = columns.count > 0 && write_rows(file_path, folder, &columns, problems);
    bool is_well = *is_written || columns.count == 0;
    /* The totals of a run that is now left out must not pass for this one's. */
    if (columns.count == 0 && folder->whole) {
        find_columns(folder->whole, &columns);
        if (columns.count > 0 && authorship_allows_replacing(file_path, FILE_OF_RESULTS))
            unlink(file_path);
    }
    return is_well;
}
