#include "cli/results/runs/sample_table.h"

#include "common/memory.h"
#include "common/paths.h"

#include <ctype.h>
#include <fnmatch.h>

/* As in SAMPLES_HEADER. */
enum { SAMPLE_DISPATCH, SAMPLE_CODE, SAMPLE_ADDRESS, SAMPLE_STATE, SAMPLE_COUNT, SAMPLE_COMPLETES, SAMPLE_COLUMNS };

/* No run comes near it, and sums of such cannot overflow. */
#define ROW_SAMPLE_LIMIT (UINT64_C(1) << 36)

static bool is_samples_header(const struct slice *cells, size_t count)
{
    SCOPED(string_list) names = {0};
    string_list_split(&names, SAMPLES_HEADER, ",");
    size_t same = 0;
    while (same < count && same < names.count && slice_is(cells[same], names.items[same]))
        same++;
    return same == SAMPLE_COLUMNS;
}

struct table *sample_table_open(const char *path, struct problems *problems)
{
    static const struct table_options options = {.is_header = is_samples_header,
                                                 .header_hint = "it has lost its header",
                                                 .is_own = true,
                                                 .is_strict = true,
                                                 .skip_bad_rows = true};
    return is_regular_file(path) ? table_open(path, &options, problems) : NULL;
}

/* An empty cell is 0. */
static bool read_number(const struct table *table, size_t column, uint64_t *number)
{
    enum { DECIMAL = 10, HEXADECIMAL = 16 };
    char digits[sizeof "18446744073709551615"] = "", *end;
    struct slice cell = table_cell(table, column);
    if (cell.length >= sizeof digits || (cell.length > 0 && !isdigit((unsigned char)*cell.text)))
        return false;
    memcpy(digits, cell.text, cell.length);
    *number = strtoull(digits, &end, column == SAMPLE_ADDRESS ? HEXADECIMAL : DECIMAL);
    return end == digits + cell.length;
}

bool sample_table_next(struct table *table, struct sample_row *row)
{
    uint64_t bad_rows = table_bad_rows(table), completes;
    for (bool follows_damage = false; table_next(table) == TABLE_ROW; follows_damage = true) {
        if (table_cell(table, SAMPLE_DISPATCH).length == 0 || !read_number(table, SAMPLE_DISPATCH, &row->dispatch_id) ||
            !read_number(table, SAMPLE_CODE, &row->code) || !read_number(table, SAMPLE_ADDRESS, &row->address) ||
            !read_number(table, SAMPLE_COUNT, &row->samples) || row->samples > ROW_SAMPLE_LIMIT ||
            !read_number(table, SAMPLE_COMPLETES, &completes))
            continue;
        row->state = table_cell(table, SAMPLE_STATE);
        row->completes = completes == 1;
        row->follows_damage = follows_damage || table_bad_rows(table) > bad_rows;
        return true;
    }
    return false;
}

static void count_samples(struct process *process)
{
    struct process_sampling *sampling = &process->sampling;
    OWNED char *path = path_join(process->path, SAMPLES_FILE_NAME);
    struct table *table = sample_table_open(path, NULL);
    sampling->found = sampling->whole_dispatches = 0;
    bool is_damaged = false;
    for (struct sample_row row; table && sample_table_next(table, &row);) {
        sampling->found += row.samples;
        is_damaged |= row.follows_damage;
        sampling->whole_dispatches += row.completes && !is_damaged;
        is_damaged &= !row.completes;
    }
    table_close(table);
}

void sample_tables_survey(struct output_folder *folder, struct gaps *gaps)
{
    struct gap gap = {GAP_SAMPLES_LOST, .rank = NOT_GIVEN, .pass = NOT_GIVEN, .pid = NOT_GIVEN};
    for (struct process *process = folder->processes; process < folder->processes + folder->process_count; process++) {
        const struct process_sampling *sampling = &process->sampling;
        if (!sampling->is_on)
            continue;
        count_samples(process);
        uint64_t dispatches = 0;
        for (size_t i = 0; i < process->file_count; i++)
            dispatches += process->files[i].rows;
        uint64_t short_ones = dispatches > sampling->whole_dispatches ? dispatches - sampling->whole_dispatches : 0;
        uint64_t vanished = sampling->written > sampling->found ? sampling->written - sampling->found : 0;
        if (!gap.path && (short_ones > 0 || vanished > 0))
            gap.path = process->path;
        gap.rows += dispatches;
        gap.count += short_ones;
        gap.more += vanished;
    }
    if (gap.path)
        gaps_add(gaps, gap);
}

void list_sample_files(const struct process *process, struct string_list *names)
{
    SCOPED(string_list) all = {0};
    if (process->sampling.is_on)
        directory_list(process->path, &all);
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(all.items[i], SAMPLES_FILE_NAME) == 0 || fnmatch(CODE_FILE_PATTERN, all.items[i], FNM_EXTMATCH) == 0)
            string_list_add(names, all.items[i]);
}
