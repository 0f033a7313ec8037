/* The entries of a loaded library's dynamic section. Each is 0 or NULL if the library lacks it. */
#pragma once

#include <link.h>
#include <stdint.h>

uintptr_t dynamic_value(const struct link_map *library, Elf64_Sxword tag);
const void *dynamic_table(const struct link_map *library, Elf64_Sxword tag);
