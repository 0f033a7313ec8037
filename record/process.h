/* One profiled process: what the library fills in and writes as process.json, and what the command reads from its
 * folder. docs/output.md describes each member of the file. */
#pragma once

#include "common/string_list.h"
#include "common/text.h"
#include "record/cell.h"
#include "record/device.h"
#include "record/fields.h"
#include "record/member.h"
#include "record/pc_samples.h"

#define PROCESS_FILE_NAME "process.json"
#define JOINED_FILE_NAME "pmc_perf.csv"
#define LEVEL_TABLE_PATTERN "SQ*([!.]).csv" /* beside it; one with a number in its name is an earlier join's */
#define SYSINFO_FILE_NAME "sysinfo.csv"

enum { PROCESS_FORMAT_VERSION = 1, PROCESS_FILE_BYTE_LIMIT = 16 << 20 };

/* One GPU of a process or machine. */
struct numbered_gpu {
    struct device model;
    uint64_t id;   /* the GPU_ID column */
    int64_t index; /* as the process and --gpus number it; NOT_GIVEN for one that HIP hides */
    const char *pci;
    bool used;
    uint32_t pass_count;       /* that it needs for all counters */
    const char *profiler_lock; /* what came of asking the driver for it, if anything is counted */
};

/* One pmc_perf_<n>.csv. */
struct process_file {
    const char *name, *arch;
    int64_t pass;
    const char *level_counter; /* what its SQ_ACCUM_PREV_HIRES accumulates, if it has one */
    bool own_selection;        /* its pass selects other dispatches than the other passes do */
    struct string_list columns;
    uint64_t rows;  /* in the command: found by the join's first reading; any more are left for the next join */
    bool is_sorted; /* by Dispatch_ID; found by that reading too */
    struct file_mark *marks; /* where that reading went by workers, and cut the file; else NULL */
    size_t mark_count;
};

/* A metric whose inputs are in several passes. */
struct joined_metric {
    const char *name, *arch, *formula;
};

struct uncounted {
    const char *name, *reason;
};

struct named_count {
    const char *name;
    struct cell count;
};

/* Of a domain, such as "cpu", or of one of its meters. */
struct energy_use {
    const char *name;
    bool is_read;
    struct cell joules, watts;
    const char *domain, *fault; /* of a meter */
};

/* What --run-counters measures over the process's life. */
struct process_totals {
    bool is_planned;
    int64_t pass, pass_count;
    struct cell seconds; /* this and all below are empty if the process ended before they were read */
    struct cell frequency_ghz, openmp_threads;
    bool has_events, has_energy;
    struct named_count *events;
    struct energy_use *domains, *meters;
    size_t event_count, domain_count, meter_count;
};

/* The rows of one kind besides kernels, whose file is kind_specs' file_name. */
struct traced_count {
    bool is_traced; /* --trace names it; of ranges, the process has had one */
    uint64_t rows_written, rows_lost;
    uint64_t rows_found; /* in the command: in its file, once that has been surveyed */
};

/* In the library, a text that is unknown is NULL. In the command it is "", texts are equal only if their addresses are,
 * and all memory belongs to the output folder. Signed numbers may be NOT_GIVEN. */
struct process {
    uint64_t format_version;
    const char *pmctap_version, *rocm_version;
    const char *backend, *backend_reason; /* once a GPU runtime has started */
    const char *run_id, *start_time, *host;
    struct cell start_ns, end_ns; /* of its life, on the clock of its rows; one that was killed has no end */
    struct string_list arguments;
    int64_t pid, rank, ranks, replay_pass;
    const char *selected_ranks, *passes;
    struct numbered_gpu *gpus; /* the command keeps only those that were used */
    size_t gpu_count;
    struct process_file *files; /* in the command: those that its folder has, listed or not */
    size_t file_count;
    struct string_list requested, counted;
    struct joined_metric *joined_metrics;
    size_t joined_metric_count;
    struct uncounted *uncounted;
    size_t uncounted_count;
    struct string_list notes, warnings;
    uint64_t dispatches, rows_written, rows_lost;
    struct traced_count traced[RECORD_KIND_COUNT]; /* that of kernels stays empty */
    struct process_sampling sampling;
    bool finished, has_unseen_kernels;
    struct process_totals totals;

    /* What the command finds out besides. */
    const char *path;
    bool is_described;      /* its process.json could be read */
    const char *command;    /* the arguments on one line */
    bool has_own_selection; /* some file has */
    unsigned passes_needed;
    size_t run;     /* runs are numbered in order of their start */
    size_t ordinal; /* among the processes of its run, rank and replay pass */
    uint64_t damaged_rows;
    uint64_t bytes, digest; /* of its files */
    bool is_cut;            /* a worker's, with the rows of these ids alone, and each file's from its one mark on */
    uint64_t first_id, last_id;
};

extern const struct member process_members[];

/* Of all kinds. */
uint64_t process_rows_lost(const struct process *process);
/* Appends ", 3 copies, 1 range" for the kinds that have rows written. */
void process_append_traced(struct text *text, const struct traced_count traced[RECORD_KIND_COUNT]);
/* NULL if there is none. */
struct numbered_gpu *process_find_gpu(const struct process *process, uint64_t id);
/* Its cells are empty if that domain was not read. */
struct energy_use process_energy(const struct process *process, const char *domain);
