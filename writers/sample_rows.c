#include "writers/sample_rows.h"

void sample_row_append(struct text *out, const struct sample_sum *sum)
{
    text_format(out, sum->code ? "%" PRIu64 ",%" PRIu64 ",0x%" PRIx64 : "%" PRIu64 ",,", sum->dispatch_id, sum->code,
                sum->address);
    text_format(out, ",%s,%" PRIu64 ",%d\n", sum->state, sum->samples, sum->completes);
}
