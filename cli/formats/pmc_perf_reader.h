/* Reads pmc_perf.csv, and any other tool's table in its wide form: a row for each record, a column for each counter. */
#pragma once

#include "cli/formats/row_decoder.h"

struct record_source *wide_form_open(struct format_input *input);
enum results_status wide_form_next(struct record_source *source);
void wide_form_close(struct record_source *source);
#define WIDE_FORM_READER .open = wide_form_open, .next = wide_form_next, .close = wide_form_close

/* For the reader of another form to start with. */
struct wide_reader {
    struct row_decoder decoder;
    struct table *table;
    struct problems *problems;
    bool row_is_unused; /* the next move stays on it */
    bool has_skipped_rows;
    struct remark_column *remarks;
    size_t remark_count;
    uint64_t first_line; /* of the first record */
};

/* Takes over the input's table, finds the fields, and looks at the first row. The caller closes it either way. */
bool wide_reader_begin(struct wide_reader *reader, struct format_input *input);
enum table_status wide_reader_move(struct wide_reader *reader);
