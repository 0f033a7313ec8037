#include "cli/formats/csv/split.h"

#include "common/memory.h"

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK = SPLIT_PADDING, LANE = 16 };

/* A bit for each byte of a block. */
struct marks {
    uint64_t separators;
    uint64_t stops; /* quotes and line ends */
};

typedef signed char lane __attribute__((vector_size(LANE)));

static inline uint64_t lane_bits(lane matches)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)matches);
#else
    /* The product gathers the lowest bit of each byte in the top byte. */
    const uint64_t lowest_bits = 0x0101010101010101, gather = 0x0102040810204080;
    uint64_t halves[2];
    memcpy(halves, &matches, sizeof halves);
    return (halves[0] & lowest_bits) * gather >> 56 | (halves[1] & lowest_bits) * gather >> 56 << 8;
#endif
}

static inline struct marks mark_block(const char *block, signed char separator, signed char line_end)
{
    struct marks marks = {0, 0};
#pragma GCC unroll 4
    for (unsigned at = 0; at < BLOCK; at += LANE) {
        lane bytes;
        memcpy(&bytes, block + at, LANE);
        marks.separators |= lane_bits(bytes == separator) << at;
        marks.stops |= lane_bits((bytes == line_end) | (bytes == '"')) << at;
    }
    return marks;
}

static bool make_room(struct splitter *splitter)
{
    if (splitter->count + BLOCK + 1 > splitter->capacity) {
        splitter->capacity = 2 * splitter->capacity + BLOCK + 1;
        splitter->cells = reallocate(splitter->cells, splitter->capacity, sizeof *splitter->cells);
    }
    return splitter->count <= splitter->cell_limit;
}

/* Adds the cells that end before the next quote or line end, and returns that. `*cell` is where the open cell starts.
 */
static const char *split_plain(struct splitter *splitter, const char **cell, const char *from)
{
    const char *start = *cell;
    for (const char *block = from; make_room(splitter); block += BLOCK) {
        struct marks marks = mark_block(block, splitter->separator, splitter->line_end);
        uint64_t before_first_stop = (marks.stops - 1) & ~marks.stops;
        struct slice *out = splitter->cells + splitter->count;
        for (uint64_t bits = marks.separators & before_first_stop; bits; bits &= bits - 1) {
            const char *separator = block + __builtin_ctzll(bits);
            *out++ = (struct slice){start, separator - start};
            start = separator + 1;
        }
        splitter->count = out - splitter->cells;
        if (marks.stops) {
            *cell = start;
            return block + __builtin_ctzll(marks.stops);
        }
    }
    return NULL;
}

/* Finds the closing quote of a cell, and sets `*after` to the separator or line end behind it. */
static const char *find_closing_quote(const struct splitter *splitter, const char *text, const char *end,
                                      const char **after, bool *has_doubled_quotes)
{
    for (const char *quote = text; (quote = memchr(quote, '"', end - quote)); quote++) {
        if (quote[1] == '"') {
            *has_doubled_quotes = true;
            quote++;
            continue;
        }
        *after = skip_spaces(quote + 1);
        if (**after == '\r' && splitter->line_end != '\r')
            ++*after;
        if (**after == splitter->separator || **after == splitter->line_end)
            return quote;
    }
    return NULL;
}

/* The copy lies at the cell's offset in its row, so the copies of a row cannot overlap. */
static struct slice unescape(struct splitter *splitter, struct slice cell, const char *row, const char *end)
{
    if (splitter->unescaped_capacity < (size_t)(end - row)) {
        splitter->unescaped_capacity = end - row;
        splitter->unescaped = reallocate(splitter->unescaped, splitter->unescaped_capacity + SPLIT_PADDING, 1);
    }
    char *copy = splitter->unescaped + (cell.text - row);
    size_t length = 0;
    for (size_t at = 0; at < cell.length; at++) {
        copy[length++] = cell.text[at];
        at += cell.text[at] == '"' && cell.text[at + 1] == '"';
    }
    return (struct slice){copy, length};
}

/* Adds the cell that opens at `quote`, and returns the separator or line end behind it. */
static const char *split_quoted(struct splitter *splitter, const char *quote, const char *row, const char *end)
{
    const char *after = NULL;
    bool has_doubled_quotes = false;
    const char *closing = find_closing_quote(splitter, quote + 1, end, &after, &has_doubled_quotes);
    const char *limit = closing ? closing : end;
    for (const char *at = quote; (at = memchr(at, splitter->line_end, limit - at)); at++)
        splitter->inner_line_ends++;
    if (!closing)
        return NULL;
    struct slice cell = {quote + 1, closing - quote - 1};
    splitter->cells[splitter->count++] = has_doubled_quotes ? unescape(splitter, cell, row, end) : cell;
    return after;
}

enum split_status split_row(struct splitter *splitter, const char *text, const char *end, const char **next)
{
    splitter->count = 0;
    splitter->inner_line_ends = 0;
    const char *cell = text, *stop = NULL;
    for (const char *from = text;; from = stop + 1) {
        stop = split_plain(splitter, &cell, from);
        if (!stop)
            return SPLIT_TOO_MANY_CELLS;
        if (*stop != '"') {
            bool ends_in_return = stop > cell && stop[-1] == '\r';
            splitter->cells[splitter->count++] = (struct slice){cell, stop - cell - ends_in_return};
            break;
        }
        if (cell < from || skip_spaces(cell) != stop)
            continue;
        stop = split_quoted(splitter, stop, text, end);
        if (!stop)
            return SPLIT_OPEN_QUOTE;
        if (*stop == splitter->line_end)
            break;
        cell = stop + 1;
    }
    if (splitter->count > splitter->cell_limit)
        return SPLIT_TOO_MANY_CELLS;
    *next = stop < end ? stop + 1 : end;
    return stop < end ? SPLIT_WHOLE : SPLIT_NO_LINE_END;
}

static struct slice without_quotes(const char *start, const char *end)
{
    bool is_quoted = end - start >= 2 && *start == '"' && end[-1] == '"';
    return (struct slice){start + is_quoted, end - start - (is_quoted ? 2 : 0)};
}

bool split_around_text(struct splitter *splitter, const char *text, const char *end, size_t column, size_t count,
                       const char **next)
{
    struct slice cells[BLOCK];
    const char *line_end = memchr(text, splitter->line_end, end - text);
    if (!line_end || count > BLOCK)
        return false;
    const char *left = text, *right = line_end - (line_end > text && line_end[-1] == '\r');
    for (size_t i = 0; i < count - 1; i++) {
        bool is_before = i < column;
        const char *separator = (is_before ? memchr : memrchr)(left, splitter->separator, right - left);
        if (!separator)
            return false;
        if (is_before) {
            cells[i] = without_quotes(left, separator);
            left = separator + 1;
        } else {
            cells[count - 1 - (i - column)] = (struct slice){separator + 1, right - separator - 1};
            right = separator;
        }
    }
    cells[column] = without_quotes(left, right);
    if (cells[column].text == left)
        return false;
    memcpy(splitter->cells, cells, count * sizeof *cells);
    splitter->count = count;
    splitter->inner_line_ends = 0;
    *next = line_end + 1;
    return true;
}

void splitter_destroy(struct splitter *splitter)
{
    free(splitter->cells);
    free(splitter->unescaped);
}
