#include "cli/extras/instructions/pc_samples.h"

#include <string.h>
#include <strings.h>

#define REASON_PREFIX "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"
#define INSTRUCTION_COLUMN "Instruction"
#define SOURCE_COLUMN "Instruction_Comment"
#define ISSUED_COLUMN "Wave_Issued_Instruction"
#define REASON_COLUMN "Stall_Reason"

static bool has_cell(const struct slice *cells, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (slice_is(cells[i], name))
            return true;
    return false;
}

/* A reason means nothing without the column that says whether it applies. */
static bool is_header(const struct slice *cells, size_t count)
{
    return has_cell(cells, count, INSTRUCTION_COLUMN) && has_cell(cells, count, SOURCE_COLUMN) &&
           has_cell(cells, count, ISSUED_COLUMN) == has_cell(cells, count, REASON_COLUMN);
}

const struct table_options pc_sample_table_options = {
    .is_header = is_header,
    .header_hint =
        "--by pc takes a trace of 'Event(v):' records, or rocprofv3's PC samples with the columns " INSTRUCTION_COLUMN
        " and " SOURCE_COLUMN ", and if stochastic " ISSUED_COLUMN " and " REASON_COLUMN,
};

struct pc_samples pc_samples_in(struct table *table)
{
    struct pc_samples samples = {.table = table,
                                 .instruction = table_find_column(table, INSTRUCTION_COLUMN),
                                 .source = table_find_column(table, SOURCE_COLUMN),
                                 .dispatch = table_find_column(table, "Dispatch_Id"),
                                 .issued = table_find_column(table, ISSUED_COLUMN),
                                 .reason = table_find_column(table, REASON_COLUMN)};
    samples.is_stochastic = samples.issued != TABLE_NO_COLUMN && samples.reason != TABLE_NO_COLUMN;
    return samples;
}

static bool read_stall(const struct pc_samples *samples, const struct slice *row, struct pc_sample *sample)
{
    struct cell issued;
    if (!table_number(samples->table, samples->issued, &issued))
        return false;
    if (issued.kind == CELL_EMPTY || (cell_value(&issued) != 0 && cell_value(&issued) != 1))
        return table_refuse_cell(samples->table, ISSUED_COLUMN, row[samples->issued], "is neither 0 nor 1");
    sample->is_issued = cell_value(&issued) == 1;
    if (sample->is_issued)
        return true;
    struct slice reason = slice_trim(row[samples->reason]);
    size_t prefix = strlen(REASON_PREFIX);
    if (reason.length > prefix && strncasecmp(reason.text, REASON_PREFIX, prefix) == 0)
        reason = (struct slice){reason.text + prefix, reason.length - prefix};
    sample->stall_reason = reason.length > 0 ? reason : slice_of("unknown");
    return true;
}

enum table_status pc_samples_next(struct pc_samples *samples, struct pc_sample *sample)
{
    enum table_status status;
    do /* Files that were joined with cat repeat their header. */
        status = table_next(samples->table);
    while (status == TABLE_ROW && slice_is(table_row(samples->table)[samples->source], SOURCE_COLUMN));
    if (status != TABLE_ROW)
        return status;
    const struct slice *row = table_row(samples->table);
    *sample = (struct pc_sample){.instruction = slice_trim(row[samples->instruction]),
                                 .source = slice_trim(row[samples->source])};
    bool ok =
        samples->dispatch == TABLE_NO_COLUMN || table_number(samples->table, samples->dispatch, &sample->dispatch);
    return ok && (!samples->is_stochastic || read_stall(samples, row, sample)) ? TABLE_ROW : TABLE_FAILED;
}
