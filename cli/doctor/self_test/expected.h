/* What a sound GPU counts. docs/self-test.md has the reasons, and the recordings of real cards behind each tolerance.
 */
#pragma once

#include <stdint.h>

/* Both ends included. */
struct bounds {
    double low, high;
};

/* Of a kernel that reads or writes so many bytes once, in order; as FETCH_SIZE and WRITE_SIZE, in KiB. */
struct bounds expected_fetch_size(uint64_t bytes);
struct bounds expected_write_size(uint64_t bytes);
/* As TCC_WRITE. */
struct bounds expected_l2_writes(uint64_t bytes);

/* Of a long kernel that keeps so many waves on each compute unit from its start to its end. */
struct bounds expected_waves_per_cu(double resident_waves);

/* Of a long kernel that the host waited so long for, in the same unit. */
struct bounds expected_duration(double waited);
