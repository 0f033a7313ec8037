/* The dynamic section of a loaded library. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* The table that an entry points to, or NULL if the library lacks it. */
const void *dynamic_table(const struct link_map *library, Elf64_Sxword tag);

/* From now on the library behind `handle` calls `replacement` where it would have called `name`. Only for a private
 * copy that no thread is running. Returns false if the library does not import `name` or cannot be changed. */
bool import_redirect(void *handle, const char *name, void *replacement);
