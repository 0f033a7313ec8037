/* The dynamic section of a loaded library. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* The table that an entry points to, or NULL if the library lacks it. */
const void *dynamic_table(const struct link_map *library, Elf64_Sxword tag);

/* NULL if it has none. */
const char *dynamic_soname(const struct link_map *library);

/* From now on the library behind `handle` calls `replacement` where it would have called `name`. Its
 * pages keep their protection. Returns false if the library does not import `name` or cannot be changed. */
bool import_redirect(void *handle, const char *name, void *replacement);

/* A library's reference to a symbol. */
struct import {
    const char *name;
    void **slot;
    bool is_defined_here;
};

/* The second are the weak references whose address the library may test. They are bound when it is loaded. */
enum import_scope { ALL_IMPORTS, WEAK_ADDRESSES };

/* Calls `act` with the library's handle for each import, of any loaded library or the program, that `is_wanted`.
 * Unlike `act`, that must not use the dynamic linker. */
void imports_search(enum import_scope scope, bool (*is_wanted)(const struct import *import),
                    void (*act)(void *handle, const char *name));
