/* MuMMI leaves the cell of an event that the CPU lacks empty, and copying a page drops empty cells, so that later
 * values move left. Such a row is read from both ends, and what lies between gets a name only when it is known what is
 * missing. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "cli/extras/mummi/mummi.h"
#include "cli/extras/mummi/page_text.h"
#include "common/memory.h"
#include "common/string_list.h"
#include "common/text.h"

/* A column is an index into a run's values, or FIGURES plus an enum mummi_figure. */
enum {
    FIGURES = MUMMI_VALUE_COUNT,
    COLUMN_COUNT = FIGURES + MUMMI_FIGURE_COUNT,
    OTHER_COLUMN = COLUMN_COUNT,
    CELL_LIMIT = 2 * COLUMN_COUNT,
    SHOWN_CELL_LIMIT = 40,
};

/* The pages' rates agree with their counts to within one count. */
static const double rate_tolerance = 1e-9;

struct page_header {
    int columns[CELL_LIMIT];
    size_t count;
    size_t first_cell; /* what stands before `frequency`, such as a spreadsheet's row numbers */
    bool has_rates;
    char separator;
};

struct page_row {
    struct cell cells[COLUMN_COUNT + 1];
    size_t event_count; /* the values between the frequency and the last columns */
    size_t unplaced_count;
    size_t line;
};

struct page_rows {
    struct page_row *items;
    size_t count;
};

struct saved_page {
    const char *name;
    struct problems *problems;
    size_t line;
    bool missing[COLUMN_COUNT + 1];
    bool is_told;
    struct page_header header;
    struct page_rows count_rows, rate_rows;
};

static int column_named(struct slice name)
{
    for (int event = 0; event < MUMMI_EVENT_COUNT; event++)
        if (slice_is(name, mummi_events[event]) || slice_is(name, mummi_events[event] + strlen("PAPI_")))
            return event;
    for (int figure = 0; figure < MUMMI_FIGURE_COUNT; figure++)
        if (slice_is(name, mummi_figure_names[figure]))
            return FIGURES + figure;
    size_t prefix = strlen(MUMMI_UNPLACED_PREFIX);
    struct cell number;
    if (name.length > prefix && strncasecmp(name.text, MUMMI_UNPLACED_PREFIX, prefix) == 0 &&
        !slice_parse_number((struct slice){name.text + prefix, name.length - prefix}, false, &number) &&
        number.kind == CELL_COUNT && number.count >= 1 && number.count <= MUMMI_EVENT_COUNT)
        return MUMMI_EVENT_COUNT + (int)number.count - 1;
    return OTHER_COLUMN;
}

static bool parse_missing(const char *list, bool missing[COLUMN_COUNT + 1], struct problems *problems)
{
    struct string_list names = {0};
    string_list_split(&names, list, ", \t\n");
    bool is_well = true;
    for (size_t i = 0; i < names.count && is_well; i++) {
        int column = column_named(slice_of(names.items[i]));
        is_well = column != OTHER_COLUMN;
        missing[column] = is_well;
        if (!is_well)
            problems_add(problems, PROBLEM_MISTAKE, NULL,
                         "--missing: MuMMI has no column %s; name columns of the page's header, such as papi_l3_tcm",
                         names.items[i]);
    }
    string_list_destroy(&names);
    return is_well;
}

static bool parse_header(const char *line, struct page_header *result)
{
    if (!strcasestr(line, "tot_cyc"))
        return false;
    struct slice cells[CELL_LIMIT];
    struct page_header header = {.separator = page_line_separator(line)};
    size_t count = page_line_split(line, header.separator, cells, CELL_LIMIT);
    if (count > CELL_LIMIT)
        return false;
    while (count > 0 && cells[count - 1].length == 0)
        count--;
    while (header.first_cell < count && !slice_is(cells[header.first_cell], mummi_figure_names[MUMMI_FREQUENCY]))
        header.first_cell++;
    for (size_t i = header.first_cell; i < count; i++) {
        header.columns[header.count++] = column_named(cells[i]);
        header.has_rates |= column_named(cells[i]) == FIGURES + MUMMI_NRUNTIME;
    }
    if (header.count < 2 || header.columns[1] != MUMMI_CYCLES)
        return false;
    *result = header;
    return true;
}

