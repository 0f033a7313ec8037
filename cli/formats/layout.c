#include "cli/formats/layout.h"

#include "common/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool is_result_header(const struct slice *cells, size_t count)
{
    size_t known = 0;
    for (size_t i = 0; i < count && count > 1; i++) {
        char *name = slice_copy(slice_trim(cells[i]));
        unsigned role = field_of_column(name);
        bool own = field_is_named(FIELD_KERNEL, name);
        free(name);
        known += role < FIELD_COUNT;
        if (known >= 3 || own)
            return true;
    }
    return false;
}

static size_t find_role(const struct table *table, unsigned role)
{
    for (size_t i = 0; i < table_column_count(table); i++)
        if (field_of_column(table_column_name(table, i)) == role)
            return i;
    return TABLE_NO_COLUMN;
}

static bool has_pmctaps_header(const struct table *table)
{
    bool has = table_column_count(table) >= 17 && !table_has_decimal_commas(table);
    for (size_t i = 0; has && i < 17; i++)
        has = strcmp(table_column_name(table, i), header_choose(HEADER_PMC_PERF, RECORD_KERNEL, NULL).names[i]) == 0;
    return has;
}

/* pmctap ends every line, and editors and browsers do not. Whoever wrote it, a time that has lost a digit lies before
 * the kernel's start, and one that has not does not. */
static bool is_torn_result(const struct table *table, struct problems *problems)
{
    size_t last = table_column_count(table) - 1;
    unsigned role = field_of_column(table_column_name(table, last));
    struct cell start, end;
    slice_number(table_cell(table, find_role(table, FIELD_START_NS)), true, &start);
    if ((role == FIELD_END_NS || role == FIELD_COMPLETE_NS) && start.kind != CELL_EMPTY) {
        slice_number(table_cell(table, last), true, &end);
        return end.kind == CELL_EMPTY || cell_value(&end) < cell_value(&start);
    }
    if (has_pmctaps_header(table))
        return true;
    problems_add(problems, PROBLEM_NOTE, NULL,
                 "%s:%" PRIu64 ": the last line has no line end, and is taken as whole since it has all its cells",
                 table_path(table), table_line(table));
    return false;
}

const struct table_options result_table_options = {
    .is_header = is_result_header,
    .header_hint = "not a profiler's result: no line is a header with a Kernel_Name column, as in the CSV files of "
                   "pmctap, rocprof, rocprofv2, rocprofv3 and rocprof-compute",
    .is_torn = is_torn_result};

void layout_init(struct layout *layout)
{
    *layout = (struct layout){0};
    for (unsigned role = 0; role < FIELD_COUNT; role++)
        layout->role_columns[role] = TABLE_NO_COLUMN;
}

/* A user's own column of remarks, unless a number follows. */
static bool may_hold_remarks(const char *name, struct slice first_cell)
{
    struct cell number;
    first_cell = slice_trim(first_cell);
    bool is_word = first_cell.length > 0 && !isdigit((unsigned char)first_cell.text[0]) && first_cell.text[0] != '#';
    bool is_like_counter = strpbrk(name, "[:") || (isupper((unsigned char)name[0]) && isupper((unsigned char)name[1]));
    return is_word && !is_like_counter && slice_number(first_cell, true, &number);
}

void layout_add_column(struct layout *layout, size_t column, const char *name, struct slice first_cell,
                       struct string_map *columns, const char *path, struct problems *problems)
{
    unsigned role = field_of_column(name);
    if (role < FIELD_COUNT && (!layout_has(layout, role) || field_is_named(role, name)))
        layout->role_columns[role] = column;
    if (role != FIELD_MEASURED)
        return;
    if (may_hold_remarks(name, first_cell)) {
        *APPEND(layout->remarks, layout->remark_count) = (struct remark_column){column, slice_copy(first_cell)};
        return;
    }
    bool is_first;
    string_map_insert(&layout->names, name, strlen(name), &is_first);
    if (!is_first) {
        problems_add(problems, PROBLEM_WARNING, NULL, "%s has several columns named %s; only the first is read", path,
                     name);
        return;
    }
    const struct string_map_entry *entry = string_map_insert(columns, name, strlen(name), NULL);
    *APPEND(layout->measured, layout->measured_count) = (struct measured_column){column, entry - columns->entries};
}

