#include "common/text.h"

#include <endian.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/ascii.h"
#include "common/memory.h"

void text_grow(struct text *text, size_t extra)
{
    size_t capacity = text->capacity ? 2 * text->capacity : 64;
    text->capacity = MAX(capacity, text->length + extra + 1);
    text->bytes = reallocate(text->bytes, text->capacity, 1);
}

enum { EIGHT_DIGITS = 100000000 };

/* One digit in each byte, the first in the lowest. Each step divides all lanes at once, by a multiplication. */
static inline uint64_t split_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007fU;
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000fU;
    return tens | (pairs - 10 * tens) << 8;
}

static inline char *put_digits(char *out, uint64_t digits, unsigned skipped)
{
    uint64_t characters = htole64(digits >> 8 * skipped | 0x3030303030303030U);
    memcpy(out, &characters, sizeof characters);
    return out + sizeof characters - skipped;
}

char *format_decimal(char *out, uint64_t number)
{
    if (number < 10) {
        *out = (char)('0' + number);
        return out + 1;
    }
    if (number >= EIGHT_DIGITS)
        return put_digits(format_decimal(out, number / EIGHT_DIGITS), split_digits(number % EIGHT_DIGITS), 0);
    uint64_t digits = split_digits((uint32_t)number);
    return put_digits(out, digits, (unsigned)__builtin_ctzll(digits) / 8);
}

void text_append_hex(struct text *text, uint64_t number)
{
    size_t length = strlen("0x") + (size_t)(67 - __builtin_clzll(number | 1)) / 4;
    char *out = text_reserve(text, length), *last = out + length;
    text->length += length;
    out[0] = '0';
    out[1] = 'x';
    do
        *--last = "0123456789abcdef"[number & 15];
    while (number >>= 4);
}

static locale_t c_locale;

static void create_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

/* The program that we are loaded into may have chosen a decimal comma. */
static locale_t enter_c_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_c_locale);
    return uselocale(c_locale);
}

void text_append_real(struct text *text, double number)
{
    if (number >= 0 && number < 1e16 && number == (double)(uint64_t)number) {
        text_append_decimal(text, (uint64_t)number);
        text_append(text, ".0");
        return;
    }
    char digits[32];
    locale_t previous = enter_c_locale();
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    uselocale(previous);
    text_append(text, digits);
    if (!strpbrk(digits, ".ein"))
        text_append(text, ".0");
}

size_t utf8_length(const char *string)
{
    const unsigned char *bytes = (const unsigned char *)string;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < least[length] || point > 0x10ffff || surrogate ? 0 : length;
}

void text_append_printable(struct text *text, const char *string)
{
    while (*string) {
        unsigned char first = (unsigned char)*string;
        size_t length = utf8_length(string);
        bool control = first < ' ' || first == 0x7f || (first == 0xc2 && (unsigned char)string[1] < 0xa0);
        if (length == 0 || control) {
            text_format(text, "\\x%02x", first);
            length = 1;
        } else {
            text_append_bytes(text, string, length);
        }
        string += length;
    }
}

void text_format_list(struct text *text, const char *format, va_list arguments)
{
    locale_t previous = enter_c_locale();
    va_list again;
    va_copy(again, arguments);
    char *end = text_reserve(text, 0);
    size_t room = text->capacity - text->length;
    int length = vsnprintf(end, room, format, arguments);
    if (length > 0 && (size_t)length >= room)
        vsnprintf(text_reserve(text, (size_t)length), (size_t)length + 1, format, again);
    if (length > 0)
        text->length += (size_t)length;
    va_end(again);
    uselocale(previous);
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_format_list(text, format, arguments);
    va_end(arguments);
}

char *format_printable(const char *format, va_list arguments)
{
    SCOPED(text) raw = {0};
    struct text printable = {0};
    text_format_list(&raw, format, arguments);
    text_append_printable(&printable, text_string(&raw));
    return text_release(&printable);
}

const char *text_string(struct text *text)
{
    *text_reserve(text, 0) = '\0';
    return text->bytes;
}

char *text_release(struct text *text)
{
    text_string(text);
    char *string = text->bytes;
    *text = (struct text){0};
    return string;
}

void text_destroy(struct text *text)
{
    free(text->bytes);
    *text = (struct text){0};
}

bool parse_decimal(const char *string, uint64_t *number)
{
    uint64_t value = 0;
    if (!string || !ascii_read_number(&string, UINT64_MAX, &value) || *string)
        return false;
    *number = value;
    return true;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

bool same_string(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

static bool same_letter(char left, char right)
{
    return ascii_upper(left) == ascii_upper(right);
}

size_t spelling_distance(const char *left, const char *right)
{
    enum { NAME_LIMIT = 128 };
    size_t height = strnlen(left, NAME_LIMIT + 1);
    size_t width = strnlen(right, NAME_LIMIT + 1);
    if (height > NAME_LIMIT || width > NAME_LIMIT)
        return SIZE_MAX;
    size_t rows[3][NAME_LIMIT + 1] = {{0}};
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            size_t changed = above[j - 1] + !same_letter(left[i - 1], right[j - 1]);
            row[j] = MIN(changed, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(left[i - 1], right[j - 2]) && same_letter(left[i - 2], right[j - 1]))
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

void percent_encode(struct text *out, const char *string, const char *plain)
{
    for (; *string; string++) {
        if (ascii_is_letter(*string) || ascii_is_digit(*string) || strchr(plain, *string))
            text_append_char(out, *string);
        else
            text_format(out, "%%%02X", (unsigned char)*string);
    }
}

bool percent_decode(char *string)
{
    enum { HEXADECIMAL = 16 };
    bool is_well_formed = true;
    char *out = string;
    for (; *string; string++) {
        if (string[0] == '%' && ascii_is_hex_digit(string[1]) && ascii_is_hex_digit(string[2])) {
            *out++ = (char)strtoul((char[]){string[1], string[2], '\0'}, NULL, HEXADECIMAL);
            string += 2;
        } else {
            is_well_formed &= *string != '%';
            *out++ = *string;
        }
    }
    *out = '\0';
    return is_well_formed;
}
