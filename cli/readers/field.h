/* The text of one cell of a table, and the number in it. */
#pragma once

#include "common/cell.h"

#include <endian.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Not terminated. */
struct field {
    const char *text;
    size_t length;
};

struct field field_of(const char *string);
struct field field_trim(struct field field);
/* Users' text, without the apostrophe that guarded it from spreadsheets. */
struct field field_unguarded(struct field field);
/* A terminated copy, which the caller frees. */
char *field_copy(struct field field);

/* Whatever the letter case and the blanks around it. */
bool field_is(struct field field, const char *name);
bool field_is_digits(struct field field);

/* Whole numbers up to 2^64 - 1, decimal or 0x..., give an exact CELL_COUNT, and so do those written with a zero
 * fraction that a double would round. Other numbers give CELL_REAL; nothing, None, NaN, N/A and inf give CELL_EMPTY.
 * Returns NULL, or else why the text is no number, worded to follow it. */
const char *field_parse_number(struct field field, bool decimal_commas, struct cell *number);

/* The same, for the inner loops: most cells are plain digits. */
static inline const char *field_number(struct field field, bool decimal_commas, struct cell *number)
{
    enum { DIGITS_THAT_ALWAYS_FIT = 19 };
    if (field.length == 0) {
        *number = (struct cell){.kind = CELL_EMPTY};
        return NULL;
    }
    uint64_t value = 0;
    size_t at = 0;
    for (unsigned digit; at < field.length && (digit = (unsigned char)field.text[at] - '0') < 10; at++)
        value = value * 10 + digit;
    if (at < field.length || at > DIGITS_THAT_ALWAYS_FIT)
        return field_parse_number(field, decimal_commas, number);
    *number = (struct cell){.kind = CELL_COUNT, .count = value};
    return NULL;
}

enum { FIELD_WORD = sizeof(uint64_t) };

/* The same again, for a cell from whose start FIELD_WORD bytes can be read, as from any of a table's. Up to that many
 * digits are converted at once, without the branch on their number that a processor cannot predict. */
static inline const char *padded_field_number(struct field field, bool decimal_commas, struct cell *number)
{
    if (field.length == 0 || field.length > FIELD_WORD)
        return field_number(field, decimal_commas, number);
    const uint64_t each_byte = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, field.text, sizeof word);
    uint64_t digits = (le64toh(word) ^ each_byte * '0') << CHAR_BIT * (FIELD_WORD - field.length);
    if ((digits | (digits + each_byte * (0x80 - 10))) & each_byte * 0x80)
        return field_parse_number(field, decimal_commas, number);
    uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & 0x0000ffff0000ffff;
    *number = (struct cell){.kind = CELL_COUNT, .count = (uint32_t)(fours * 10000 + (fours >> 32))};
    return NULL;
}
