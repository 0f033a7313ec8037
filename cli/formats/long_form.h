/* Tables with a row for each dispatch and counter, as rocprof-compute and rocprofv3 have them. */
#pragma once

#include "cli/formats/formats.h"

struct record_source *long_form_open(struct format_input *input);
enum results_status long_form_next(struct record_source *source);
void long_form_close(struct record_source *source);
#define LONG_FORM_READER .open = long_form_open, .next = long_form_next, .close = long_form_close

/* How one tool writes its cells. */
struct long_dialect {
    void (*append_text)(struct text *out, const char *text);
    void (*append_field)(struct text *out, const struct record *record, enum field field, const void *style);
    void (*append_value)(struct text *out, const struct cell *value);
    bool keeps_correlation; /* of a record that has one; the others are numbered as they come */
};

/* Under a header without counters, each record has one row. */
void *long_form_begin(struct record_sink *sink, const struct column_header *header, const struct long_dialect *dialect);
void long_form_put(void *state, const struct record *record);
bool long_form_end(void *state, bool has_all);
