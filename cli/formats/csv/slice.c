#include "cli/formats/csv/slice.h"

#include "common/memory.h"
#include "writers/csv.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

enum { NUMBER_LENGTH_LIMIT = 400, DIGITS_IN_A_THOUSAND = 3 };
#define LARGEST_EXACT_DOUBLE (UINT64_C(1) << 53)

static const char not_a_number[] = "is not a number";
static const char too_large[] = "is too large: a count has at most 64 bits";
static const char grouped[] = "seems to have a thousands separator or a decimal comma; save the file with plain "
                              "numbers such as 1234.5";

struct slice slice_of(const char *string)
{
    return (struct slice){string, strlen(string)};
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

struct slice slice_trim(struct slice slice)
{
    for (;;) {
        if (slice.length > 0 && is_blank(slice.text[slice.length - 1]))
            slice.length--;
        else if (slice.length > 0 && is_blank(slice.text[0]))
            slice = (struct slice){slice.text + 1, slice.length - 1};
        else if (slice.length >= 2 && memcmp(slice.text + slice.length - 2, NO_BREAK_SPACE, 2) == 0)
            slice.length -= 2;
        else if (slice.length >= 2 && memcmp(slice.text, NO_BREAK_SPACE, 2) == 0)
            slice = (struct slice){slice.text + 2, slice.length - 2};
        else
            return slice;
    }
}

struct slice slice_unguarded(struct slice slice)
{
    return csv_guard_length(slice.text, slice.length) > 0 ? (struct slice){slice.text + 1, slice.length - 1} : slice;
}

char *slice_copy(struct slice slice)
{
    return copy_bytes(slice.text, slice.length);
}

bool slice_is(struct slice slice, const char *name)
{
    slice = slice_trim(slice);
    return slice.length == strlen(name) && (slice.length == 0 || strncasecmp(slice.text, name, slice.length) == 0);
}

static size_t count_digits(struct slice slice)
{
    size_t digits = 0;
    while (digits < slice.length && slice.text[digits] >= '0' && slice.text[digits] <= '9')
        digits++;
    return digits;
}

bool slice_is_digits(struct slice slice)
{
    return slice.length > 0 && count_digits(slice) == slice.length;
}

static bool means_nothing(struct slice slice)
{
    static const char *const spellings[] = {"", "None", "NaN", "-NaN", "NA", "N/A", "#N/A", "null", "-",
                                            /* what others write for a division by zero */
                                            "inf", "+inf", "-inf", "Infinity", "-Infinity", "#DIV/0!"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (slice_is(slice, spellings[i]))
            return true;
    return false;
}

/* Digits with or without a fraction of zeros, which is how most tools write derived counts. */
static bool parse_whole(struct slice slice, struct cell *number, const char **fault)
{
    size_t digits = count_digits(slice);
    if (digits == 0 || (digits < slice.length && slice.text[digits] != '.'))
        return false;
    for (size_t at = digits + 1; at < slice.length; at++)
        if (slice.text[at] != '0')
            return false;
    uint64_t value = 0;
    for (size_t at = 0; at < digits; at++) {
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, slice.text[at] - '0', &value)) {
            *fault = too_large;
            return digits == slice.length;
        }
    }
    *fault = NULL;
    if (digits == slice.length || value > LARGEST_EXACT_DOUBLE)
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

/* The point or comma of a number that has only digits around it; else 0. */
static char find_mark(struct slice slice, bool *may_group)
{
    size_t sign = slice.length > 0 && (slice.text[0] == '-' || slice.text[0] == '+');
    struct slice rest = {slice.text + sign, slice.length - sign};
    size_t before = count_digits(rest);
    if (before == 0 || before == rest.length || (rest.text[before] != '.' && rest.text[before] != ','))
        return 0;
    struct slice after = {rest.text + before + 1, rest.length - before - 1};
    *may_group = after.length == DIGITS_IN_A_THOUSAND && before <= DIGITS_IN_A_THOUSAND && rest.text[0] != '0';
    return (char)(slice_is_digits(after) ? rest.text[before] : 0);
}

char slice_decimal_mark(struct slice slice)
{
    bool may_group = false;
    char mark = find_mark(slice_trim(slice), &may_group);
    return (char)(may_group ? 0 : mark);
}

static bool is_in_doubt(struct slice slice, enum decimal_marks marks)
{
    bool may_group = false;
    char mark = find_mark(slice, &may_group);
    return mark && may_group && marks != (mark == ',' ? DECIMAL_COMMA_FIRST : DECIMAL_POINT_FIRST);
}

static const char *parse_real(char *text, bool decimal_commas, struct cell *number)
{
    if (text[strspn(text, "0123456789+-eE.,' ")] != '\0' || !strpbrk(text, "0123456789"))
        return not_a_number;
    char *comma = strchr(text, ',');
    if (comma && decimal_commas)
        *comma = '.';
    const char *fault = NULL;
    if (parse_whole(slice_of(text), number, &fault))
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

const char *slice_parse_number(struct slice slice, enum decimal_marks marks, struct cell *number)
{
    const char *fault = NULL;
    *number = (struct cell){.kind = CELL_EMPTY};
    slice = slice_trim(slice);
    if (marks != DECIMAL_POINT && is_in_doubt(slice, marks))
        return grouped;
    if (parse_whole(slice, number, &fault))
        return fault;
    if (count_digits(slice) == 0 && means_nothing(slice))
        return NULL;
    if (slice.length >= NUMBER_LENGTH_LIMIT || memchr(slice.text, '\0', slice.length))
        return slice_is_digits(slice) ? too_large : not_a_number;

    char text[NUMBER_LENGTH_LIMIT];
    memcpy(text, slice.text, slice.length);
    text[slice.length] = '\0';
    if (strncasecmp(text, "0x", 2) == 0)
        return parse_hexadecimal(text, number);
    return parse_real(text, marks != DECIMAL_POINT, number);
}
