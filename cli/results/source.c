#include "cli/results/source.h"

#include "cli/results/level_files.h"
#include "cli/results/runs/join.h"
#include "common/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { IDS_PER_WORD = 64, LONG_TEXT_BYTES = 1024, NAME_MIB_LIMIT = 64 };

struct source {
    struct reading *reading;
    struct problems *problems;
    struct layout layout;
    struct table *table; /* one of these two */
    struct join *join;
    struct row row;
    bool row_is_unused, has_skipped_rows;
    /* For the long form. */
    struct text key, next_key;
    struct string_map seen; /* a bit for each Dispatch_ID of each process */
    size_t first_counter;
    bool has_empty_value;
};

void reading_release(struct reading *reading)
{
    struct text *texts[] = {&reading->region, &reading->call_site, &reading->flags,
                            &reading->host,   &reading->run,       &reading->scratch};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_destroy(texts[i]);
    string_map_destroy(&reading->column_names);
    string_map_destroy(&reading->kernels);
    string_map_destroy(&reading->long_texts);
    free(reading->columns);
}

/* As files that were put end to end have. */
static bool repeats_header(const struct source *source)
{
    size_t column = source->layout.role_columns[FIELD_KERNEL];
    const char *name = table_column_name(source->table, column);
    size_t other = column == 0 && table_column_count(source->table) > 1 ? 1 : 0;
    return source->row.cells[column].length == strlen(name) && slice_is(source->row.cells[column], name) &&
           slice_is(source->row.cells[other], table_column_name(source->table, other));
}

/* A row of units or totals, as spreadsheets get. */
static bool is_no_dispatch(struct source *source)
{
    const struct layout *layout = &source->layout;
    struct slice kernel = layout_field(layout, source->row, FIELD_KERNEL);
    bool is_named =
        kernel.length > 0 && !(kernel.length == strlen("Total") && memcmp(kernel.text, "Total", kernel.length) == 0);
    if (is_named || slice_is_digits(layout_field(layout, source->row, FIELD_DISPATCH_ID)))
        return false;
    if (!source->has_skipped_rows)
        problems_add(source->problems, PROBLEM_WARNING, NULL,
                     "%s:%" PRIu64
                     ": a row with neither a kernel's name nor a Dispatch_ID is left out, as any others are",
                     table_path(source->table), table_line(source->table));
    source->has_skipped_rows = true;
    return true;
}

static bool is_passed_over(struct source *source)
{
    return repeats_header(source) || is_no_dispatch(source);
}

static enum table_status next_row(struct source *source)
{
    if (source->row_is_unused) {
        source->row_is_unused = false;
        return TABLE_ROW;
    }
    enum table_status status;
    if (source->join) {
        const struct joined_row *row;
        status = join_next(source->join, &row);
        if (status == TABLE_ROW)
            source->row = (struct row){row->cells, row->first->table};
        return status;
    }
    do {
        status = table_next(source->table);
        source->row = (struct row){table_row(source->table), source->table};
    } while (status == TABLE_ROW && is_passed_over(source));
    return status;
}

/* The column that the current row of a long table fills, or TABLE_NO_COLUMN. */
static size_t counter_of_row(struct source *source, bool may_add)
{
    struct string_map *names = &source->reading->column_names;
    struct slice name = slice_trim(layout_text(&source->layout, source->row, FIELD_COUNTER_NAME));
    if (name.length == 0)
        return TABLE_NO_COLUMN;
    const struct string_map_entry *entry = may_add ? string_map_insert(names, name.text, name.length, NULL)
                                                   : string_map_find(names, name.text, name.length);
    return entry ? (size_t)(entry - names->entries) : TABLE_NO_COLUMN;
}

/* A long table names its counters row by row, so it is read once for them alone. */
static bool find_long_counters(struct source *source)
{
    struct table_place first = table_place(source->table);
    source->first_counter = counter_of_row(source, true);
    enum table_status status;
    while ((status = next_row(source)) == TABLE_ROW) {
        counter_of_row(source, true);
        if (source->reading->column_names.count > TABLE_COLUMN_LIMIT)
            return table_refuse_cell(source->table, field_name(FIELD_COUNTER_NAME),
                                     layout_field(&source->layout, source->row, FIELD_COUNTER_NAME),
                                     "is one counter more than a table may have columns");
    }
    return status == TABLE_END && table_seek(source->table, first);
}

static void add_columns(struct source *source, bool are_measured)
{
    const struct table *table = source->table;
    for (size_t i = 0; i < table_column_count(table); i++) {
        const char *name = table_column_name(table, i);
        if ((field_of_column(name) == FIELD_MEASURED) == are_measured)
            layout_add_column(&source->layout, i, name, source->row_is_unused ? source->row.cells[i] : slice_of(""),
                              &source->reading->column_names, table_path(table), source->problems);
    }
}

