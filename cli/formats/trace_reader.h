/* Reads a table of copies, calls or ranges: pmctap's own, rocprofv3's, or one of `rocpd convert`. */
#pragma once

#include "cli/formats/pmc_perf_reader.h"

/* Takes over the table, and reads no row of it unless it has to see which kinds there are. Each row gives one record.
 * `own_kind` is the KIND_BIT that a table of pmctap's must have, and 0 for another tool's. NULL after a problem. */
struct pmc_perf_reader *trace_reader_open(struct table *table, unsigned own_kind, struct record_buffer *buffer,
                                          struct problems *problems);
