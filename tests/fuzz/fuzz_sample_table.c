/* The bytes as a process's table of PC samples. */
#include "cli/results/runs/sample_table.h"
#include "tests/fuzz/as_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct table *table = sample_table_open(as_file(data, size), NULL);
    for (struct sample_row row; table && sample_table_next(table, &row);) {
    }
    table_close(table);
    return 0;
}
