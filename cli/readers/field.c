#include "cli/readers/field.h"

#include "common/memory.h"
#include "writers/csv.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { NUMBER_LENGTH_LIMIT = 400, DIGITS_IN_A_THOUSAND = 3 };
#define LARGEST_EXACT_DOUBLE (UINT64_C(1) << 53)

static const char not_a_number[] = "is not a number";
static const char too_large[] = "is too large: a count has at most 64 bits";
static const char grouped[] = "seems to have a thousands separator or a decimal comma; save the file with plain "
                              "numbers such as 1234.5";

struct field field_of(const char *string)
{
    return (struct field){string, strlen(string)};
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

struct field field_trim(struct field field)
{
    static const char no_break_space[] = "\xc2\xa0";
    for (;;) {
        if (field.length > 0 && is_blank(field.text[field.length - 1]))
            field.length--;
        else if (field.length > 0 && is_blank(field.text[0]))
            field = (struct field){field.text + 1, field.length - 1};
        else if (field.length >= 2 && memcmp(field.text + field.length - 2, no_break_space, 2) == 0)
            field.length -= 2;
        else if (field.length >= 2 && memcmp(field.text, no_break_space, 2) == 0)
            field = (struct field){field.text + 2, field.length - 2};
        else
            return field;
    }
}

struct field field_unguarded(struct field field)
{
    return csv_guard_length(field.text, field.length) > 0 ? (struct field){field.text + 1, field.length - 1} : field;
}

char *field_copy(struct field field)
{
    return copy_bytes(field.text, field.length);
}

bool field_is(struct field field, const char *name)
{
    field = field_trim(field);
    return field.length == strlen(name) && (field.length == 0 || strncasecmp(field.text, name, field.length) == 0);
}

static size_t count_digits(struct field field)
{
    size_t digits = 0;
    while (digits < field.length && field.text[digits] >= '0' && field.text[digits] <= '9')
        digits++;
    return digits;
}

bool field_is_digits(struct field field)
{
    return field.length > 0 && count_digits(field) == field.length;
}

static bool means_nothing(struct field field)
{
    static const char *const spellings[] = {"", "None", "NaN", "-NaN", "NA", "N/A", "#N/A", "null", "-",
                                            /* what others write for a division by zero */
                                            "inf", "+inf", "-inf", "Infinity", "-Infinity", "#DIV/0!"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (field_is(field, spellings[i]))
            return true;
    return false;
}

/* Digits with or without a fraction of zeros, which is how most tools write derived counts. */
static bool parse_whole(struct field field, struct cell *number, const char **fault)
{
    size_t digits = count_digits(field);
    if (digits == 0 || (digits < field.length && field.text[digits] != '.'))
        return false;
    for (size_t at = digits + 1; at < field.length; at++)
        if (field.text[at] != '0')
            return false;
    uint64_t value = 0;
    for (size_t at = 0; at < digits; at++) {
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, field.text[at] - '0', &value)) {
            *fault = too_large;
            return digits == field.length;
        }
    }
    *fault = NULL;
    if (digits == field.length || value > LARGEST_EXACT_DOUBLE)
        *number = (struct cell){.kind = CELL_COUNT, .count = value};
    else
        *number = (struct cell){.kind = CELL_REAL, .real = (double)value};
    return true;
}

static const char *parse_hexadecimal(const char *text, struct cell *number)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 16);
    if (*end != '\0')
        return not_a_number;
    *number = (struct cell){.kind = CELL_COUNT, .count = value};
    return errno == ERANGE ? too_large : NULL;
}

/* 1,234 may be a thousand or little more than one. */
static bool could_be_grouped(const char *text, const char *comma)
{
    return strlen(comma + 1) == DIGITS_IN_A_THOUSAND && comma - text <= DIGITS_IN_A_THOUSAND && text[0] != '0';
}

static const char *parse_real(char *text, bool decimal_commas, struct cell *number)
{
    if (text[strspn(text, "0123456789+-eE.,' ")] != '\0' || !strpbrk(text, "0123456789"))
        return not_a_number;
    char *comma = strchr(text, ',');
    if (comma && decimal_commas && !could_be_grouped(text, comma))
        *comma = '.';
    const char *fault = NULL;
    if (parse_whole(field_of(text), number, &fault))
        return fault;
    char *end;
    double value = strtod(text, &end);
    if (*end != '\0')
        return strchr(".,' ", *end) && isdigit((unsigned char)end[1]) ? grouped : not_a_number;
    if (!isfinite(value))
        return "is too large";
    *number = (struct cell){.kind = CELL_REAL, .real = value};
    return NULL;
}

const char *field_parse_number(struct field field, bool decimal_commas, struct cell *number)
{
    const char *fault = NULL;
    *number = (struct cell){.kind = CELL_EMPTY};
    field = field_trim(field);
    if (parse_whole(field, number, &fault))
        return fault;
    if (count_digits(field) == 0 && means_nothing(field))
        return NULL;
    if (field.length >= NUMBER_LENGTH_LIMIT || memchr(field.text, '\0', field.length))
        return field_is_digits(field) ? too_large : not_a_number;

    char text[NUMBER_LENGTH_LIMIT];
    memcpy(text, field.text, field.length);
    text[field.length] = '\0';
    if (strncasecmp(text, "0x", 2) == 0)
        return parse_hexadecimal(text, number);
    return parse_real(text, decimal_commas, number);
}
