#include "cli/results/level_files.h"

#include "common/memory.h"
#include "common/paths.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

struct level_file {
    struct table *table; /* NULL once it is left */
    struct layout layout;
    struct text scratch;
    size_t from, to;
};

char *accumulator_name(const char *level_counter, size_t length)
{
    return format_string("%.*s_ACCUM", (int)length, level_counter);
}

static void open_file(struct level_files *files, const char *path, struct string_map *columns)
{
    struct table *table = table_open(path, &result_table_options, &files->faults);
    size_t from = table ? table_find_column(table, ACCUMULATOR_COLUMN) : TABLE_NO_COLUMN;
    if (from == TABLE_NO_COLUMN) {
        table_close(table);
        return;
    }
    char *name = accumulator_name(path_name(path), strcspn(path_name(path), "."));
    const struct string_map_entry *entry = string_map_insert(columns, name, strlen(name), NULL);
    free(name);
    struct level_file *file = APPEND(files->items, files->count);
    *file = (struct level_file){.table = table, .from = from, .to = entry - columns->entries};
    layout_init(&file->layout);
    file->layout.role_columns[FIELD_KERNEL] = table_find_column(table, field_name(FIELD_KERNEL));
}

void level_files_open(struct level_files *files, const char *folder, struct string_map *columns)
{
    struct string_list names = {0};
    directory_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (fnmatch("SQ*.csv?(.gz)", names.items[i], FNM_EXTMATCH) != 0)
            continue;
        char *path = path_join(folder, names.items[i]);
        open_file(files, path, columns);
        free(path);
    }
    string_list_destroy(&names);
}

void level_files_close(struct level_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        table_close(files->items[i].table);
        text_destroy(&files->items[i].scratch);
        layout_release(&files->items[i].layout);
    }
    free(files->items);
    problems_destroy(&files->faults);
}

static bool read_row(struct level_file *file, const struct record *dispatch, struct cell *value)
{
    if (table_next(file->table) != TABLE_ROW)
        return false;
    struct slice kernel =
        layout_kernel(&file->layout, (struct row){table_row(file->table), file->table}, &file->scratch);
    return kernel.length == strlen(dispatch->kernel) && memcmp(kernel.text, dispatch->kernel, kernel.length) == 0 &&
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
