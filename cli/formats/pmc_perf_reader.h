/* Reads pmc_perf.csv, and any other tool's table in its wide form: a row for each record, a column for each counter. */
#pragma once

#include "cli/formats/row_decoder.h"

struct record_source *pmc_perf_open(struct format_input *input);
enum results_status pmc_perf_next(struct record_source *source);
void pmc_perf_close(struct record_source *source);
#define PMC_PERF_READER .open = pmc_perf_open, .next = pmc_perf_next, .close = pmc_perf_close

/* For the reader of another form to start with. */
struct pmc_perf_reader {
    struct row_decoder decoder;
    struct table *table;
    struct problems *problems;
    bool row_is_unused; /* the next move stays on it */
    bool has_skipped_rows;
    struct remark_column *remarks;
    size_t remark_count;
    uint64_t first_line; /* of the first record */
};

/* Takes over the input's table, and finds the fields of that kind. The caller closes the reader. */
void pmc_perf_reader_init(struct pmc_perf_reader *reader, struct format_input *input, enum record_kind kind);
/* The same for kernels; it also asks for the columns that they need, and looks at the first row. */
bool pmc_perf_reader_begin(struct pmc_perf_reader *reader, struct format_input *input);
enum table_status pmc_perf_reader_move(struct pmc_perf_reader *reader);
