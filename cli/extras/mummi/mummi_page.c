/* A MuMMI page, however it was saved: as HTML, as Markdown, copied as text, or passed through a spreadsheet. MuMMI
 * leaves the cell of an event that the CPU lacks empty, and copying a page drops empty cells, so that later values move
 * left. Such a row is read from both ends, and what lies between gets a name only when it is known what is missing. */
#include <math.h>
#include <strings.h>

#include "cli/extras/mummi/mummi.h"
#include "cli/formats/csv/slice.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text_file.h"

enum { PAGE_BYTE_LIMIT = 16 << 20, RUN_LIMIT = 20000 };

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

static char tag_meaning(const char *tag, bool *is_in_row)
{
    if (ascii_starts_with(tag, "<tr") || ascii_starts_with(tag, "</tr")) {
        *is_in_row = tag[1] != '/';
        return '\n';
    }
    return ascii_starts_with(tag, "</td") || ascii_starts_with(tag, "</th>") ? '\t' : ' ';
}

/* For HTML, a line for each table row, with tabs between its cells. The caller frees the result. */
static char *without_tags(const char *page)
{
    if (!strcasestr(page, "</tr>"))
        return copy_string(page);
    struct text text = {0};
    bool is_in_row = false;
    for (const char *at = page; *at;) {
        if (*at == '<') {
            text_append_char(&text, tag_meaning(at, &is_in_row));
            at += strcspn(at, ">");
            at += *at != '\0';
        } else if (ascii_starts_with(at, "&nbsp;")) {
            at += strlen("&nbsp;");
        } else {
            text_append_char(&text, is_in_row && (*at == '\n' || *at == '\t') ? ' ' : *at);
            at++;
        }
    }
    return text_release(&text);
}

/* The character between the cells of `line`, or ' ' for runs of blanks. */
static char line_separator(const char *line)
{
    /* What stands before or after all cells separates none. */
    static const char edges[] = " \t,;";
    const char *start = line + strspn(line, edges), *end = start + strlen(start);
    while (end > start && strchr(edges, end[-1]))
        end--;
    for (const char *separator = "|\t;,"; *separator; separator++)
        if (memchr(start, *separator, (size_t)(end - start)))
            return *separator;
    return ' ';
}

static struct slice unquoted(const char *text, size_t length)
{
    struct slice cell = slice_trim((struct slice){text, length});
    if (cell.length >= 2 && cell.text[0] == '"' && cell.text[cell.length - 1] == '"')
        return slice_trim((struct slice){cell.text + 1, cell.length - 2});
    return cell;
}

/* Stores at most CELL_LIMIT cells, without quotes and blanks around them, and returns how many the line has. */
static size_t line_split(const char *line, char separator, struct slice cells[CELL_LIMIT])
{
    const char own[] = {separator, '\0'};
    const char *separators = separator == ' ' ? " \t,;\"" : own;
    line += strspn(line, " ");
    line += separator == '|' && *line == '|';
    size_t count = 0;
    for (bool is_last = false; !is_last; line += !is_last) {
        const char *closing = separator != ' ' && *line == '"' ? strchr(line + 1, '"') : NULL;
        size_t length = closing ? (size_t)(closing - line) + strcspn(closing, separators) : strcspn(line, separators);
        struct slice cell = unquoted(line, length);
        line += length;
        is_last = *line == '\0';
        if (cell.length == 0 && (separator == ' ' || (separator == '|' && is_last)))
            continue;
        if (count < CELL_LIMIT)
            cells[count] = cell;
        count++;
    }
    return count;
}

/* Of the current line. Returns false. */
__attribute__((format(printf, 2, 3))) static bool refuse_row(const struct saved_page *page, const char *format, ...)
{
    SCOPED(text) cause = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&cause, format, arguments);
    va_end(arguments);
    problems_add(page->problems, PROBLEM_MISTAKE, NULL, "%s:%zu: %s", page->name, page->line, text_string(&cause));
    return false;
}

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
        !slice_parse_number((struct slice){name.text + prefix, name.length - prefix}, DECIMAL_POINT, &number) &&
        number.kind == CELL_COUNT && number.count >= 1 && number.count <= MUMMI_EVENT_COUNT)
        return MUMMI_EVENT_COUNT + (int)number.count - 1;
    return OTHER_COLUMN;
}

static bool parse_missing(struct saved_page *page, const char *list)
{
    SCOPED(string_list) names = {0};
    string_list_split(&names, list, ", \t\n");
    for (size_t i = 0; i < names.count; i++) {
        int column = column_named(slice_of(names.items[i]));
        if (column == OTHER_COLUMN) {
            problems_add(page->problems, PROBLEM_MISTAKE, NULL,
                         "--missing: MuMMI has no column %s; name columns of the page's header, such as papi_l3_tcm",
                         names.items[i]);
            return false;
        }
        page->missing[column] = true;
    }
    return true;
}

