/* The text of one cell of a table, and the number in it. */
#pragma once

#include "record/cell.h"

#include <endian.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Not terminated. */
struct slice {
    const char *text;
    size_t length;
};

#define NO_BREAK_SPACE "\xc2\xa0"

struct slice slice_of(const char *string);
struct slice slice_trim(struct slice slice);
/* Users' text, without the apostrophe that guarded it from spreadsheets. */
struct slice slice_unguarded(struct slice slice);
/* A terminated copy, which the caller frees. */
char *slice_copy(struct slice slice);

static inline bool slice_equals(struct slice slice, const char *string)
{
    return slice.length == strlen(string) && memcmp(slice.text, string, slice.length) == 0;
}

/* Whatever the letter case and the blanks around it. */
bool slice_is(struct slice slice, const char *name);
bool slice_is_digits(struct slice slice);

/* What may stand before a fraction. 1,234 and 1.234 may also be thousands, and are refused where their mark is in
 * doubt. */
enum decimal_marks {
    DECIMAL_POINT,
    DECIMAL_POINT_FIRST, /* or a comma, which is in doubt */
    DECIMAL_COMMA_FIRST, /* or a point, which is in doubt */
    DECIMAL_IN_DOUBT,
};

/* The mark of a number such as 0,5 or 12.25, which cannot be one that sets off thousands; else 0. */
char slice_decimal_mark(struct slice slice);

/* Whole numbers up to 2^64 - 1, decimal or 0x..., give an exact CELL_COUNT, and so do those written with a zero
 * fraction that a double would round. Other numbers give CELL_REAL; nothing, None, NaN, N/A and inf give CELL_EMPTY.
 * Returns NULL, or else why the text is no number, worded to follow it. */
const char *slice_parse_number(struct slice slice, enum decimal_marks marks, struct cell *number);

/* The same, for the inner loops: most cells are plain digits. */
static inline const char *slice_number(struct slice slice, enum decimal_marks marks, struct cell *number)
{
    enum { DIGITS_THAT_ALWAYS_FIT = 19 };
    if (slice.length == 0) {
        *number = (struct cell){.kind = CELL_EMPTY};
        return NULL;
    }
    uint64_t value = 0;
    size_t at = 0;
    for (unsigned digit; at < slice.length && (digit = (unsigned char)slice.text[at] - '0') < 10; at++)
        value = value * 10 + digit;
    if (at < slice.length || at > DIGITS_THAT_ALWAYS_FIT)
        return slice_parse_number(slice, marks, number);
    *number = (struct cell){.kind = CELL_COUNT, .count = value};
    return NULL;
}

/* The whole number in a cell, or `otherwise` if it holds none. */
static inline uint64_t slice_count(struct slice slice, uint64_t otherwise)
{
    struct cell number;
    if (slice_number(slice, DECIMAL_POINT, &number))
        return otherwise;
    number = number.kind == CELL_REAL ? exact_cell(number.real) : number;
    return number.kind == CELL_COUNT ? number.count : otherwise;
}

enum { SLICE_WORD = sizeof(uint64_t) };

/* The same again, for a cell from whose start SLICE_WORD bytes can be read, as from any of a table's. Up to that many
 * digits are converted at once, without the branch on their number that a processor cannot predict. */
static inline const char *padded_slice_number(struct slice slice, enum decimal_marks marks, struct cell *number)
{
    if (slice.length == 0 || slice.length > SLICE_WORD)
        return slice_number(slice, marks, number);
    const uint64_t each_byte = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, slice.text, sizeof word);
    uint64_t digits = (le64toh(word) ^ each_byte * '0') << CHAR_BIT * (SLICE_WORD - slice.length);
    if ((digits | (digits + each_byte * (0x80 - 10))) & each_byte * 0x80)
        return slice_parse_number(slice, marks, number);
    uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffff;
    *number = (struct cell){.kind = CELL_COUNT, .count = (uint32_t)(fours * 10000 + (fours >> 32))};
    return NULL;
}
