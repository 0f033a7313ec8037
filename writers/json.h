/* Writes JSON as it goes, for the library, which cannot link Jansson, and for output too large to hold.
 *
 *     struct json_writer json = {.out = &text, .indented_levels = 2};
 *     json_put_object(&json, NULL);
 *     json_put_count(&json, "rows", 3);
 *     json_put_end(&json);
 *
 * `key` is the member's name inside an object, and NULL elsewhere. `out` may be emptied between calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/string_list.h"
#include "common/text.h"

struct json_writer {
    struct text *out;
    unsigned indented_levels; /* Deeper levels stay on one line. */
    unsigned depth;           /* At most 63. */
    uint64_t in_object;       /* A bit for each level. */
    uint64_t has_members;
};

void json_put_object(struct json_writer *json, const char *key);
void json_put_array(struct json_writer *json, const char *key);

/* Closes the innermost object or array, and ends the line after the outermost. */
void json_put_end(struct json_writer *json);

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. The result is safe inside an HTML script element. */
void json_put_string(struct json_writer *json, const char *key, const char *string);
void json_put_strings(struct json_writer *json, const char *key, const struct string_list *strings);
void json_put_count(struct json_writer *json, const char *key, uint64_t number);
void json_put_signed(struct json_writer *json, const char *key, int number);

/* A negative number gives null. */
void json_put_optional(struct json_writer *json, const char *key, int64_t number);

/* A number that is not finite gives null. */
void json_put_real(struct json_writer *json, const char *key, double number);
void json_put_bool(struct json_writer *json, const char *key, bool value);
