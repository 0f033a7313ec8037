#include "cli/extras/power/table_of_runs.h"

#include "common/memory.h"
#include "common/paths.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

static bool has_several_cells(const struct slice *cells, size_t count)
{
    (void)cells;
    return count > 1;
}

/* No table of runs has one column, so several lines of one cell at the top are all title. */
struct table *table_of_runs_open(const char *path, struct problems *problems)
{
    static const struct table_options below_titles = {
        .is_header = has_several_cells,
        .header_hint = "a table of runs has several columns, split at commas, semicolons or tabs"};
    struct table *first = is_regular_file(path) ? table_open(path, NULL, NULL) : NULL;
    bool has_titles = first && table_column_count(first) == 1;
    table_close(first);
    return table_open(path, has_titles ? &below_titles : NULL, problems);
}

static const char *const usual_groups[] = {"group", "application", "app", "workload", "benchmark", "program", "kernel"};

static size_t find_group(const struct table *table, const char *group)
{
    size_t column = group ? table_find_column(table, group) : TABLE_NO_COLUMN;
    for (size_t i = 0; !group && column == TABLE_NO_COLUMN && i < COUNT_OF(usual_groups); i++)
        column = table_find_column(table, usual_groups[i]);
    return column;
}

/* As where tables were joined with cat. */
static bool repeats_header(const struct table *table)
{
    for (size_t i = 0; i < table_column_count(table); i++)
        if (!slice_is(table_row(table)[i], table_column_name(table, i)))
            return false;
    return true;
}

/* As spreadsheets add below the runs. */
static bool sums_up(const struct table *table, struct problems *problems)
{
    static const char *const labels[] = {"total", "totals", "grand total", "sum", "mean", "average"};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (slice_is(table_row(table)[0], labels[i])) {
            problems_add(problems, PROBLEM_WARNING, NULL, "%s: leaving out the row '%s', which is no run",
                         table_path(table), labels[i]);
            return true;
        }
    }
    return false;
}

static char *describe_fault(const struct table *table, size_t column, const char *fault)
{
    enum { QUOTED_BYTE_LIMIT = 40 };
    struct slice text = table_cell(table, column);
    return format_string("%s:%llu: '%.*s' in column %s %s", table_path(table), (unsigned long long)table_line(table),
                         text.length < QUOTED_BYTE_LIMIT ? (int)text.length : QUOTED_BYTE_LIMIT, text.text,
                         table_column_name(table, column), fault);
}

/* Takes `message`. Only the first fault is kept, or else the first of an unclear number. */
static void add_fault(struct frame_column *column, char *message, bool is_unclear_number)
{
    column->faults++;
    if (column->first_fault && (column->has_unclear_numbers || !is_unclear_number)) {
        free(message);
        return;
    }
    free(column->first_fault);
    column->first_fault = message;
    column->has_unclear_numbers = is_unclear_number;
}

/* Unlike a date or a version. Thousands may also be set off by a no-break or a narrow space. */
static bool is_number_with_separators(const char *text)
{
    enum { LONGEST = 40 };
    return strlen(text) <= LONGEST &&
           fnmatch("?([-+])+([0-9])*(@([,.' ]|\u00a0|\u202f)[0-9][0-9][0-9])?([.,]+([0-9]))", text, FNM_EXTMATCH) == 0;
}

/* Text is only a mistake in a column that the model uses, and that is not known yet. */
static void read_cell(const struct frame *frame, struct frame_column *column, const struct table *table, size_t from)
{
    struct cell number;
    const char *fault = slice_number(table_cell(table, from), table_decimal_marks(table), &number);
    if (!fault) {
        frame_set(frame, column, number.kind == CELL_EMPTY ? NAN : (double)cell_value(&number));
        return;
    }
    OWNED char *text = slice_copy(table_cell(table, from));
    column->has_digits |= isdigit((unsigned char)text[0]) != 0;
    add_fault(column, describe_fault(table, from, fault), is_number_with_separators(text));
}

bool table_of_runs_read(struct frame *frame, struct table *table, const char *group, struct problems *problems)
{
    size_t count = table_column_count(table), group_column = find_group(table, group);
    OWNED struct frame_column **columns = allocate(count, sizeof *columns);
    for (size_t i = 0; i < count; i++) {
        const char *name = table_column_name(table, i);
        if (frame_find(frame, name) && table_find_column(table, name) < i)
            problems_add(problems, PROBLEM_WARNING, NULL, "%s has several columns %s, and only the first is read",
                         table_path(table), name);
        else if (*name)
            columns[i] = frame_find_or_add(frame, name);
    }
    enum table_status status;
    while ((status = table_next(table)) == TABLE_ROW) {
        if (repeats_header(table) || sums_up(table, problems))
            continue;
        if (!frame_add_row(frame, table_path(table), problems))
            break;
        for (size_t i = 0; i < count; i++)
            if (columns[i])
                read_cell(frame, columns[i], table, i);
        if (group_column != TABLE_NO_COLUMN)
            frame_set_group(frame, table_column_name(table, group_column), table_row(table)[group_column]);
    }
    return status == TABLE_END;
}
