/* Opens a library of ROCm's that nothing links. */
#pragma once

#include "common/string_list.h"

/* Appends where a file may be: beside `runtime_path`, which is the HSA runtime's file or NULL, and in ROCM_PATH. Each
 * folder ends in a slash. */
void rocm_list_folders(struct string_list *folders, const char *runtime_path);

/* The first of `names`, which ends with NULL, that loads with RTLD_LOCAL: from one of `folders`, where "" leaves the
 * search to the dynamic linker, or else from /opt/rocm. If there is none but one was found, `*broken` is the linker's
 * message, which the caller frees. */
void *rocm_search(const struct string_list *folders, const char *const *names, char **broken);
