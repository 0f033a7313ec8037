#include "cli/extras/event_lists/saved_list.h"

#include <stdlib.h>

#include "cli/formats/csv/table.h"
#include "common/memory.h"

enum { DEVICE, NAME, CODE, DESCRIPTION, COLUMN_COUNT };

static const char *const column_names[COLUMN_COUNT] = {"Device", "Name", "Code", "Description"};

void saved_list_add(struct saved_list *list, const char *device, const char *name, const char *code,
                    const char *description)
{
    *APPEND(list->events, list->count) =
        (struct saved_event){with_single_blanks(device), with_single_blanks(name), with_single_blanks(code),
                             with_single_blanks(description)};
}

bool saved_list_write(const struct saved_list *list, const char *path, struct problems *problems)
{
    struct renderer *out = render_open("csv", path, problems);
    if (!out)
        return false;
    render_table(out, NULL);
    for (const struct saved_event *event = list->events; event && event < list->events + list->count; event++)
        RENDER_ROW(out, {column_names[DEVICE], AS_TEXT(event->device)}, {column_names[NAME], AS_TEXT(event->name)},
                   {column_names[CODE], AS_TEXT(event->code)},
                   {column_names[DESCRIPTION], AS_TEXT(event->description)});
    return render_close(out, problems);
}

static bool is_header(const struct slice *cells, size_t count)
{
    bool has_name = false, has_code = false;
    for (size_t i = 0; i < count; i++) {
        has_name |= slice_is(cells[i], column_names[NAME]);
        has_code |= slice_is(cells[i], column_names[CODE]);
    }
    return has_name && has_code;
}

static const struct table_options options = {
    .is_header = is_header,
    .header_hint = "it has no header with Name and Code; make such a list with pmctap list --save FILE"};

static bool add_row(struct saved_list *list, const struct table *table, const size_t *columns,
                    struct problems *problems)
{
    char *cells[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        cells[i] = slice_copy(slice_unguarded(table_cell(table, columns[i])));
    saved_list_add(list, cells[DEVICE], cells[NAME], cells[CODE], cells[DESCRIPTION]);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        free(cells[i]);
    bool has_name = list->events[list->count - 1].name[0];
    if (!has_name)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s:%llu: the event has no name; save the list again",
                     table_path(table), (unsigned long long)table_line(table));
    return has_name;
}

static bool read_and_close(struct saved_list *list, struct table *table, struct problems *problems)
{
    if (!table)
        return false;
    size_t columns[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        columns[i] = table_find_column(table, column_names[i]);
    enum table_status status = table_next(table);
    while (status == TABLE_ROW)
        status = add_row(list, table, columns, problems) ? table_next(table) : TABLE_FAILED;
    table_close(table);
    return status == TABLE_END;
}

bool saved_list_read(struct saved_list *list, const char *path, struct problems *problems)
{
    return read_and_close(list, table_open(path, &options, problems), problems);
}

bool saved_list_read_bytes(struct saved_list *list, const char *name, const void *bytes, size_t length,
                           struct problems *problems)
{
    return read_and_close(list, table_open_bytes(name, bytes, length, &options, problems), problems);
}

void saved_list_destroy(struct saved_list *list)
{
    for (struct saved_event *event = list->events; event && event < list->events + list->count; event++) {
        free(event->device);
        free(event->name);
        free(event->code);
        free(event->description);
    }
    free(list->events);
    *list = (struct saved_list){0};
}
