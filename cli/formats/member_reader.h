#pragma once

#include "common/string_map.h"
#include "record/cell.h"
#include "record/member.h"

#include <jansson.h>

/* Of 12, 12.0 and "12"; else CELL_EMPTY. */
struct cell count_of_json(const json_t *value);

/* Sets each of those members of the struct at `base`, whatever the text is. Its texts and arrays belong to `store`,
 * which keeps one copy of equal ones, so that a large job's processes take little room; never change them. */
void struct_from_json(const char *bytes, size_t length, const struct member *members, void *base,
                      struct string_map *store);

/* That copy. */
void *store_bytes(struct string_map *store, const void *bytes, size_t length);
const char *store_string(struct string_map *store, const char *string);