static const char *name_format(const struct layout *layout, const struct table *table)
{
    static const struct {
        enum form form;
        const char *column, *format;
    } formats[] = {
        {FORM_SUMMARY, NULL, "rocprof --stats summary"},
        {FORM_LONG, "Agent_Id", "rocprofv3 counters"},
        {FORM_LONG, NULL, "rocprof-compute long form"},
        {FORM_WIDE, "Agent_Id", "rocprofv3 kernel trace"},
        {FORM_WIDE, "KernelName", "rocprof"},
        {FORM_WIDE, "Queue_ID", "rocprofv2"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].form == layout->form &&
            (!formats[i].column || table_find_column(table, formats[i].column) != TABLE_NO_COLUMN))
            return formats[i].format;
    return "pmc_perf";
}

static const char *find_missing_column(const struct layout *layout, const struct table *table)
{
    static const unsigned pairs[][2] = {
        {FIELD_START_NS, FIELD_END_NS}, {FIELD_COUNTER_NAME, FIELD_COUNTER_VALUE}, {FIELD_CALLS, FIELD_TOTAL_DURATION}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (layout_has(layout, pairs[i][0]) != layout_has(layout, pairs[i][1]))
            return field_name(pairs[i][layout_has(layout, pairs[i][0])]);
    /* Any table may have a Name; only a summary's is a kernel's. */
    if (!layout_has(layout, FIELD_KERNEL) ||
        (layout->form != FORM_SUMMARY &&
         !field_is_named(FIELD_KERNEL, table_column_name(table, layout->role_columns[FIELD_KERNEL]))))
        return field_name(FIELD_KERNEL);
    if (layout->form == FORM_LONG && !layout_has(layout, FIELD_DISPATCH_ID))
        return field_name(FIELD_DISPATCH_ID);
    return NULL;
}

bool layout_finish(struct layout *layout, const struct table *table, struct problems *problems)
{
    layout->form = layout_has(layout, FIELD_COUNTER_NAME) ? FORM_LONG
                   : layout_has(layout, FIELD_CALLS)      ? FORM_SUMMARY
                                                          : FORM_WIDE;
    layout->format = name_format(layout, table);
    const char *missing = find_missing_column(layout, table);
    if (missing)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s:%" PRIu64 ": the header has no %s column, which a profiler's result needs", table_path(table),
                     table_header_line(table), missing);
    return !missing;
}

void layout_release(struct layout *layout)
{
    for (size_t i = 0; i < layout->remark_count; i++)
        free(layout->remarks[i].first_cell);
    free(layout->remarks);
    free(layout->measured);
    string_map_destroy(&layout->names);
}

struct slice layout_field(const struct layout *layout, struct row row, unsigned role)
{
    struct slice cell = layout_has(layout, role) ? row.cells[layout->role_columns[role]] : (struct slice){0};
    return cell.text ? cell : (struct slice){"", 0};
}

struct slice layout_text(const struct layout *layout, struct row row, unsigned role)
{
    return slice_unguarded(layout_field(layout, row, role));
}

/* A copy from a web page may have no-break spaces. */
static struct slice with_plain_blanks(struct slice name, struct text *scratch)
{
    static const char no_break_space[] = "\xc2\xa0";
    if (!memchr(name.text, no_break_space[0], name.length))
        return name;
    scratch->length = 0;
    for (size_t at = 0; at < name.length; at++) {
        bool is_space = at + 1 < name.length && memcmp(name.text + at, no_break_space, 2) == 0;
        text_append_char(scratch, is_space ? ' ' : name.text[at]);
        at += is_space;
    }
    return (struct slice){scratch->bytes, scratch->length};
}

