/* All formats of results. A new one is a file beside this, and its rows here. */
#pragma once

#include "cli/formats/formats.h"

extern const struct format long_format, perfetto_format, pmc_perf_format, rocprof_format, rocprof_stats_format,
    rocprofv2_format, rocprofv3_counters_format, rocprofv3_trace_format;

/* The first that recognises a file reads it, so one that goes by the first bytes belongs above those of CSV. */
static const struct format *const read_formats[] = {
    &rocprofv3_counters_format, &long_format,     &rocprof_stats_format, &rocprofv3_trace_format, &rocprof_format,
    &rocprofv2_format,          &pmc_perf_format,
};

/* What export --format takes, and what its help says of each. MuMMI's is not made of records. */
/* clang-format off */
#define WRITTEN_FORMATS(ROW, BETWEEN) \
    ROW("rocprof", &rocprof_format, "is its results.csv and") BETWEEN \
    ROW("rocprof-stats", &rocprof_stats_format, "its summary of times.") BETWEEN \
    ROW("rocprofv3", &rocprofv3_counters_format, \
        "is its counter_collection.csv, or kernel_trace.csv for a result without counters.") BETWEEN \
    ROW("long", &long_format, "is rocprof-compute's form with a row for each dispatch and counter.") BETWEEN \
    ROW("mummi", NULL, "is a run's PAPI and E-AMOM rows.") BETWEEN \
    ROW("perfetto", &perfetto_format, "is a trace for ui.perfetto.dev, and also draws a cycle-level trace.")
/* clang-format on */

enum pass_layout {
    PASSES_NONE,      /* each file is a process */
    PASSES_BY_FILE,   /* each file of a folder is a pass */
    PASSES_BY_FOLDER, /* pmc_1/, pmc_2/, ... */
};

/* What a tool calls its results in a folder. The first name that a folder has is its result: the others repeat it. */
static const struct result_name {
    const char *pattern;
    enum pass_layout passes;
} result_names[] = {
    {"pmc_perf.csv?(.gz)", PASSES_NONE},
    {"@(pmc_perf_+([0-9])|results_@(pmc_perf|SQ)*).csv?(.gz)", PASSES_BY_FILE},
    {"*counter_collection.csv?(.gz)", PASSES_BY_FOLDER},
    {"*kernel_trace.csv?(.gz)", PASSES_BY_FOLDER},
    {"results_!(*stats).csv?(.gz)", PASSES_BY_FILE},
    {"results.csv?(.gz)", PASSES_NONE},
    {"@(*kernel_stats|results.stats).csv?(.gz)", PASSES_BY_FOLDER},
};
