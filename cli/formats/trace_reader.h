/* Reads a table of copies, calls or ranges: pmctap's own, rocprofv3's, or one of `rocpd convert`. */
#pragma once

#include "cli/formats/pmc_perf_reader.h"

/* Takes over the table, and reads no row of it unless it has to see which kinds there are. Each row gives one record.
 * NULL after a problem. */
struct pmc_perf_reader *trace_reader_open(struct table *table, bool is_own, struct record_buffer *buffer,
                                          struct problems *problems);
