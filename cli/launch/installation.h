/* Where pmctap's own files are, wherever it was installed or moved to. The caller frees each result. */
#pragma once

#include "common/problems.h"

#define LIBRARY_NAME "libpmctap.so"

/* The pmctap command itself, with links resolved. */
char *installed_command(void);

/* The library, in lib or lib64 beside the command's folder; or NULL, with a problem. */
char *installed_library(struct problems *problems);

/* A link to it in a private folder on this machine, for where the loader cannot take its path; or NULL, likewise. */
char *installed_library_link(const char *library, struct problems *problems);
