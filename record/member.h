/* How a struct is kept as a JSON object: a table of its members, which the writer and the reader both walk. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NOT_GIVEN = -1 };

/* What a file lacks, or holds in another form, is read as "", 0, NOT_GIVEN, false or empty. */
enum member_type {
    MEMBER_END,
    MEMBER_TEXT,   /* const char *; NULL is null */
    MEMBER_TEXTS,  /* struct string_list */
    MEMBER_WORD,   /* an enum, by its `words` */
    MEMBER_FLAG,   /* bool */
    MEMBER_COUNT,  /* uint64_t */
    MEMBER_NUMBER, /* int64_t; NOT_GIVEN is null */
    MEMBER_FIGURE, /* uint32_t; 0 is null */
    MEMBER_CELL,   /* struct cell; an empty one is left out */
    MEMBER_DEVICE, /* struct device, whose names or figures stand in the object itself */
    MEMBER_OBJECT, /* a bool: whether there is an object with further `members` of the same struct */
    MEMBER_LIST,   /* an array of structs, each an object with those `members` */
    MEMBER_NAMED,  /* an array of structs that start with a name, under which `members[0]` of each stands in the object
                      itself */
};

struct member {
    const char *key;
    enum member_type type;
    size_t offset;
    int64_t limit;                  /* the largest number that is believed, or 0 for any */
    bool is_optional;               /* a text that is left out if it is NULL */
    bool is_presumed;               /* a flag that holds unless the file denies it */
    bool is_figures;                /* of a device, and not its names */
    const char *const *words;       /* ends with NULL */
    const struct member *members;   /* ends with {0} */
    size_t count_offset, item_size; /* of an array */
};

#define AT(type, field) .offset = offsetof(struct type, field)
#define ARRAY_AT(type, field, count)                                                                                   \
    AT(type, field), .count_offset = offsetof(struct type, count), .item_size = sizeof *((struct type *)0)->field