static bool is_figure(int column)
{
    return column >= FIGURES && column != OTHER_COLUMN;
}

/* The header's columns that are not `missing`. */
static size_t present_columns(const struct page_header *header, const bool *missing, int *columns)
{
    size_t count = 0;
    for (size_t i = 0; i < header->count; i++)
        if (!missing[header->columns[i]])
            columns[count++] = header->columns[i];
    return count;
}

static size_t count_last_figures(const int *columns, size_t count)
{
    size_t figures = 0;
    while (figures + 1 < count && is_figure(columns[count - 1 - figures]))
        figures++;
    return figures;
}

static void place(struct page_row *row, const int *columns, const struct cell *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        row->cells[columns[i]] = values[i];
        row->event_count += columns[i] < FIGURES && values[i].kind != CELL_EMPTY;
        if (columns[i] >= MUMMI_EVENT_COUNT && columns[i] < FIGURES && values[i].kind != CELL_EMPTY)
            row->unplaced_count = (size_t)columns[i] - MUMMI_EVENT_COUNT + 1;
    }
}

/* The frequency and the cycles stand at the left, and the figures at the right. */
static bool place_both_ends(struct saved_page *page, struct page_row *row, const int *columns, size_t column_count,
                            const struct cell *values, size_t count)
{
    enum { LEFT = 2 };
    size_t right = count_last_figures(columns, column_count);
    if (count < LEFT + right || count - LEFT - right > MUMMI_EVENT_COUNT) {
        problems_add(page->problems, PROBLEM_MISTAKE, NULL,
                     "%s:%zu: the row has %zu values for %zu columns; copy the whole row", page->name, page->line,
                     count, column_count);
        return false;
    }
    int ends[CELL_LIMIT] = {columns[0], columns[1]};
    for (size_t i = LEFT; i < count; i++)
        ends[i] = i < count - right ? MUMMI_EVENT_COUNT + (int)(i - LEFT) : columns[column_count - (count - i)];
    place(row, ends, values, count);
    problems_add(page->problems, PROBLEM_WARNING, NULL,
                 "%s has lost %zu empty cell%s, so the columns of the events after papi_tot_cyc cannot be told; they "
                 "stand as " MUMMI_UNPLACED_PREFIX
                 "1 and on; name the events that the machine lacks with --missing LIST",
                 page->name, column_count - count, plural(column_count - count));
    return true;
}

static bool place_short_row(struct saved_page *page, struct page_row *row, const struct cell *values, size_t count)
{
    int columns[CELL_LIMIT];
    size_t column_count = present_columns(&page->header, page->missing, columns);
    if (column_count == count) {
        place(row, columns, values, count);
        return true;
    }
    if (count > page->header.count) {
        problems_add(page->problems, PROBLEM_MISTAKE, NULL,
                     "%s:%zu: the row has %zu values, but the header above it only %zu columns; copy both again",
                     page->name, page->line, count, page->header.count);
        return false;
    }
    if (page->is_told) {
        problems_add(
            page->problems, PROBLEM_MISTAKE, NULL,
            "%s:%zu: the row has %zu values for %zu columns, and --missing names %zu of them; it must name %zu",
            page->name, page->line, count, page->header.count, page->header.count - column_count,
            page->header.count - count);
        return false;
    }
    return place_both_ends(page, row, columns, column_count, values, count);
}

/* Figures that are missing too shift the right end, which these give away: a cycle lasts less than a microsecond, and
 * keys and numbers of processes are whole. */
