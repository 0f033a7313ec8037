#include "cli/doctor/self_test/expected.h"

#include <math.h>

#define KIB 1024.0
#define MIB (KIB * KIB)

enum { L2_WRITE_BYTES = 64 };

/* Code, arguments and page tables come through the L2 too. */
static double most_traffic(double bytes)
{
    return (1.02 * bytes + 64 * KIB) / KIB;
}

/* One lost channel of 128 is 0.8%. */
struct bounds expected_fetch_size(uint64_t bytes)
{
    return (struct bounds){floor(0.995 * (double)bytes / KIB), ceil(most_traffic((double)bytes))};
}

/* The last lines stay in the L2, which has at most 32 MiB and never kept 40% of a recorded copy. */
struct bounds expected_write_size(uint64_t bytes)
{
    double kept = fmin(32 * MIB, 0.4 * (double)bytes);
    return (struct bounds){floor(((double)bytes - kept) / KIB), ceil(most_traffic((double)bytes))};
}

struct bounds expected_l2_writes(uint64_t bytes)
{
    double requests = (double)bytes / L2_WRITE_BYTES;
    return (struct bounds){requests, ceil(1.001 * requests)};
}

/* The clock also runs while the counters are started and read. */
struct bounds expected_waves_per_cu(double resident_waves)
{
    return (struct bounds){0.9 * resident_waves, 1.02 * resident_waves};
}

/* A busy host notices the end late. */
struct bounds expected_duration(double waited)
{
    return (struct bounds){0.8 * waited, 1.01 * waited};
}
