/* What the kernel driver has to do with correct counts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/problems.h"

enum profiler_lock {
    LOCK_ABSENT, /* Older drivers have none. */
    LOCK_HELD,
    LOCK_DENIED, /* It takes CAP_PERFMON. One's own queues can be counted without. */
    LOCK_BUSY,   /* Another process holds it, for any partition of the same package. */
};

extern const char *const profiler_lock_names[];

/* Takes the driver's profiler lock on that GPU until the process ends. */
enum profiler_lock driver_claim_counters(uint32_t driver_id);

/* Whether the GPU at that PCI address is one of several compute partitions of a package. `looks_partial` decides where
 * the driver does not say. */
bool driver_is_partition(const char *pci, bool looks_partial);

/* RDNA 3 and 4 read zero for most events unless root has fixed their power state. Returns whether a zero can be
 * believed, adds a warning if not, and changes nothing. */
bool driver_check_power_state(const char *arch, const char *pci, struct problems *problems);

struct sampling_methods {
    bool has_host_trap, has_stochastic;
};

/* Asks how that GPU's program counters can be sampled just now. Returns 0 or the driver's errno. */
int driver_ask_sampling(uint32_t driver_id, struct sampling_methods *methods);
