/* The kernel's small files under /sys and /proc/sys. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/string_list.h"

const char *sysfs_root(void);

/* The number at the start of a file. Allocates nothing. Failure leaves the cause in errno. */
bool sysfs_number(const char *path, uint64_t *number);

/* The first line of the file `name` in `folder`, or "". The caller frees it. */
char *sysfs_line(const char *folder, const char *name);

/* The entries of `folder` that match the shell pattern, as whole paths in natural order. */
struct string_list sysfs_entries(const char *folder, const char *pattern);
