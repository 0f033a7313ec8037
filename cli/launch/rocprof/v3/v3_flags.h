/* The flags of rocprofv3, as its command line and the jobs of its input files give them. */
#pragma once

#include "cli/options/command.h"

enum v3_flag {
    /* These are for the command line alone. */
    V3_HELP,
    V3_VERSION,
    V3_INPUT,
    V3_LIST_AVAIL,
    V3_PRELOAD,
    V3_RANKS,
    /* A job can have these too. */
    V3_OUTPUT_FILE,
    V3_OUTPUT_DIRECTORY,
    V3_OUTPUT_FORMAT,
    V3_PMC,
    V3_EXTRA_COUNTERS,
    V3_KERNEL_TRACE,
    V3_COPY_TRACE,
    V3_HIP_TRACE,
    V3_HIP_RUNTIME_TRACE,
    V3_MARKER_TRACE,
    V3_KOKKOS_TRACE,
    V3_RUNTIME_TRACE,
    V3_SYS_TRACE,
    V3_STATS,
    V3_SUMMARY,
    V3_SUMMARY_PER_DOMAIN,
    V3_SUMMARY_GROUPS,
    V3_SUMMARY_FILE,
    V3_SUMMARY_UNITS,
    V3_MANGLED,
    V3_TRUNCATE,
    V3_RENAME,
    V3_INCLUDE,
    V3_EXCLUDE,
    V3_ITERATIONS,
    V3_SELECTED_REGIONS,
    V3_AGENT_INDEX,
    V3_FLAG_COUNT,
};

/* Those that pmctap serves. One without an argument takes a truth value if one follows, and one whose argument ends in
 * "..." takes several values. */
extern const struct command_option v3_options[V3_FLAG_COUNT];

/* Start from {0}. A flag that was not given has no values, and a truth value is "1" or "0". V3_PMC has one for each
 * time that it was given, with all its names. */
struct v3_flags {
    struct string_list values[V3_FLAG_COUNT];
};

void v3_flags_destroy(struct v3_flags *flags);

/* Returns the words after "--", which may be none. NULL comes with a PROBLEM_MISTAKE, for a flag that rocprofv3 would
 * refuse or that pmctap does not serve. */
char *const *v3_flags_parse(struct v3_flags *flags, char *const *words, struct problems *problems);

/* The same for one key of the job at `origin`, such as kernel_trace. An unknown key gets a warning. */
bool v3_flags_take_key(struct v3_flags *flags, const char *key, const struct string_list *values, const char *origin,
                       struct problems *problems);

/* The flag's first value, or else `fallback`. */
const char *v3_text(const struct v3_flags *flags, enum v3_flag flag, const char *fallback);
bool v3_truth(const struct v3_flags *flags, enum v3_flag flag, bool fallback);
