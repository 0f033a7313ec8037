/* A growing string. Start from {0}. Numbers come out the same in every locale. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct text {
    char *bytes; /* Not terminated; see text_string. */
    size_t length;
    size_t capacity;
};

enum { DECIMAL_DIGITS_MAX = 20 };

void text_grow(struct text *text, size_t extra);

/* Makes room for `extra` more bytes and returns where they go. The caller then adds to `length`. */
static inline char *text_reserve(struct text *text, size_t extra)
{
    if (!text->bytes || text->capacity - text->length <= extra)
        text_grow(text, extra);
    return text->bytes + text->length;
}

static inline void text_append_bytes(struct text *text, const char *bytes, size_t length)
{
    char *end = text_reserve(text, length);
    if (length > 0)
        memcpy(end, bytes, length);
    text->length += length;
}

static inline void text_append(struct text *text, const char *string)
{
    text_append_bytes(text, string, strlen(string));
}

static inline void text_append_char(struct text *text, char character)
{
    *text_reserve(text, 1) = character;
    text->length++;
}

/* Writes at most DECIMAL_DIGITS_MAX bytes, unterminated, and returns their end. */
char *format_decimal(char *out, uint64_t number);

static inline void text_append_decimal(struct text *text, uint64_t number)
{
    char *end = format_decimal(text_reserve(text, DECIMAL_DIGITS_MAX), number);
    text->length = (size_t)(end - text->bytes);
}

/* "0x" and lower-case digits, without padding. */
void text_append_hex(struct text *text, uint64_t number);

/* The shortest form that reads back as the same double, as Python prints it: 131072.0, 0.1, 1e+20. */
void text_append_real(struct text *text, double number);

/* Appends `string` with control characters and invalid UTF-8 as \xNN, so that it cannot steer a terminal. */
void text_append_printable(struct text *text, const char *string);

void text_format(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_format_list(struct text *text, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));

/* Formats, and makes the result printable. The caller frees it. */
char *format_printable(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* The text so far, terminated. Valid until the next change. */
const char *text_string(struct text *text);

/* Hands the terminated string to the caller, who frees it, and leaves `text` empty. */
char *text_release(struct text *text);

void text_destroy(struct text *text);

/* Reads a whole string of decimal digits. False for anything else, and for a number beyond 64 bits. */
bool parse_decimal(const char *string, uint64_t *number);

/* The bytes in the UTF-8 character at the start of `string`, or 0 if it is not valid. */
size_t utf8_length(const char *string);

/* "" for 1 and "s" otherwise. */
const char *plural(uint64_t count);

/* Whether they are equal, or both NULL. */
bool same_string(const char *left, const char *right);

/* How many letters must be added, dropped, changed or swapped with a neighbour to turn one name into the other, case
 * aside. Names of more than 128 bytes are SIZE_MAX apart. */
size_t spelling_distance(const char *left, const char *right);

/* Appends `string` so that it passes through shells and launchers: all but letters, digits and `plain` become %XX. */
void percent_encode(struct text *out, const char *string, const char *plain);

/* Undoes that, in place. A % without two hexadecimal digits after it stays, and makes the result false. */
bool percent_decode(char *string);
