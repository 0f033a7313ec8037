/* Finds ROCm's libraries, which the command opens only when it needs them. */
#pragma once

/* Opens the first of `names`, which ends with NULL, that loads: beside the file `neighbour`, which may be NULL, so that
 * two releases are not mixed; else by the loader's search; else from ROCm's folder, which programs have in their run
 * path. NULL if none does. */
void *rocm_library_open(const char *const *names, const char *neighbour);

/* The file behind a handle from dlopen, whose name ends in the library's version; and those of HIP and of the HSA
 * runtime. NULL if there is none. The caller frees them. */
char *rocm_library_file(void *library);
char *rocm_find_hip(const char *neighbour);
char *rocm_find_runtime(void);
