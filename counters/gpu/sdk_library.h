/* Finds rocprofiler-sdk and pmctap's plug-in for it, and opens them with RTLD_LOCAL. On failure each gives NULL, with
 * the reason and the way out in `why`, which the caller frees. */
#pragma once

#include "common/string_list.h"

#define SDK_PLUGIN_FILE "libpmctap-sdk.so"

/* Beside `library`, which is the file of libpmctap, or else on the library path. */
void *sdk_plugin_open(const char *library, char **why);

/* One of version 1: that which is loaded, else beside `runtime_path`, which may be NULL, in ROCM_PATH, on the library
 * path or in /opt/rocm. This does not start it. */
void *sdk_library_open(const char *runtime_path, char **why);

/* Whether the SDK behind `sdk` has its definitions of counters, without which it ends the process, and whether they
 * name that architecture. */
bool sdk_library_defines(void *sdk, const char *arch);

/* The SDK sets variables that would change how the program logs, and what its children load. The second takes away
 * those that have come since the first. */
struct string_list sdk_variables_note(void);
void sdk_variables_restore(const struct string_list *before);
