#include "intercept/hsa/gpu_times.h"

#include "common/clock.h"
#include "intercept/hsa/api.h"

static uint64_t to_nanoseconds(uint64_t ticks)
{
    static _Atomic uint64_t known;
    uint64_t frequency = known;
    if (frequency == 0) {
        hsa.system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency);
        known = frequency;
    }
    if (frequency == SECOND || frequency == 0)
        return ticks;
    return ticks / frequency * SECOND + ticks % frequency * SECOND / frequency;
}

struct gpu_times gpu_times_fit(uint64_t start_ticks, uint64_t end_ticks, uint64_t submitted_ns, uint64_t seen_ns)
{
    if (end_ticks == 0 || start_ticks > end_ticks)
        return (struct gpu_times){0};
    const uint64_t told = to_nanoseconds(start_ticks);
    const uint64_t duration = to_nanoseconds(end_ticks) - told;
    uint64_t start = told;
    if (start + duration > seen_ns)
        start = duration < seen_ns ? seen_ns - duration : 0;
    start = start > submitted_ns ? start : submitted_ns;
    return (struct gpu_times){start, start + duration, start > told + MILLISECOND || told > start + MILLISECOND};
}