static bool read_layout(struct source *source)
{
    struct layout *layout = &source->layout;
    const struct table *table = source->table;
    add_columns(source, false);
    if (!layout_finish(layout, table, source->problems))
        return false;
    enum table_status status = next_row(source);
    if (status == TABLE_FAILED)
        return false;
    source->row_is_unused = status == TABLE_ROW;
    /* Other columns beside a long table's values are no counters. */
    if (layout->form == FORM_LONG)
        return status == TABLE_END || find_long_counters(source);
    layout->first_line = table_line(table);
    add_columns(source, true);
    for (size_t i = 0; i < layout->remark_count; i++)
        problems_add(source->problems, PROBLEM_NOTE, NULL, "%s: column %s holds text, and is left out",
                     table_path(table), table_column_name(table, layout->remarks[i].from));
    return true;
}

static struct source *source_create(struct reading *reading, struct problems *problems)
{
    struct source *source = allocate(1, sizeof *source);
    source->reading = reading;
    source->problems = problems;
    layout_init(&source->layout);
    return source;
}

static struct source *open_table(struct table *table, struct reading *reading, struct problems *problems)
{
    if (!table)
        return NULL;
    struct source *source = source_create(reading, problems);
    source->table = table;
    if (read_layout(source))
        return source;
    source_close(source);
    return NULL;
}

struct source *source_open_file(const char *path, bool is_own_file, struct reading *reading, struct problems *problems)
{
    struct table_options options = result_table_options;
    if (is_own_file)
        options.ending = TABLE_ENDING_TORN;
    return open_table(table_open(path, &options, problems), reading, problems);
}

struct source *source_open_bytes(const void *bytes, size_t length, struct reading *reading, struct problems *problems)
{
    return open_table(table_open_bytes("input", bytes, length, &result_table_options, problems), reading, problems);
}

struct source *source_open_join(const struct output_folder *folder, struct survey *survey, struct reading *reading,
                                struct problems *problems)
{
    struct source *source = source_create(reading, problems);
    source->join = join_create(folder, &survey->columns, true, problems);
    source->layout.format = "pmctap";
    size_t last, accumulators = join_columns_count_accumulators(&survey->columns, &last);
    for (size_t i = 0; i < survey->columns.count; i++) {
        const struct join_column *column = &survey->columns.items[i];
        char *name = column->level_counter && accumulators > 1
                         ? accumulator_name(column->level_counter, strlen(column->level_counter))
                         : copy_string(column->name);
        if (column->is_filled)
            layout_add_column(&source->layout, i, name, slice_of(""), &reading->column_names, "the result", NULL);
        free(name);
    }
    return source;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    table_close(source->table);
    join_destroy(source->join);
    layout_release(&source->layout);
    text_destroy(&source->key);
    text_destroy(&source->next_key);
    string_map_destroy(&source->seen);
    free(source);
}

const struct layout *source_layout(const struct source *source)
{
    return &source->layout;
}

static const char *keep_text(const struct source *source, unsigned role, struct text *text)
{
    struct slice cell = layout_text(&source->layout, source->row, role);
    if (cell.length == 0)
        return "";
    text->length = 0;
    text_append_bytes(text, cell.text, cell.length);
    return text_string(text);
}

/* Whoever groups by a text keeps a copy of each distinct one, and a small gzip can hold gigabytes of them. A kernel
 * comes here only once. */
static bool count_text(const struct source *source, unsigned role, const char *text)
{
    struct reading *reading = source->reading;
    size_t length = strlen(text);
    bool is_new = role == FIELD_KERNEL;
    if (!is_new && length >= LONG_TEXT_BYTES) {
        uint64_t hash = hash_bytes(text, length);
        string_map_insert(&reading->long_texts, &hash, sizeof hash, &is_new);
    }
    reading->name_bytes += is_new ? length + sizeof(struct string_map_entry) : 0;
    if (reading->name_bytes <= (size_t)NAME_MIB_LIMIT << 20)
        return true;
    problems_add(source->problems, PROBLEM_MISTAKE, NULL,
                 "%s:%" PRIu64 ": with this %s the distinct names pass the limit of %d MiB; split the table",
                 table_path(source->row.origin), table_line(source->row.origin), field_name(role), NAME_MIB_LIMIT);
    return false;
}

static bool read_texts(const struct source *source)
{
    struct reading *reading = source->reading;
    struct record *dispatch = &reading->dispatch;
    struct slice name = layout_kernel(&source->layout, source->row, &reading->scratch);
    bool is_new;
    const struct string_map_entry *kernel = string_map_insert(&reading->kernels, name.text, name.length, &is_new);
    dispatch->kernel = kernel->key;
    dispatch->kernel_index = kernel - reading->kernels.entries;
    dispatch->region = keep_text(source, FIELD_REGION, &reading->region);
    dispatch->call_site = keep_text(source, FIELD_CALL_SITE, &reading->call_site);
    dispatch->flags = keep_text(source, FIELD_FLAGS, &reading->flags);
    dispatch->host = keep_text(source, FIELD_HOST, &reading->host);
    dispatch->run = keep_text(source, FIELD_RUN, &reading->run);
    return (!is_new || count_text(source, FIELD_KERNEL, dispatch->kernel)) &&
           count_text(source, FIELD_REGION, dispatch->region) &&
           count_text(source, FIELD_CALL_SITE, dispatch->call_site) && count_text(source, FIELD_HOST, dispatch->host) &&
           count_text(source, FIELD_RUN, dispatch->run);
}

