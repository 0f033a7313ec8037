#include "cli/extras/power/frame.h"

#include "common/ascii.h"
#include "common/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t frame_find(const struct frame *frame, const char *name)
{
    char *key = ascii_make_upper(copy_string(name));
    const struct string_map_entry *entry = string_map_find(&frame->names, key, strlen(key));
    free(key);
    return entry ? entry->number : FRAME_NONE;
}

size_t frame_find_or_add(struct frame *frame, const char *name)
{
    bool added;
    char *key = ascii_make_upper(copy_string(name));
    struct string_map_entry *entry = string_map_insert(&frame->names, key, strlen(key), &added);
    free(key);
    if (added) {
        entry->number = frame->column_count;
        APPEND(frame->columns, frame->column_count)->name = copy_string(name);
    }
    return entry->number;
}

bool frame_add_row(struct frame *frame, const char *path, struct problems *problems)
{
    if (frame->row_count == FRAME_ROW_LIMIT || frame->row_count * frame->column_count > FRAME_CELL_LIMIT) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s: a model takes at most %d rows and %d cells; give it a part, for a result with an option such "
                     "as --iterations 1-100",
                     path, FRAME_ROW_LIMIT, FRAME_CELL_LIMIT);
        return false;
    }
    *APPEND(frame->groups, frame->row_count) = FRAME_NONE;
    return true;
}

void frame_set(struct frame *frame, size_t column, const struct cell *cell)
{
    if (cell->kind == CELL_EMPTY || !isfinite((double)cell_value(cell)))
        return;
    struct frame_column *target = &frame->columns[column];
    target->numbers += target->length < frame->row_count;
    while (target->length < frame->row_count)
        *APPEND(target->values, target->length) = NAN;
    target->values[frame->row_count - 1] = (double)cell_value(cell);
}

void frame_set_group(struct frame *frame, const char *column, struct slice name)
{
    if (!frame->group_column)
        frame->group_column = copy_string(column);
    name = slice_trim(name);
    if (name.length == 0)
        return;
    const struct string_map_entry *entry = string_map_insert(&frame->group_names, name.text, name.length, NULL);
    frame->groups[frame->row_count - 1] = (size_t)(entry - frame->group_names.entries);
}

double frame_value(const struct frame *frame, size_t column, size_t row)
{
    return row < frame->columns[column].length ? frame->columns[column].values[row] : NAN;
}

void frame_destroy(struct frame *frame)
{
    for (size_t i = 0; i < frame->column_count; i++) {
        free(frame->columns[i].name);
        free(frame->columns[i].values);
        free(frame->columns[i].first_fault);
    }
    free(frame->columns);
    free(frame->groups);
    free(frame->group_column);
    string_map_destroy(&frame->names);
    string_map_destroy(&frame->group_names);
}
