/* All formats of results. A new one is a file beside this, and its rows here. */
#pragma once

#include "cli/formats/formats.h"
#include "cli/formats/tool_files.h"

extern const struct format long_format, perfetto_format, pmc_perf_format, rocpd_format, rocprofv3_json_format,
    rocprof_format, rocprof_stats_format, rocprofv2_format, rocprofv3_counters_format, rocprofv3_trace_format,
    trace_format;

extern const struct format pftrace_format;

/* The first that recognises a file reads it, so one that goes by the first bytes belongs above those of CSV. */
static const struct format *const read_formats[] = {
    &rocpd_format,         &rocprofv3_json_format,  &trace_format,   &rocprofv3_counters_format, &long_format,
    &rocprof_stats_format, &rocprofv3_trace_format, &rocprof_format, &rocprofv2_format,          &pmc_perf_format,
};

/* What export --format takes, and what its help says of each. MuMMI's is not made of records. */
/* clang-format off */
#define WRITTEN_FORMATS(ROW, BETWEEN) \
    ROW("rocprof", &rocprof_format, "is its results.csv and") BETWEEN \
    ROW("rocprof-stats", &rocprof_stats_format, "its summary of times.") BETWEEN \
    ROW("rocprofv3", &rocprofv3_counters_format, \
        "is its counter_collection.csv, or kernel_trace.csv for a result without counters.") BETWEEN \
    ROW("rocprofv3-json", &rocprofv3_json_format, "is its results.json and") BETWEEN \
    ROW("rocpd", &rocpd_format, "its database, both with copies, calls and ranges.") BETWEEN \
    ROW("long", &long_format, "is rocprof-compute's form with a row for each dispatch and counter.") BETWEEN \
    ROW("mummi", NULL, "is a run's PAPI and E-AMOM rows.") BETWEEN \
    ROW("pftrace", &pftrace_format, "is a binary trace for ui.perfetto.dev, and") BETWEEN \
    ROW("perfetto", &perfetto_format, "the same as JSON, which also draws a cycle-level trace.")
/* clang-format on */

/* The formats of the tools that let the user choose the whole name of a result. */
static const struct format *const freely_named_formats[] = {&rocprof_format, &rocprofv2_format};

#define AGENTS_FILE_NAME "agent_info.csv"
#define TRACE_FILE_NAMES                                                                                               \
    "hip_api_trace.csv|hsa_api_trace.csv|rccl_api_trace.csv|rocdecode_api_trace.csv|rocjpeg_api_trace.csv|"            \
    "marker_api_trace.csv|regions_trace.csv|memory_copy_trace.csv"
#define PASS_FOLDERS "@(pmc|pass)_+([0-9])"

/* What the tools call their files. The first row that matches counts. */
static const struct tool_file tool_files[] = {
    /* rocprof-compute */
    {"pmc_perf.csv", HOLDS_KERNELS, FAMILY_JOINED, "pmc_perf.csv", .has_sysinfo = true},
    {"@(pmc_perf_+([0-9])|results_@(pmc_perf|SQ)*).csv", HOLDS_KERNELS, FAMILY_PASS_FILES, .has_sysinfo = true},
    {"@(sysinfo|roofline|pmc_dispatch_info|pmc_kernel_top).csv", HOLDS_SURROUNDINGS, .family = FAMILY_NONE},

    /* rocprofv3 */
    {"*spm_counter_collection*.csv", HOLDS_NO_KERNELS, .family = FAMILY_NONE},
    {"*counter_collection.csv", HOLDS_KERNELS, FAMILY_ROCPROFV3, "counter_collection.csv",
     .stem_ends = "counter_collection.csv"},
    {"*counter_collection_trace.csv", HOLDS_KERNELS, FAMILY_ROCPROFV3, .stem_ends = "counter_collection_trace.csv"},
    {"*kernel_trace.csv", HOLDS_KERNELS, FAMILY_ROCPROFV3, "kernel_trace.csv", .stem_ends = "kernel_trace.csv"},
    {"*kernel_stats.csv", HOLDS_KERNELS, FAMILY_SUMMARIES, "kernel_stats.csv", .stem_ends = "kernel_stats.csv"},
    {"*results.db", HOLDS_WHOLE_RUN, FAMILY_ROCPROFV3, "results.db", .stem_ends = "results.db"},
    {"*results.json", HOLDS_WHOLE_RUN, FAMILY_ROCPROFV3, "results.json", .stem_ends = "results.json"},
    {"*.@(db|rocpd|json)", HOLDS_WHOLE_RUN, .family = FAMILY_ROCPROFV3},
    {"*@(" TRACE_FILE_NAMES ")", HOLDS_TRACE, FAMILY_TRACES, .stem_ends = "@(" TRACE_FILE_NAMES ")"},
    {"*" AGENTS_FILE_NAME, HOLDS_AGENTS, .family = FAMILY_NONE},
    {"*@(_api|memory_copy|memory_allocation|scratch_memory|graph_launch|hip_event)_@(trace|stats).csv",
     HOLDS_NO_KERNELS, .family = FAMILY_NONE},
    {"?(*_)@(domain_stats|pc_sampling_*).csv", HOLDS_NO_KERNELS, .family = FAMILY_NONE},

    /* rocprof and rocprofv2 */
    {"*.stats.csv", HOLDS_KERNELS, .family = FAMILY_SUMMARIES},
    {"?(*[._])@(@(hip|hsa|copy|marker)_stats|memcopy_info|mcopy).csv", HOLDS_NO_KERNELS, .family = FAMILY_NONE},
    {"@(@(hip_api|hsa_api|roctx|hcc_ops|async_copy)_trace|pcs)_*.csv", HOLDS_NO_KERNELS, .family = FAMILY_NONE},
    {"results.csv", HOLDS_KERNELS, FAMILY_ROCPROF, .usual_name = "results.csv"},
    {"results_!(*stats).csv", HOLDS_KERNELS, FAMILY_ROCPROF, .has_sysinfo = true},

    {"@(SQ*|timestamps).csv", HOLDS_FURTHER_PASS, FAMILY_NONE, .has_sysinfo = true},
    {"@(pmc_perf|results_)*.csv", HOLDS_ANYTHING, FAMILY_NONE, .has_sysinfo = true},
    {"*.csv", HOLDS_ANYTHING, .family = FAMILY_NONE},
    {"@(*.@(pftrace|otf2)|*_trace.txt)", HOLDS_OTHER_FORMAT, .family = FAMILY_NONE},
};

/* The names of rows that are no kernels. rocprof lists barriers and copies among the kernels of results.stats.csv. */
#define OTHER_GPU_WORK "@(<barrier packet>|Copy@(Host|Device)To@(Host|Device)?([23]D)|FillBuffer|MEMORY_COPY_+([A-Z_]))"
/* With the names of rocprofv3's domains, which its statistics have a table of. */
#define HOST_CALLS                                                                                                     \
    "@(?(__)hip[A-Z]*([A-Za-z0-9_])|hsa_*([a-z0-9_])|@(nccl|roctx)[A-Z]*([A-Za-z])|+([A-Z_])_API|KERNEL_DISPATCH|"     \
    "MEMORY_@(COPY|ALLOCATION)|SCRATCH_MEMORY)"