static void append_key(const struct source *source, const unsigned *roles, size_t count, struct text *key)
{
    for (size_t i = 0; i < count; i++) {
        struct slice cell = slice_trim(layout_field(&source->layout, source->row, roles[i]));
        text_append_bytes(key, cell.text, cell.length);
        text_append_char(key, '\n');
    }
}

/* Returns the length of the part that names the process. */
static size_t make_key(const struct source *source, struct text *key)
{
    static const unsigned process[] = {FIELD_PID, FIELD_GPU_ID, FIELD_RANK, FIELD_HOST, FIELD_GUID, FIELD_RUN};
    static const unsigned dispatch[] = {FIELD_DISPATCH_ID, FIELD_START_NS};
    key->length = 0;
    append_key(source, process, COUNT_OF(process), key);
    size_t length = key->length;
    append_key(source, dispatch, COUNT_OF(dispatch), key);
    return length;
}

/* Passes that were put end to end name each dispatch again, with other counters. */
static bool was_seen(struct source *source, size_t process_key_length)
{
    uint64_t id = source->reading->dispatch.numbers[FIELD_DISPATCH_ID].count, bit = 1ULL << id % IDS_PER_WORD;
    struct text *key = &source->next_key;
    key->length = 0;
    text_append_bytes(key, source->key.bytes, process_key_length);
    text_append_decimal(key, id / IDS_PER_WORD);
    struct string_map_entry *entry = string_map_insert(&source->seen, key->bytes, key->length, NULL);
    bool seen = entry->number & bit;
    entry->number |= bit;
    return seen && counter_of_row(source, false) != source->first_counter;
}

/* Early rocprofv3 has a row for each instance of a counter. An empty one makes the sum NaN, for the time being. */
static bool add_long_value(struct source *source)
{
    size_t column = counter_of_row(source, false);
    struct cell value;
    if (!table_number(source->table, source->layout.role_columns[FIELD_COUNTER_VALUE], &value))
        return false;
    if (column == TABLE_NO_COLUMN)
        return true;
    if (value.kind == CELL_EMPTY) {
        source->has_empty_value = true;
        value = (struct cell){.kind = CELL_REAL, .real = NAN};
    }
    struct cell *sum = &source->reading->columns[column];
    uint64_t count;
    if (sum->kind == CELL_EMPTY)
        *sum = value;
    else if (sum->kind == CELL_COUNT && value.kind == CELL_COUNT &&
             !__builtin_add_overflow(sum->count, value.count, &count))
        sum->count = count;
    else
        *sum = (struct cell){.kind = CELL_REAL, .real = (double)(cell_value(sum) + cell_value(&value))};
    return true;
}

static void empty_short_sums(struct source *source)
{
    struct cell *sums = source->reading->columns;
    for (size_t i = 0; source->has_empty_value && i < source->reading->column_names.count; i++)
        if (sums[i].kind == CELL_REAL && isnan(sums[i].real))
            sums[i] = (struct cell){.kind = CELL_EMPTY};
    source->has_empty_value = false;
}

static enum table_status read_long_rows(struct source *source)
{
    struct reading *reading = source->reading;
    memset(reading->columns, 0, reading->column_names.count * sizeof *reading->columns);
    if (was_seen(source, make_key(source, &source->key)))
        reading->dispatch.calls = 0;
    reading->dispatch.is_later_pass = reading->dispatch.calls == 0;
    enum table_status status;
    do {
        if (!add_long_value(source))
            return TABLE_FAILED;
        status = next_row(source);
        if (status != TABLE_ROW)
            return status == TABLE_END ? TABLE_ROW : status;
        make_key(source, &source->next_key);
    } while (source->key.length == source->next_key.length &&
             memcmp(source->key.bytes, source->next_key.bytes, source->key.length) == 0);
    source->row_is_unused = true;
    return TABLE_ROW;
}

enum table_status source_next(struct source *source)
{
    enum table_status status = next_row(source);
    if (status != TABLE_ROW)
        return status;
    if (!read_texts(source) || !layout_read_numbers(&source->layout, source->row, &source->reading->dispatch))
        return TABLE_FAILED;
    if (source->layout.form == FORM_LONG) {
        status = read_long_rows(source);
        empty_short_sums(source);
        return status;
    }
    return layout_read_measured(&source->layout, source->row, source->reading->columns) ? TABLE_ROW : TABLE_FAILED;
}

char *source_tear(const struct source *source)
{
    if (!source->table || !table_was_torn(source->table))
        return NULL;
    return table_describe_tear(source->table);
}
