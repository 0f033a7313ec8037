#include "cli/results/table_ranges.h"

#include "cli/results/runs/file_marks.h"
#include "cli/workers/sharing.h"
#include "common/memory.h"

#include <sys/stat.h>

/* Within so many bytes, reading on is cheaper than leaping. */
enum { NEAR_BYTES = 32 << 10 };

bool table_cutter_init(struct table_cutter *cutter, struct record_source *source, bool is_own)
{
    *cutter = (struct table_cutter){0};
    const struct pmc_perf_reader *reader = (const struct pmc_perf_reader *)source;
    if (source->format->next != pmc_perf_next || !reader->row_is_unused)
        return false;
    const char *path = table_path(reader->table);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !is_worth_sharing(status.st_size) ||
        file_find_line(path, 1) == UINT64_MAX)
        return false;
    cutter->next = table_place(reader->table).offset;
    cutter->size = status.st_size;
    struct record_source *probe = source_open(path, is_own, &cutter->buffer, NULL);
    if (probe && probe->format == source->format)
        cutter->probe = (struct pmc_perf_reader *)probe;
    else
        source_close(probe);
    return cutter->probe != NULL;
}

void table_cutter_destroy(struct table_cutter *cutter)
{
    source_close(cutter->probe ? &cutter->probe->decoder.source : NULL);
    record_buffer_destroy(&cutter->buffer);
    *cutter = (struct table_cutter){0};
}

/* These two give the probe's row, or else the size of the file. */
static uint64_t probe_next(struct table_cutter *cutter)
{
    if (pmc_perf_reader_move(cutter->probe) != TABLE_ROW)
        return cutter->size;
    decoder_note_process(&cutter->probe->decoder);
    return table_place(cutter->probe->table).offset;
}

static uint64_t probe_from(struct table_cutter *cutter, uint64_t offset)
{
    struct table_place line = {file_find_line(table_path(cutter->probe->table), offset), 1};
    return line.offset < cutter->size && table_source_seek(&cutter->probe->decoder.source, line) ? probe_next(cutter)
                                                                                                 : cutter->size;
}

static bool is_of_process(struct table_cutter *cutter, uint64_t row, const char *key)
{
    return row < cutter->size && strcmp(cutter->probe->decoder.source.process_key, key) == 0;
}

/* From the probe's row, to one whose process is not that of the row before it. */
static uint64_t find_next_process(struct table_cutter *cutter, uint64_t row)
{
    OWNED char *key = copy_string(cutter->probe->decoder.source.process_key);
    uint64_t step = NEAR_BYTES;
    for (; is_of_process(cutter, probe_from(cutter, row + step), key); step *= 2)
        row += step;
    for (step /= 2; step >= NEAR_BYTES; step /= 2)
        row += is_of_process(cutter, probe_from(cutter, row + step), key) ? step : 0;
    for (row = probe_from(cutter, row); is_of_process(cutter, row, key);)
        row = probe_next(cutter);
    return row;
}

bool table_cutter_next(struct table_cutter *cutter, uint64_t range[2])
{
    range[0] = cutter->next;
    if (cutter->next >= cutter->size)
        return false;
    uint64_t row = probe_from(cutter, cutter->next + cutter->range_bytes);
    if (cutter->keeps_processes_whole && row < cutter->size)
        row = find_next_process(cutter, row);
    range[1] = cutter->next = row;
    return true;
}

bool table_source_seek(struct record_source *source, struct table_place place)
{
    struct pmc_perf_reader *reader = (struct pmc_perf_reader *)source;
    reader->row_is_unused = false;
    return table_seek(reader->table, place);
}

enum results_status table_source_next(struct record_source *source, uint64_t end)
{
    struct pmc_perf_reader *reader = (struct pmc_perf_reader *)source;
    enum table_status status = pmc_perf_reader_move(reader);
    reader->row_is_unused = status == TABLE_ROW;
    if (status == TABLE_FAILED)
        return RESULTS_FAILED;
    return status == TABLE_ROW && table_source_place(source).offset < end ? pmc_perf_next(source) : RESULTS_END;
}

struct table_place table_source_place(const struct record_source *source)
{
    return table_place(((const struct pmc_perf_reader *)source)->table);
}

bool table_source_ends_at(const struct record_source *source, uint64_t end)
{
    const struct pmc_perf_reader *reader = (const struct pmc_perf_reader *)source;
    struct stat status;
    if (reader->row_is_unused)
        return table_source_place(source).offset == end;
    return source->torn_line == 0 && stat(table_path(reader->table), &status) == 0 && (uint64_t)status.st_size == end;
}
