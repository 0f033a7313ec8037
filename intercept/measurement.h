/* One dispatch on its way from its source to the recorder, as it was measured. */
#pragma once

#include "record/row_flags.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* One for each name, whichever module and GPU it is loaded on. Lives as long as the process. */
struct kernel {
    const char *name;
    bool is_runtimes_own;           /* One of HIP's copy, fill and set-up kernels. */
    bool waits_by_design;           /* Runs until something else writes to memory, so nothing may wait for it. */
    bool was_let_past;              /* The collector's, like the next two. */
    bool is_waiter;                 /* It ended at once when others were last let in. */
    uint64_t patience;              /* How long it may keep others waiting, or 0 if nothing has been learnt. */
    struct kernel_history *history; /* The recorder's. */
};

/* The ranges around a launch, outermost first, joined by '/'. */
struct region {
    _Atomic uint32_t references;
    bool is_selected;
    char path[];
};

static inline struct region *region_retain(struct region *region)
{
    if (region)
        atomic_fetch_add_explicit(&region->references, 1, memory_order_relaxed);
    return region;
}

static inline void region_release(struct region *region)
{
    if (region && atomic_fetch_sub_explicit(&region->references, 1, memory_order_acq_rel) == 1)
        free(region);
}

/* Where a thread's next launch begins to count, under --cpu-window since-last. */
struct cpu_window {
    _Atomic uint32_t references;
    atomic_flag is_busy;
    uint64_t number; /* Of `reading` among its thread's, from 1. */
    uint64_t reading[];
};

static inline void cpu_window_release(struct cpu_window *window)
{
    if (window && atomic_fetch_sub_explicit(&window->references, 1, memory_order_acq_rel) == 1)
        free(window);
}

/* The CPU's counts of one launch call, which its thread and its dispatches share. */
struct launch_counts {
    _Atomic uint32_t references;
    atomic_bool has_returned; /* The rest may be read only then. */
    uint16_t count;           /* 0 if they could not be read. */
    /* Outside a launch call, nobody knows yet whether the packet is a kernel. Until cpu_window_settle, `values` are
     * then only the reading of this `number`, and this is a reference. */
    struct cpu_window *window;
    uint64_t number;
    uint64_t values[];
};

static inline struct launch_counts *launch_counts_retain(struct launch_counts *counts)
{
    if (counts)
        atomic_fetch_add_explicit(&counts->references, 1, memory_order_relaxed);
    return counts;
}

static inline void launch_counts_release(struct launch_counts *counts)
{
    if (counts && atomic_fetch_sub_explicit(&counts->references, 1, memory_order_acq_rel) == 1) {
        cpu_window_release(counts->window);
        free(counts);
    }
}

struct kernel_registers {
    uint16_t arch_vgprs, accum_vgprs, sgprs;
    uint16_t wave_size; /* 0 if the kernel's descriptor is unknown, and the others with it. */
};

/* Under FLAGS_WITH_UNMEASURED, stands first among the samples of an event whose count cannot be believed. */
#define SAMPLE_UNMEASURED UINT64_MAX

/* What is known when the packet is submitted. */
struct submission {
    uint64_t id;
    uint64_t queue_index;
    uint64_t grid_size;
    uint64_t signal;
    uint64_t object;
    uint64_t dispatch_ns;
    uint64_t correlation_id; /* Of the traced call that launched it, or 0. */
    struct kernel *kernel;
    struct kernel *label;      /* The name that the program has given this launch, or NULL. */
    struct region *region;     /* A reference of its own, or NULL. */
    struct launch_counts *cpu; /* Likewise, until it is delivered. */
    struct traced_copy *copy;  /* Likewise, to the copy of which it may be a piece. */
    const void *function;      /* By which the program launched it, or NULL. */
    const char *call_site;
    struct kernel_registers registers;
    uint32_t gpu_id, queue_id, tid;
    uint32_t workgroup_size, lds_bytes, scratch_bytes;
    uint32_t journal_ticket;
    uint32_t grid[3];      /* X, Y and Z, in work-items. 0 for one that needs more than 32 bits. */
    uint16_t workgroup[3]; /* Likewise. */
    uint16_t pass;         /* Among those that its GPU counts. */
    uint16_t flags;
    bool is_paused;
    bool is_spare;      /* Its pass counts only if its kernel turns out not to be replayable. */
    bool is_only_timed; /* Gets no row: only its copy wants its times. */
};

struct measurement {
    struct submission dispatch;
    uint64_t start_ns, end_ns; /* Both 0 if the runtime gave none. */
    uint64_t complete_ns;
    struct row_layout *layout; /* The recorder's. */
    uint32_t sample_count;     /* 0 if the GPU's counters were not measured. */
    uint32_t cpu_count;        /* Likewise. */
    uint64_t values[];         /* The samples, then the CPU's counts. */
};

static inline size_t record_size(size_t value_count)
{
    return sizeof(struct measurement) + value_count * sizeof(uint64_t);
}