struct slice layout_kernel(const struct layout *layout, struct row row, struct text *scratch)
{
    static const char *const suffixes[] = {"[clone .kd]", "(.kd)", ".kd"};
    struct slice name = with_plain_blanks(slice_trim(layout_text(layout, row, FIELD_KERNEL)), scratch);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t length = strlen(suffixes[i]);
        if (name.length > length && memcmp(name.text + name.length - length, suffixes[i], length) == 0)
            return slice_trim((struct slice){name.text, name.length - length});
    }
    return name;
}

static bool refuse(const struct layout *layout, struct row row, unsigned role, const char *fault)
{
    return table_refuse_cell(row.origin, field_name(role), layout_field(layout, row, role), fault);
}

/* rocprofv3 writes "Agent 2". */
static struct slice without_leading_word(struct slice cell)
{
    cell = slice_trim(cell);
    const char *blank =
        cell.length > 0 && isalpha((unsigned char)cell.text[0]) ? memchr(cell.text, ' ', cell.length) : NULL;
    return blank ? (struct slice){blank + 1, cell.text + cell.length - blank - 1} : cell;
}

/* Parses the whole part by itself, since a double has too few digits for a time and its fraction. */
static const char *split_real(struct slice cell, struct cell *number, double *fraction)
{
    enum { COARSEST_EXPONENT = 5 };
    double real = number->real;
    cell = slice_trim(cell);
    size_t point = 0, exponent = 0;
    while (point < cell.length && isdigit((unsigned char)cell.text[point]))
        point++;
    while (exponent < cell.length && tolower((unsigned char)cell.text[exponent]) != 'e')
        exponent++;
    if (real < 0) {
        *number = (struct cell){.kind = CELL_EMPTY};
        return NULL;
    }
    if (real >= (double)UINT64_MAX)
        return "is too large: it has more than 64 bits";
    if (exponent == cell.length && point > 0) {
        double scale = 0.1;
        for (size_t at = point + 1; at < cell.length; at++, scale /= 10)
            *fraction += scale * (cell.text[at] - '0');
        return slice_number((struct slice){cell.text, point}, false, number);
    }
    if (real > 0 && log10(real) - (double)exponent > COARSEST_EXPONENT)
        return "has lost most of its digits, as happens in a spreadsheet; use the file that the profiler wrote";
    *number = (struct cell){.kind = CELL_COUNT, .count = (uint64_t)real};
    *fraction = real - floor(real);
    return NULL;
}

/* 5.000, where a comma may be the decimal sign. */
static bool has_thousands_point(struct slice cell)
{
    const size_t group = strlen(".000");
    return cell.length > group && cell.length < 2 * group && cell.text[cell.length - group] == '.';
}

static bool read_count(const struct layout *layout, struct row row, unsigned role, struct cell *number,
                       double *fraction)
{
    struct slice cell = layout_field(layout, row, role);
    if (role == FIELD_GPU_ID)
        cell = without_leading_word(cell);
    const char *fault = slice_number(cell, false, number);
    if (fault)
        fault = slice_parse_number(cell, table_has_decimal_commas(row.origin), number);
    double rest = 0;
    if (!fault && number->kind == CELL_REAL && table_has_decimal_commas(row.origin) && has_thousands_point(cell))
        fault = "seems to have a thousands separator; save the file with plain numbers";
    else if (!fault && number->kind == CELL_REAL)
        fault = split_real(cell, number, &rest);
    if (fraction)
        *fraction = rest;
    else if (!fault && rest != 0)
        fault = "is not a whole number";
    return !fault || refuse(layout, row, role, fault);
}

/* A kernel trace has sizes by dimension. */
static bool read_product(const struct layout *layout, struct row row, unsigned first_role, struct cell *product)
{
    enum { DIMENSIONS = 3 };
    if (product->kind != CELL_EMPTY || !layout_has(layout, first_role))
        return true;
    *product = (struct cell){.kind = CELL_COUNT, .count = 1};
    for (unsigned role = first_role; role < first_role + DIMENSIONS && product->kind != CELL_EMPTY; role++) {
        struct cell size = {.kind = CELL_COUNT, .count = 1};
        if (layout_has(layout, role) && !read_count(layout, row, role, &size, NULL))
            return false;
        if (size.kind == CELL_EMPTY)
            *product = size;
        else if (__builtin_mul_overflow(product->count, size.count, &product->count))
            return refuse(layout, row, role, "makes a size of more than 64 bits");
    }
    return true;
}

