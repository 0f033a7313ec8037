#include "intercept/host/cpu_window.h"

#include <pthread.h>

#include "common/memory.h"
#include "counters/cpu/papi.h"

static _Thread_local struct {
    struct cpu_window *window;
    uint64_t readings;
} mine;

static void forget_window(void *unused)
{
    (void)unused;
    cpu_window_release(mine.window);
    mine.window = NULL;
}

static pthread_key_t window_key;
static bool has_window_key;

static void create_window_key(void)
{
    has_window_key = pthread_key_create(&window_key, forget_window) == 0;
}

/* Reads the calling thread's counters for its window. No difference may be taken across a reading that failed. */
static bool read_for_window(struct cpu_counters *counters, uint64_t *values)
{
    if (!cpu_counters_read(counters, values) || memory_is_short()) {
        forget_window(NULL);
        return false;
    }
    if (!mine.window) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, create_window_key);
        mine.window = allocate(1, sizeof *mine.window + CPU_COUNTER_LIMIT * sizeof *values);
        mine.window->references = 1;
        if (has_window_key)
            pthread_setspecific(window_key, &mine);
    }
    mine.readings++;
    return true;
}

/* Ends the window at a reading, which becomes the counts since the one before. False if there is none, as for a
 * thread's first launch, or if a later launch has come first. Any thread; never waits. */
static bool move_window(struct cpu_window *window, uint64_t number, uint64_t *values, size_t count)
{
    if (atomic_flag_test_and_set_explicit(&window->is_busy, memory_order_acquire))
        return false;
    bool is_next = number > window->number, has_start = window->number > 0;
    for (size_t i = 0; is_next && i < count; i++) {
        values[i] -= window->reading[i];
        window->reading[i] += values[i];
    }
    window->number = is_next ? number : window->number;
    atomic_flag_clear_explicit(&window->is_busy, memory_order_release);
    return is_next && has_start;
}

bool cpu_window_close(struct cpu_counters *counters, uint64_t *values)
{
    return read_for_window(counters, values) &&
           move_window(mine.window, mine.readings, values, cpu_counters_count(counters));
}

void cpu_window_read(struct cpu_counters *counters, struct launch_counts *counts)
{
    if (read_for_window(counters, counts->values)) {
        counts->count = (uint16_t)cpu_counters_count(counters);
        counts->number = mine.readings;
        counts->window = mine.window;
        mine.window->references++;
    }
    atomic_store_explicit(&counts->has_returned, true, memory_order_relaxed);
}

void cpu_window_settle(struct launch_counts *counts)
{
    if (!counts || !counts->window)
        return;
    if (!move_window(counts->window, counts->number, counts->values, counts->count))
        counts->count = 0;
    cpu_window_release(counts->window);
    counts->window = NULL;
}

void cpu_window_after_fork(void)
{
    forget_window(NULL);
}
