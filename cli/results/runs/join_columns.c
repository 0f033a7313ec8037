#include "cli/results/runs/join_columns.h"

#include "common/memory.h"

#include <fnmatch.h>
#include <string.h>

size_t join_columns_add(struct join_columns *columns, const char *name)
{
    bool added;
    struct string_map_entry *entry = string_map_insert(&columns->by_key, name, strlen(name), &added);
    if (added)
        APPEND(columns->items, columns->count)->name = entry->key;
    return entry - columns->by_key.entries;
}

size_t join_columns_find(const struct join_columns *columns, const char *name)
{
    const struct string_map_entry *entry = string_map_find(&columns->by_key, name, strlen(name));
    return entry ? (size_t)(entry - columns->by_key.entries) : TABLE_NO_COLUMN;
}

void join_columns_init(struct join_columns *columns, const struct output_folder *folder)
{
    *columns = (struct join_columns){0};
    for (enum field field = 0; field < RECORD_FIELD_COUNT; field++)
        join_columns_add(columns, field_name(field));
    for (size_t i = 0; i < folder->counted.count; i++)
        join_columns_add(columns, folder->counted.entries[i].key);
}

void join_columns_destroy(struct join_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        free(columns->items[i].companions);
    free(columns->items);
    string_map_destroy(&columns->by_key);
}

static size_t add_accumulator(struct join_columns *columns, const char *level_counter)
{
    OWNED char *key = format_string(ACCUMULATOR_COLUMN " %s", level_counter);
    size_t index = join_columns_add(columns, key);
    columns->items[index].name = ACCUMULATOR_COLUMN;
    columns->items[index].level_counter = columns->by_key.entries[index].key + strlen(ACCUMULATOR_COLUMN " ");
    return index;
}

static void add_companion(struct join_column *accumulator, size_t column)
{
    for (size_t i = 0; i < accumulator->companion_count; i++)
        if (accumulator->companions[i] == column)
            return;
    *APPEND(accumulator->companions, accumulator->companion_count) = column;
}

size_t *join_columns_map(struct join_columns *columns, const struct table *table, const struct process_file *file)
{
    size_t count = table_column_count(table), accumulator = TABLE_NO_COLUMN;
    size_t *map = allocate(count, sizeof *map);
    for (size_t i = 0; i < count; i++) {
        const char *name = table_column_name(table, i);
        /* The hardware accumulates the counter before it. That name becomes a file's, so it has to be a plain one. */
        const char *level = *file->level_counter || i == 0 ? file->level_counter : table_column_name(table, i - 1);
        if (strcmp(name, ACCUMULATOR_COLUMN) == 0 && fnmatch("SQ+([A-Za-z0-9_:])", level, FNM_EXTMATCH) == 0)
            map[i] = accumulator = add_accumulator(columns, level);
        else
            map[i] = join_columns_add(columns, name);
    }
    for (size_t i = 0; i < count && accumulator != TABLE_NO_COLUMN; i++)
        if (map[i] >= RECORD_FIELD_COUNT)
            add_companion(&columns->items[accumulator], map[i]);
    return map;
}

size_t join_columns_count_accumulators(const struct join_columns *columns, size_t *last)
{
    size_t count = 0;
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i].level_counter && columns->items[i].is_filled) {
            *last = i;
            count++;
        }
    }
    return count;
}