static bool read_stated_duration(const struct layout *layout, struct row row, struct record *dispatch)
{
    struct cell calls = {.kind = CELL_COUNT, .count = 1}, duration;
    double fraction;
    bool is_summary = layout->form == FORM_SUMMARY;
    if (!read_count(layout, row, is_summary ? FIELD_TOTAL_DURATION : FIELD_DURATION, &duration, &fraction) ||
        (is_summary && !read_count(layout, row, FIELD_CALLS, &calls, NULL)))
        return false;
    if (calls.kind == CELL_EMPTY)
        return refuse(layout, row, FIELD_CALLS, "is not a number of calls");
    dispatch->calls = calls.count;
    dispatch->has_duration = duration.kind != CELL_EMPTY;
    dispatch->duration_ns = dispatch->has_duration ? (double)duration.count + fraction : 0;
    return true;
}

bool layout_read_numbers(const struct layout *layout, struct row row, struct record *dispatch)
{
    double fractions[NUMBER_FIELD_COUNT];
    struct cell *numbers = dispatch->numbers;
    for (unsigned role = 0; role < NUMBER_FIELD_COUNT; role++) {
        bool is_time = role >= FIELD_DISPATCH_NS && role <= FIELD_COMPLETE_NS;
        numbers[role] = (struct cell){.kind = CELL_EMPTY};
        fractions[role] = 0;
        if (layout_has(layout, role) &&
            !read_count(layout, row, role, &numbers[role], is_time ? &fractions[role] : NULL))
            return false;
    }
    if (!read_product(layout, row, FIELD_GRID_X, &numbers[FIELD_GRID_SIZE]) ||
        !read_product(layout, row, FIELD_WORKGROUP_X, &numbers[FIELD_WORKGROUP_SIZE]))
        return false;
    if (!layout_has(layout, FIELD_START_NS))
        return read_stated_duration(layout, row, dispatch);

    const struct cell *start = &numbers[FIELD_START_NS], *end = &numbers[FIELD_END_NS];
    dispatch->calls = 1;
    dispatch->has_duration =
        start->kind != CELL_EMPTY && end->kind != CELL_EMPTY && end->count >= start->count && end->count > 0;
    dispatch->duration_ns = 0;
    if (dispatch->has_duration)
        dispatch->duration_ns =
            fmax(0, (double)(end->count - start->count) + fractions[FIELD_END_NS] - fractions[FIELD_START_NS]);
    return true;
}

static bool remarks_hold_no_number(const struct layout *layout, struct row row)
{
    for (const struct remark_column *next = layout->remarks; next < layout->remarks + layout->remark_count; next++) {
        struct cell number;
        if (slice_number(row.cells[next->from], true, &number) || number.kind == CELL_EMPTY)
            continue;
        char *fault = format_string("is a number, but \"%.40s\" on line %" PRIu64 " is not; mend or empty one of them",
                                    next->first_cell, layout->first_line);
        table_refuse_cell(row.origin, table_column_name(row.origin, next->from), row.cells[next->from], fault);
        free(fault);
        return false;
    }
    return true;
}

bool layout_read_measured(const struct layout *layout, struct row row, struct cell *columns)
{
    bool decimal_commas = table_has_decimal_commas(row.origin);
    const struct measured_column *measured = layout->measured;
    for (size_t i = 0, count = layout->measured_count; i < count; i++) {
        struct slice cell = row.cells[measured[i].from];
        const char *fault = padded_slice_number(cell, decimal_commas, &columns[measured[i].to]);
        if (fault)
            return table_refuse_cell(row.origin, layout->names.entries[i].key, cell, fault);
    }
    return layout->remark_count == 0 || remarks_hold_no_number(layout, row);
}
