/* What process.json says about one profiled process. docs/output.md describes each member. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/problems.h"
#include "common/string_list.h"
#include "record/device.h"
#include "record/process_folder.h"

struct device_info {
    uint32_t gpu_id;
    int index; /* As the process numbers its GPUs; -1 for one that HIP hides from it. */
    char arch[DEVICE_TEXT_SIZE];
    char product[DEVICE_TEXT_SIZE];
    char pci[DEVICE_TEXT_SIZE];
    /* 0 where the runtime does not say. */
    uint32_t compute_units, simd_per_cu, shader_engines, arrays_per_engine, xccs, wave_size, max_waves_per_cu;
    uint32_t max_workgroup_size, clock_mhz, memory_clock_mhz, memory_bits, l1_bytes, l2_bytes, l2_channels;
    uint32_t pass_count;
    const char *profiler_lock; /* What came of asking the driver for it, or NULL if nothing is counted. */
    bool used;
};

struct file_info {
    char *name;
    const char *arch;
    size_t pass;
    const char *level_counter;
    bool own_selection;
    const struct string_list *counters;
    uint64_t rows;
};

/* A metric that only the joined passes can give. */
struct joined_metric_info {
    const char *name, *arch, *formula;
};

struct process_info {
    char *run_id;
    struct string_list command;
    char start_time[sizeof "2026-01-01T00:00:00Z"];
    char *host;
    int pid;
    int rank, ranks, replay_pass; /* -1 for none. */
    const char *selected_ranks;
    const char *passes;
    char *rocm_version;
    struct device_info *devices;
    size_t device_count;
    struct file_info *files;
    size_t file_count;
    struct joined_metric_info *joined_metrics;
    size_t joined_metric_count;
    struct string_list requested, counted;
    struct problems problems;
    uint64_t dispatches, rows_written, rows_lost;
    bool finished;
};
