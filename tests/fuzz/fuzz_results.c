/* A table with any header, and the same bytes as a profiler's result. */
#include "cli/analysis/aggregate.h"
#include "cli/formats/csv/table.h"
#include "tests/unit/results_in_memory.h"

static void read_as_table(const uint8_t *data, size_t size)
{
    struct table *table = table_open_bytes("input", data, size, NULL, NULL);
    struct cell number;
    while (table && table_next(table) == TABLE_ROW)
        for (size_t i = 0; i < table_column_count(table); i++)
            table_number(table, i, &number);
    table_close(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_table(data, size);
    struct results *results = results_in_memory(data, size, NULL);
    if (!results)
        return 0;
    struct aggregate *aggregate = aggregate_create(results, &(struct aggregate_options){.medians = true});
    results_want(results, ALL_KINDS);
    for (const struct record *record; results_next(results, &record) == RESULTS_RECORD;)
        if (record->kind == RECORD_KERNEL)
            aggregate_add(aggregate, record);
    size_t count;
    aggregate_finish(aggregate, &count, NULL);
    aggregate_destroy(aggregate);
    results_close(results);
    return 0;
}
