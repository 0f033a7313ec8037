#pragma once

#include <stdbool.h>

bool is_mangled(const char *name);

/* A copy of `name` as it is unless it is a mangled name of C++ and libstdc++ can be loaded. The caller frees it. */
char *demangle(const char *name);
