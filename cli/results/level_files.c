#include "cli/results/level_files.h"

#include "cli/files/process_folders.h"
#include "common/memory.h"
#include "common/paths.h"

#include <inttypes.h>

struct level_file {
    struct table *table; /* NULL once it is left */
    size_t kernel, from, to;
};

static void open_file(struct level_files *files, const char *path, struct record_buffer *buffer)
{
    struct table *table = table_open(path, &result_table_options, &files->faults);
    size_t from = table ? table_find_column(table, ACCUMULATOR_COLUMN) : TABLE_NO_COLUMN;
    if (from == TABLE_NO_COLUMN) {
        table_close(table);
        return;
    }
    OWNED char *name = format_string("%.*s" ACCUMULATOR_SUFFIX, (int)strcspn(path_name(path), "."), path_name(path));
    *APPEND(files->items, files->count) = (struct level_file){table, table_find_column(table, field_name(FIELD_KERNEL)),
                                                              from, record_buffer_column(buffer, slice_of(name))};
}

void level_files_open(struct level_files *files, const char *table, struct record_buffer *buffer,
                      struct problems *problems)
{
    OWNED char *folder = path_directory(table);
    SCOPED(string_list) paths = directory_paths(folder, LEVEL_TABLE_PATTERN "?(.gz)");
    /* A table that has the column itself needs them only if they are several, since it can hold just one. */
    if (paths.count == 1 && string_map_find(&buffer->column_names, ACCUMULATOR_COLUMN, strlen(ACCUMULATOR_COLUMN)))
        return;
    for (size_t i = 0; i < paths.count; i++)
        open_file(files, paths.items[i], buffer);
    for (size_t i = 0; i < files->faults.count; i++)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s; going on without its levels", files->faults.items[i].text);
}

void level_files_close(struct level_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        table_close(files->items[i].table);
    free(files->items);
    problems_destroy(&files->faults);
}

static bool read_row(struct level_file *file, const struct record *dispatch, struct cell *value)
{
    return table_next(file->table) == TABLE_ROW &&
           slice_equals(bare_kernel_name(slice_unguarded(table_cell(file->table, file->kernel))), dispatch->kernel) &&
           table_number(file->table, file->from, value);
}

void level_files_read(struct level_files *files, const struct record *dispatch, struct cell *columns,
                      struct problems *problems)
{
    for (size_t i = 0; i < files->count; i++) {
        struct level_file *file = &files->items[i];
        if (!file->table || read_row(file, dispatch, &columns[file->to]))
            continue;
        columns[file->to] = (struct cell){.kind = CELL_EMPTY};
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s:%" PRIu64 ": its rows stop matching those of pmc_perf.csv, so the rest of it is left out",
                     table_path(file->table), table_line(file->table));
        table_close(file->table);
        file->table = NULL;
    }
}
