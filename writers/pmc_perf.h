/* Records as the rows of a pmc_perf table, in the columns and spelling that rocprof-compute gives rocprof's. */
#pragma once

#include "common/text.h"
#include "record/record.h"

/* Of a field below RECORD_FIELD_COUNT. */
void pmc_perf_append_field(struct text *out, const struct record *record, enum field field);

void pmc_perf_append_row(struct text *out, const struct column_header *header, const struct record *record,
                         size_t column_count);