static bool has_plausible_ends(const struct page_row *row, bool has_rates)
{
    static const double longest_cycle = 1e-6;
    const struct cell *nruntime = &row->cells[FIGURES + MUMMI_NRUNTIME], *cycles = &row->cells[MUMMI_CYCLES];
    bool is_plausible = nruntime->kind == CELL_EMPTY || cell_value(nruntime) < longest_cycle;
    is_plausible &= !has_rates || cycles->kind == CELL_EMPTY || cell_value(cycles) == 1;
    for (int figure = MUMMI_NUM_MPI; figure < MUMMI_FIGURE_COUNT; figure++) {
        const struct cell *cell = &row->cells[FIGURES + figure];
        is_plausible &= cell->kind != CELL_REAL || cell->real == floor(cell->real);
    }
    return is_plausible;
}

static bool place_row(struct saved_page *page, struct page_row *row, struct cell *values, size_t count)
{
    while (count > 0 && values[count - 1].kind == CELL_EMPTY)
        count--;
    bool has_kept_empty_cells = false;
    for (size_t i = 0; i < count; i++)
        has_kept_empty_cells |= values[i].kind == CELL_EMPTY;
    if (count == page->header.count || (has_kept_empty_cells && count < page->header.count)) {
        place(row, page->header.columns, values, count);
        return true;
    }
    if (!place_short_row(page, row, values, count))
        return false;
    if (!has_plausible_ends(row, page->header.has_rates))
        problems_add(page->problems, PROBLEM_MISTAKE, NULL,
                     "%s:%zu: the row is cut short or lacks more than events, such as a power; copy the whole row, or "
                     "name all that it lacks with --missing LIST",
                     page->name, page->line);
    return has_plausible_ends(row, page->header.has_rates);
}

/* A line of mostly numbers is a row, so that a damaged cell is reported and does not hide its row. */
static bool is_row(const struct slice *cells, size_t count, bool decimal_commas)
{
    size_t numbers = 0, words = 0;
    struct cell number;
    for (size_t i = 0; i < count; i++) {
        if (slice_parse_number(cells[i], decimal_commas, &number))
            words++;
        else
            numbers += number.kind != CELL_EMPTY;
    }
    return numbers > words && count > 2;
}

static bool read_row(struct saved_page *page, const char *line)
{
    const struct page_header *header = &page->header;
    struct slice all_cells[CELL_LIMIT];
    size_t count = page_line_split(line, header->separator, all_cells, CELL_LIMIT);
    count = count < CELL_LIMIT ? count : CELL_LIMIT;
    bool decimal_commas = header->separator != ',';
    const struct slice *cells = all_cells + header->first_cell;
    if (count <= header->first_cell || !is_row(cells, count - header->first_cell, decimal_commas))
        return true;
    count -= header->first_cell;

    struct cell values[CELL_LIMIT];
    for (size_t i = 0; i < count; i++) {
        const char *fault = slice_parse_number(cells[i], decimal_commas, &values[i]);
        if (fault || (values[i].kind == CELL_REAL && !(values[i].real >= 0 && isfinite(values[i].real)))) {
            problems_add(page->problems, PROBLEM_MISTAKE, NULL, "%s:%zu: value %zu, '%.*s', %s; copy the row again",
                         page->name, page->line, i + 1,
                         (int)(cells[i].length < SHOWN_CELL_LIMIT ? cells[i].length : SHOWN_CELL_LIMIT), cells[i].text,
                         fault ? fault : "is negative or too large");
            return false;
        }
    }
    struct page_rows *rows = header->has_rates ? &page->rate_rows : &page->count_rows;
    if (rows->count == MUMMI_RUN_LIMIT) {
        problems_add(page->problems, PROBLEM_MISTAKE, NULL, "%s:%zu: more than %d runs; split the file", page->name,
                     page->line, MUMMI_RUN_LIMIT);
        return false;
    }
    struct page_row *row = APPEND(rows->items, rows->count);
    row->line = page->line;
    return place_row(page, row, values, count);
}

static bool read_lines(struct saved_page *page, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        page->line++;
        if (!parse_header(line, &page->header) && page->header.count > 0 && !read_row(page, line))
            return false;
    }
    return true;
}

