/* rocprof v1's results.csv and results.stats.csv, and rocprofv2's CSV. */
#pragma once

#include "cli/formats/formats.h"

extern const struct format rocprof_format, rocprof_stats_format;

/* A sink's style, for one that stands in for rocprof. Like rocprof, it writes 0 where a metric divides by zero. */
struct rocprof_style {
    bool timestamps;
    bool stats; /* more quotes, no padded decimals, and DurationNs */
    bool basenames;
};

/* A name without its type, scopes and lists, as rocprof and rocprofv3 shorten it. The caller frees it. */
char *rocprof_basename(const char *name);

/* A demangled name without ".kd" as rocprof spells it, or as --basenames on does. The caller frees it. */
char *rocprof_kernel_name(const char *name, bool basename_only);