static bool parse_header(const char *line, struct page_header *result)
{
    if (!strcasestr(line, "tot_cyc"))
        return false;
    struct slice cells[CELL_LIMIT];
    struct page_header header = {.separator = line_separator(line)};
    size_t count = line_split(line, header.separator, cells);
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
    size_t right = 0;
    for (size_t i = column_count - 1; i > 0 && columns[i] >= FIGURES && columns[i] != OTHER_COLUMN; i--)
        right++;
    if (count < LEFT + right || count - LEFT - right > MUMMI_EVENT_COUNT)
        return refuse_row(page, "the row has %zu values for %zu columns; copy the whole row", count, column_count);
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
    size_t column_count = 0;
    for (size_t i = 0; i < page->header.count; i++)
        if (!page->missing[page->header.columns[i]])
            columns[column_count++] = page->header.columns[i];
    if (column_count == count) {
        place(row, columns, values, count);
        return true;
    }
    if (count > page->header.count)
        return refuse_row(page, "the row has %zu values, but the header above it only %zu columns; copy both again",
                          count, page->header.count);
    if (page->is_told)
        return refuse_row(page,
                          "the row has %zu values for %zu columns, and --missing names %zu of them; it must name %zu",
                          count, page->header.count, page->header.count - column_count, page->header.count - count);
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
    return has_plausible_ends(row, page->header.has_rates) ||
           refuse_row(page, "the row is cut short or lacks more than events, such as a power; copy the whole row, or "
                            "name all that it lacks with --missing LIST");
}

/* A line of mostly numbers is a row, so that damaged cells are reported and do not hide their row. */
static bool is_row(const struct slice *cells, size_t count, enum decimal_marks marks)
{
    size_t numbers = 0, words = 0;
    struct cell number;
    for (size_t i = 0; i < count; i++) {
        if (!slice_parse_number(cells[i], marks, &number))
            numbers += number.kind != CELL_EMPTY;
        else if (ascii_is_digit(cells[i].text[0]))
            numbers++;
        else
            words++;
    }
    return numbers > words && count > 2;
}

static bool read_row(struct saved_page *page, const char *line)
{
    const struct page_header *header = &page->header;
    struct slice all_cells[CELL_LIMIT];
    size_t count = line_split(line, header->separator, all_cells);
    count = count < CELL_LIMIT ? count : CELL_LIMIT;
    enum decimal_marks marks = header->separator == ',' ? DECIMAL_POINT : DECIMAL_POINT_FIRST;
    const struct slice *cells = all_cells + header->first_cell;
    if (count <= header->first_cell || !is_row(cells, count - header->first_cell, marks))
        return true;
    count -= header->first_cell;

    struct cell values[CELL_LIMIT];
    for (size_t i = 0; i < count; i++) {
        const char *fault = slice_parse_number(cells[i], marks, &values[i]);
        /* A user's remark in a column of its own is not kept, but must hold its place. */
        if (fault && count == header->count && header->columns[i] == OTHER_COLUMN)
            values[i] = count_cell(0);
        else if (fault || (values[i].kind == CELL_REAL && !(values[i].real >= 0 && isfinite(values[i].real))))
            return refuse_row(page, "value %zu, '%.*s', %s; copy the row again", i + 1,
                              (int)(cells[i].length < SHOWN_CELL_LIMIT ? cells[i].length : SHOWN_CELL_LIMIT),
                              cells[i].text, fault ? fault : "is negative or too large");
    }
    struct page_rows *rows = header->has_rates ? &page->rate_rows : &page->count_rows;
    if (rows->count == RUN_LIMIT)
        return refuse_row(page, "more than %d runs; split the file", RUN_LIMIT);
    struct page_row *row = APPEND(rows->items, rows->count);
    row->line = page->line;
    return place_row(page, row, values, count);
}

static bool read_lines(struct saved_page *page, const char *text)
{
    OWNED char *lines = without_tags(text);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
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

bool mummi_read_page(struct mummi_runs *runs, const char *path, const char *missing, struct problems *problems)
{
    struct saved_page page = {.name = path, .problems = problems, .is_told = missing != NULL};
    OWNED char *text = text_file_read(path, PAGE_BYTE_LIMIT, problems);
    bool is_read =
        text && (!missing || parse_missing(&page, missing)) && read_lines(&page, text) && pair_rows(runs, &page);
    free(page.count_rows.items);
    free(page.rate_rows.items);
    return is_read;
}

bool mummi_is_page(const char *path)
{
    SCOPED(text) bytes = {0};
    if (!read_file(path, PAGE_BYTE_LIMIT, &bytes))
        return false;
    OWNED char *text = text_file_clean(text_string(&bytes), bytes.length, path, NULL);
    /* One with a byte that is not UTF-8 is a page all the same, and is refused for that byte. */
    OWNED char *lines = without_tags(text ? text : text_string(&bytes));
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        if (parse_header(line, &(struct page_header){0}))
            return true;
    return false;
}