static bool rows_agree(const struct mummi_run *run, const struct page_row *counts, const struct page_row *rates)
{
    const struct cell *key = &counts->cells[FIGURES + MUMMI_FK_APFID], *other = &rates->cells[FIGURES + MUMMI_FK_APFID];
    if (key->kind != CELL_EMPTY && other->kind != CELL_EMPTY && cell_value(key) != cell_value(other))
        return false;
    for (size_t i = 0; i < MUMMI_VALUE_COUNT; i++)
        if (run->rates[i].kind != CELL_EMPTY && rates->cells[i].kind != CELL_EMPTY &&
            fabsl(cell_value(&run->rates[i]) - cell_value(&rates->cells[i])) > rate_tolerance)
            return false;
    return counts->event_count == rates->event_count || run->rates[MUMMI_CYCLES].kind == CELL_EMPTY;
}

/* Either row may be NULL. */
static bool add_run(struct mummi_runs *runs, const struct saved_page *page, const struct page_row *counts,
                    const struct page_row *rates)
{
    struct mummi_run *run = APPEND(runs->items, runs->count);
    for (size_t i = 0; i < MUMMI_VALUE_COUNT; i++) {
        run->counts[i] = counts ? counts->cells[i] : (struct cell){0};
        run->rates[i] = rates ? rates->cells[i] : (struct cell){0};
    }
    for (size_t i = 0; i < MUMMI_FIGURE_COUNT; i++) {
        const struct page_row *source =
            !rates || (counts && counts->cells[FIGURES + i].kind != CELL_EMPTY) ? counts : rates;
        run->figures[i] = source->cells[FIGURES + i];
    }
    run->unplaced_count = (counts ? counts : rates)->unplaced_count;
    mummi_derive(run);
    if (!counts || !rates || rows_agree(run, counts, rates))
        return true;
    problems_add(page->problems, PROBLEM_MISTAKE, NULL,
                 "%s:%zu: this E-AMOM row does not follow from the PAPI row of line %zu; copy both from one run, or "
                 "leave this one out",
                 page->name, rates->line, counts->line);
    return false;
}

static bool pair_rows(struct mummi_runs *runs, const struct saved_page *page)
{
    size_t counts = page->count_rows.count, rates = page->rate_rows.count;
    if (counts + rates == 0) {
        problems_add(page->problems, PROBLEM_MISTAKE, NULL,
                     "%s has no row of numbers under a header that starts with frequency and papi_tot_cyc; give a "
                     "saved MuMMI page, or the output folder of a run with --run-counters",
                     page->name);
        return false;
    }
    if (counts > 0 && rates > 0 && counts != rates) {
        problems_add(page->problems, PROBLEM_MISTAKE, NULL,
                     "%s has %zu PAPI row%s and %zu E-AMOM row%s; give both for each run, or only one kind", page->name,
                     counts, plural(counts), rates, plural(rates));
        return false;
    }
    for (size_t i = 0; i < (counts ? counts : rates); i++)
        if (!add_run(runs, page, counts ? &page->count_rows.items[i] : NULL, rates ? &page->rate_rows.items[i] : NULL))
            return false;
    return true;
}

bool mummi_read_page(struct mummi_runs *runs, const char *name, const char *bytes, size_t length, const char *missing,
                     struct problems *problems)
{
    struct saved_page page = {.name = name, .problems = problems, .is_told = missing != NULL};
    char *text = page_text_create(bytes, length, name, problems);
    bool is_read = text && (!missing || parse_missing(missing, page.missing, problems)) && read_lines(&page, text) &&
                   pair_rows(runs, &page);
    free(text);
    free(page.count_rows.items);
    free(page.rate_rows.items);
    return is_read;
}

bool mummi_is_page(const char *bytes, size_t length)
{
    char *text = page_text_create(bytes, length, "", NULL), *rest = text;
    struct page_header header;
    bool found = false;
    for (char *line; !found && (line = strsep(&rest, "\n"));)
        found = parse_header(line, &header);
    free(text);
    return found;
}
