/* How the code at an address came into the process. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct arrival {
    uintptr_t start, end; /* of its segment, or of the address alone if no library holds it */
    size_t place;         /* in the order of loading, of the library that brought it in */
    char *opened;         /* that library's path, for the caller to free; NULL if it came with the program */
};

struct arrival arrival_of(uintptr_t address);
