/* A list that owns its strings. Start from {0}. Once anything is in it, `items` ends with NULL, like argv. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/text.h"

struct string_list {
    char **items;
    size_t count;
};

/* Appends a copy, and returns it. NULL gives NULL, and adds nothing. */
char *string_list_add(struct string_list *list, const char *string);

/* Appends `string` itself, which the list will free, and returns it. */
char *string_list_take(struct string_list *list, char *string);

/* Appends a copy unless the list has that string, and says whether it did. Linear: use a string_map for many. */
bool string_list_add_once(struct string_list *list, const char *string);

/* The position of `string`, or -1. */
ptrdiff_t string_list_find(const struct string_list *list, const char *string);

/* Appends the words that runs of `separators` leave of `string`. */
void string_list_split(struct string_list *list, const char *string, const char *separators);

/* The caller frees the result. */
char *string_list_join(const struct string_list *list, const char *separator);

void string_list_destroy(struct string_list *list);

/* The words of `string` on one line, with single blanks between them. The caller frees the result. */
char *with_single_blanks(const char *string);

/* Names for a message, as "a, b, c and 7 more". Start from {.limit = how many to name}. */
struct short_list {
    size_t limit;
    size_t count;
    struct text text;
};

void short_list_add(struct short_list *list, const char *name);

/* Ends the list, of which `count` stays. The caller frees the result, which is "" for no names. */
char *short_list_release(struct short_list *list);
