/* Finds ROCm's libraries for a process that is not linked against them. */
#pragma once

/* Opens the first of `names`, which ends with NULL, that loads: beside the file `neighbour`, which may be NULL, so that
 * two releases are not mixed; else by the loader's search; else from ROCm's folder, which programs have in their run
 * path. NULL if none does. */
void *rocm_library_open(const char *const *names, const char *neighbour);

/* The file behind a handle from dlopen, whose name ends in the library's version; or NULL. The caller frees it. */
char *rocm_library_file(void *library);
