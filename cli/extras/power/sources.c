#include "cli/extras/power/sources.h"

#include "cli/extras/mummi/mummi.h"
#include "common/files.h"
#include "common/memory.h"
#include "record/fields.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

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

/* 2,208 is little more than two in a table that has other decimal commas, and else cannot be told from 2208. */
struct commas {
    bool are_decimal;
    char **doubts; /* for each of the table's columns, about its first such cell */
};

static char *describe_fault(const struct table *table, size_t column, const char *fault)
{
    enum { QUOTED_BYTE_LIMIT = 40 };
    struct slice text = table_cell(table, column);
    return format_string("%s:%llu: '%.*s' in column %s %s", table_path(table), (unsigned long long)table_line(table),
                         text.length < QUOTED_BYTE_LIMIT ? (int)text.length : QUOTED_BYTE_LIMIT, text.text,
                         table_column_name(table, column), fault);
}

/* Takes `message`. */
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
static void read_cell(struct frame *frame, size_t column, const struct table *table, size_t from, struct commas *commas)
{
    struct cell number;
    struct slice cell = table_cell(table, from);
    const char *fault = slice_number(cell, table_has_decimal_commas(table), &number);
    if (!fault) {
        commas->are_decimal |= memchr(cell.text, ',', cell.length) != NULL;
        frame_set(frame, column, &number);
        return;
    }
    char *text = slice_copy(cell), *comma = strchr(text, ',');
    bool is_number = is_number_with_separators(text);
    if (comma)
        *comma = '.';
    if (comma && table_has_decimal_commas(table) && !slice_number(slice_of(text), false, &number)) {
        frame_set(frame, column, &number);
        commas->doubts[from] = commas->doubts[from] ? commas->doubts[from] : describe_fault(table, from, fault);
    } else {
        frame->columns[column].has_digits |= isdigit((unsigned char)text[0]) != 0;
        add_fault(&frame->columns[column], describe_fault(table, from, fault), is_number);
    }
    free(text);
}

static size_t *place_columns(struct frame *frame, const struct table *table, struct problems *problems)
{
    size_t count = table_column_count(table), *columns = allocate(count, sizeof *columns);
    bool *is_taken = allocate(frame->column_count + count, sizeof *is_taken);
    for (size_t i = 0; i < count; i++) {
        const char *name = table_column_name(table, i);
        columns[i] = *name ? frame_find_or_add(frame, name) : FRAME_NONE;
        if (*name && is_taken[columns[i]]) {
            problems_add(problems, PROBLEM_WARNING, NULL, "%s has several columns %s, and only the first is read",
                         table_path(table), name);
            columns[i] = FRAME_NONE;
        } else if (*name) {
            is_taken[columns[i]] = true;
        }
    }
    free(is_taken);
    return columns;
}

bool source_read_table(struct frame *frame, struct table *table, const char *group, struct problems *problems)
{
    size_t *columns = place_columns(frame, table, problems), group_column = find_group(table, group);
    struct commas commas = {.doubts = allocate(table_column_count(table), sizeof *commas.doubts)};
    enum table_status status;
    while ((status = table_next(table)) == TABLE_ROW) {
        if (repeats_header(table) || sums_up(table, problems))
            continue;
        if (!frame_add_row(frame, table_path(table), problems))
            break;
        for (size_t i = 0; i < table_column_count(table); i++)
            if (columns[i] != FRAME_NONE)
                read_cell(frame, columns[i], table, i, &commas);
        if (group_column != TABLE_NO_COLUMN)
            frame_set_group(frame, table_column_name(table, group_column), table_row(table)[group_column]);
    }
    for (size_t i = 0; i < table_column_count(table); i++) {
        if (commas.doubts[i] && !commas.are_decimal)
            add_fault(&frame->columns[columns[i]], commas.doubts[i], true);
        else
            free(commas.doubts[i]);
    }
    free(commas.doubts);
    free(columns);
    return status == TABLE_END;
}

static bool holds_dispatches(const struct table *table)
{
    bool has[FIELD_MEASURED + 1] = {false};
    for (size_t i = 0; i < table_column_count(table); i++)
        has[field_of_column(table_column_name(table, i))] = true;
    return has[FIELD_KERNEL] && has[FIELD_DISPATCH_ID] && has[FIELD_GPU_ID];
}

/* MuMMI's columns in one regular table are read as any table, which keeps the columns that users added. */
static bool needs_mummi_reader(const char *path)
{
    struct text bytes = {0};
    bool needs = read_file(path, MUMMI_PAGE_BYTE_LIMIT, &bytes) && mummi_is_page(text_string(&bytes), bytes.length);
    struct table *table = needs ? table_open_bytes(path, bytes.bytes, bytes.length, NULL, NULL) : NULL;
    if (table && table_find_column(table, mummi_figure_names[MUMMI_FREQUENCY]) != TABLE_NO_COLUMN) {
        enum table_status status;
        while ((status = table_next(table)) == TABLE_ROW) {
        }
        needs = status != TABLE_END || table_was_torn(table);
    }
    table_close(table);
    text_destroy(&bytes);
    return needs;
}

static bool has_several_cells(const struct slice *cells, size_t count)
{
    (void)cells;
    return count > 1;
}

/* No table of runs has one column, so several lines of one cell at the top are all title. */
static struct table *open_table(const char *path, bool can_reread, struct problems *problems)
{
    static const struct table_options below_titles = {
        .is_header = has_several_cells,
        .header_hint = "a table of runs has several columns, split at commas, semicolons or tabs"};
    struct table *first = can_reread ? table_open(path, NULL, NULL) : NULL;
    bool has_titles = first && table_column_count(first) == 1;
    table_close(first);
    return table_open(path, has_titles ? &below_titles : NULL, problems);
}

static bool read_path(struct frame *frame, const char *path, const struct sources *sources, struct problems *problems)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) {
        if (sources->paths->count > 1 || source_is_run_figure(sources->target))
            return source_read_runs(frame, path, sources, problems);
        return source_read_dispatches(frame, path, sources, problems);
    }
    bool can_reread = exists && S_ISREG(status.st_mode);
    if (can_reread && needs_mummi_reader(path))
        return settings_select_nothing(sources->settings, SETTING_COUNT, "a MuMMI page", problems) &&
               source_read_mummi_page(frame, path, sources->missing, problems);
    struct table *table = open_table(path, can_reread, problems);
    if (!table)
        return false;
    bool ok;
    if (can_reread && holds_dispatches(table))
        ok = source_read_dispatches(frame, path, sources, problems);
    else
        ok = settings_select_nothing(sources->settings, SETTING_COUNT, "a table of runs", problems) &&
             source_read_table(frame, table, sources->group, problems);
    table_close(table);
    return ok;
}

bool sources_read(struct frame *frame, const struct sources *sources, struct problems *problems)
{
    for (size_t i = 0; i < sources->paths->count; i++)
        if (!read_path(frame, sources->paths->items[i], sources, problems))
            return false;
    return true;
}
