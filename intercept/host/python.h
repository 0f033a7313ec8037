/* Where a Python script is on the calling thread. This only reads the interpreter's memory: it takes no lock, runs no
 * Python and changes nothing, so the thread may hold the GIL or not. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct problems;

enum { PYTHON_NAME_LIMIT = 512 };

/* In UTF-8, and cut if too long. */
struct python_place {
    int line;
    char function[PYTHON_NAME_LIMIT];
    char file[PATH_MAX];
};

/* Whether the process has an interpreter that the next function can read. Adds a note for one of an unknown kind. Takes
 * the dynamic linker's lock. */
bool python_start(struct problems *problems);

/* The innermost line of the user's own code. An installed application has none, and gives the innermost of its own
 * package. False if the thread runs no Python. Any thread; allocates nothing. */
bool python_find_place(struct python_place *place);
