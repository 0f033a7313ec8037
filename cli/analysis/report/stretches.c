#include "cli/analysis/report/stretches.h"

/* A launch costs some microseconds. After a longer gap, the host was busy with something else. */
enum { SHORT_KERNEL_NS = 20000, LONGEST_GAP_NS = 1000000, FEWEST_DISPATCHES = 100 };

void stretches_finish(struct stretches *stretches)
{
    const struct stretch *stretch = &stretches->current;
    double idle_ns = (double)(stretch->end_ns - stretch->start_ns) - stretch->busy_ns;
    if (stretch->count >= FEWEST_DISPATCHES && idle_ns > stretch->busy_ns) {
        stretches->dispatches += stretch->count;
        stretches->idle_ns += idle_ns;
        if (stretch->count > stretches->longest.count)
            stretches->longest = *stretch;
    }
    stretches->current = (struct stretch){0};
}

void stretches_add(struct stretches *stretches, const struct record *dispatch)
{
    const struct cell *numbers = dispatch->numbers;
    struct stretch *stretch = &stretches->current;
    if (!dispatch_is_placed(dispatch) || dispatch->duration_ns > SHORT_KERNEL_NS) {
        stretches_finish(stretches);
        return;
    }
    uint64_t id = numbers[FIELD_DISPATCH_ID].count, start = numbers[FIELD_START_NS].count;
    uint64_t end = start + (uint64_t)dispatch->duration_ns;
    if (stretch->count == 0 || id != stretch->first_id + stretch->count || start < stretch->start_ns ||
        start > stretch->end_ns + LONGEST_GAP_NS || numbers[FIELD_PID].count != stretch->pid.count ||
        numbers[FIELD_RANK].count != stretch->rank.count) {
        stretches_finish(stretches);
        *stretch =
            (struct stretch){.first_id = id, .start_ns = start, .pid = numbers[FIELD_PID], .rank = numbers[FIELD_RANK]};
    }
    stretch->count++;
    stretch->busy_ns += dispatch->duration_ns;
    stretch->end_ns = end > stretch->end_ns ? end : stretch->end_ns;
}
