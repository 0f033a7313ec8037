/* From the runtime's timestamps to a row's times. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct gpu_times {
    uint64_t start_ns, end_ns; /* Both 0 if the runtime gave none. */
    bool is_skewed;            /* They had to be moved far. */
};

/* For work that was submitted at `submitted_ns` and known to have ended at `seen_ns`. The runtime maps the GPU's clock
 * to the host's by a fit that drifts, which can put the work outside those. Both ends then move alike, so the duration
 * stays as measured. Any thread. */
struct gpu_times gpu_times_fit(uint64_t start_ticks, uint64_t end_ticks, uint64_t submitted_ns, uint64_t seen_ns);
