#include "counters/cpu/papi.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/problems.h"
#include "counters/cpu/descriptors.h"
#include "counters/cpu/event_set.h"
#include "counters/cpu/events.h"

#define HARDWARE_EVENT "PAPI_TOT_CYC"
#define SOFTWARE_EVENT "perf::TASK-CLOCK"

/* To own the number of a high descriptor, a program must close it and then open hundreds of files, which takes longer
 * than this. Readings that follow each other faster need no check, and so cost no system call but PAPI's. */
enum { TRUSTED_NANOSECONDS = 100000 };

/* Over this long, the kernel's clock and ours drift apart by less than a reading's own error. */
enum { FOLLOWED_NANOSECONDS = 1000000 };

/* The task clock is the time for which its thread has been on a core. So until the thread next leaves that, a plain
 * clock tells how far it has run since PAPI read it, with no system call. PAPI does as much for the CPU's own counters,
 * with rdpmc. */
struct followed_clock {
    const volatile struct perf_event_mmap_page *page; /* NULL if there is nothing to follow. */
    uint32_t lock;
    uint64_t read_at, reading;
};

struct cpu_counters {
    struct cpu_events events;
    const struct cpu_event *columns[CPU_COUNTER_LIMIT];
    size_t count;
    char *_Atomic failure;
};

struct thread_counters {
    const struct cpu_counters *counters; /* NULL until the thread's first reading */
    struct thread_state *borrowed;
    struct event_set set;
    struct descriptor leader;
    bool has_leader;
    bool has_failed;
    unsigned fork_count;
    uint64_t last_reading_time;
    struct followed_clock task_clock;
    uint64_t base[CPU_COUNTER_LIMIT]; /* what the thread's earlier sets had counted */
    uint64_t last[CPU_COUNTER_LIMIT];
};

static _Thread_local struct thread_counters this_thread;
static pthread_key_t exit_key;
static bool has_exit_key;

/* Never stops the set: that would read and control descriptors that may be the program's by now. Needs the lock. */
static void drop_set(struct thread_counters *thread)
{
    if (thread->counters) {
        papi_leave_thread(thread->counters->events.papi);
        descriptors_close(&thread->set);
        thread_state_return(thread->borrowed);
    }
    thread->counters = NULL;
    thread->task_clock.page = NULL;
}

static void end_thread(void *thread)
{
    papi_lock();
    drop_set(thread);
    papi_unlock();
}

static bool start_set(struct thread_counters *thread, const struct cpu_counters *counters)
{
    bool is_well = event_set_open(&thread->set, counters->events.papi, false);
    for (size_t i = 0; is_well && i < counters->count; i++)
        is_well = event_set_add(&thread->set, counters->columns[i]->spelling);
    return is_well && event_set_start(&thread->set);
}

static void set_up(struct thread_counters *thread, struct cpu_counters *counters)
{
    papi_lock();
    drop_set(thread);
    thread->borrowed = thread_state_borrow(counters->events.papi->thread_states);
    papi_enter_thread(counters->events.papi);
    thread->counters = counters;
    thread->fork_count = papi_fork_count();
    thread->has_failed = !start_set(thread, counters);
    if (thread->has_failed) {
        OWNED char *cause = event_set_explain(&thread->set);
        if (!counters->failure)
            counters->failure = format_string("the CPU counters of some threads are empty: %s", cause);
        event_set_close(&thread->set);
    }
    thread->has_leader = descriptors_leader(&thread->set, &thread->leader);
    memcpy(thread->base, thread->last, sizeof thread->base);
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    papi_unlock();
}

static bool descriptors_are_ours(struct thread_counters *thread)
{
    uint64_t now = clock_now();
    bool is_trusted = thread->leader.is_high && now - thread->last_reading_time < TRUSTED_NANOSECONDS;
    thread->last_reading_time = now;
    return !thread->has_leader || is_trusted || descriptor_is_intact(&thread->leader);
}

/* Like the kernel's, it is not slewed. */
static uint64_t raw_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static bool follow_task_clock(const struct followed_clock *clock, uint64_t *reading)
{
    if (!clock->page)
        return false;
    uint64_t since = raw_now() - clock->read_at;
    *reading = clock->reading + since;
    return since < FOLLOWED_NANOSECONDS && clock->page->lock == clock->lock;
}

static bool ask_papi(struct thread_counters *thread, uint64_t *reading)
{
    if (!descriptors_are_ours(thread))
        return false;
    /* A launch is no cancellation point, and PAPI's libc could not unwind this thread. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int status = thread->set.papi->read(thread->set.handle, (long long *)reading);
    pthread_setcancelstate(cancel_state, NULL);
    struct followed_clock *clock = &thread->task_clock;
    if (status == PAPI_OK && thread->counters->count == 1 && thread->has_leader && thread->leader.clock_page) {
        clock->page = thread->leader.clock_page;
        clock->lock = clock->page->lock;
        clock->reading = reading[0];
        clock->read_at = raw_now();
    }
    return status == PAPI_OK;
}

static bool read_set(struct thread_counters *thread, uint64_t *values)
{
    uint64_t reading[CPU_COUNTER_LIMIT];
    if (thread->fork_count != papi_fork_count() ||
        !(follow_task_clock(&thread->task_clock, reading) || ask_papi(thread, reading)))
        return false;
    for (size_t i = 0; i < thread->counters->count; i++) {
        /* A followed clock may have run a little ahead. */
        uint64_t value = thread->base[i] + reading[i];
        values[i] = thread->last[i] = value > thread->last[i] || !thread->task_clock.page ? value : thread->last[i];
    }
    return true;
}

/* The thread's next launch asks again. */
static bool can_set_up(struct cpu_counters *counters)
{
    bool has_memory = !memory_is_short() && malloc_has_room();
    if (!has_memory && !counters->failure)
        counters->failure = copy_string("the CPU counters of some launches are empty: no memory was left to set them "
                                        "up; raise the program's limit (ulimit -v)");
    return has_memory;
}

bool cpu_counters_read(struct cpu_counters *counters, uint64_t *values)
{
    int saved_errno = errno;
    struct thread_counters *thread = &this_thread;
    if (thread->counters != counters && can_set_up(counters))
        set_up(thread, counters);
    bool is_counting = thread->counters == counters && !thread->has_failed;
    bool has_reading = is_counting && read_set(thread, values);
    if (is_counting && !has_reading)
        set_up(thread, counters);
    errno = saved_errno;
    return has_reading;
}

static void replace_by_software_event(struct cpu_event *event, const struct papi *papi, struct problems *problems)
{
    if (!papi || !event->refusal || !event_is_countable(papi, SOFTWARE_EVENT, NULL))
        return;
    problems_add(problems, PROBLEM_NOTE, NULL,
                 "counting " SOFTWARE_EVENT " (nanoseconds of CPU time), since %s cannot be counted here; pmctap "
                 "doctor says why",
                 event->name);
    free(event->name);
    free(event->refusal);
    *event = (struct cpu_event){.name = copy_string(SOFTWARE_EVENT), .spelling = copy_string(SOFTWARE_EVENT)};
}

/* Gives a column to as many events as run together. */
static void choose_columns(struct cpu_counters *counters, struct cpu_events *events)
{
    struct event_set set;
    bool is_open = event_set_open(&set, events->papi, false);
    for (size_t i = 0; i < events->count; i++) {
        struct cpu_event *event = &events->items[i];
        if (!event->spelling)
            continue;
        if (counters->count == CPU_COUNTER_LIMIT)
            cpu_event_refuse(event, format_string("a row holds at most %d CPU events; ask for fewer, or use "
                                                  "--run-counters",
                                                  CPU_COUNTER_LIMIT));
        else if (!is_open || !event_set_add(&set, event->spelling))
            cpu_event_refuse(event, copy_string("no room beside the CPU events asked for first, or a second name for "
                                                "one of those; use another run"));
        else
            counters->columns[counters->count++] = event;
    }
    event_set_close(&set);
}

struct cpu_counters *cpu_counters_create(const char *const *names, size_t count, const char *papi_lib,
                                         bool is_default_list, struct problems *problems)
{
    if (count == 0)
        return NULL;
    int saved_errno = errno;
    struct cpu_counters *counters = allocate(1, sizeof *counters);
    papi_lock();
    struct cpu_events *events = &counters->events;
    *events = cpu_events_resolve(names, count, USE_FOR_LAUNCHES, papi_lib, problems);
    if (is_default_list)
        replace_by_software_event(&events->items[0], events->papi, problems);
    if (events->papi)
        choose_columns(counters, events);
    papi_unlock();
    cpu_events_report(events, false, problems);
    if (counters->count == 0) {
        cpu_events_destroy(events);
        free(counters);
        counters = NULL;
    }
    errno = saved_errno;
    return counters;
}

size_t cpu_counters_count(const struct cpu_counters *counters)
{
    return counters ? counters->count : 0;
}

const char *cpu_counters_name(const struct cpu_counters *counters, size_t index)
{
    return counters->columns[index]->name;
}

size_t cpu_counters_requested_index(const struct cpu_counters *counters, size_t index)
{
    return (size_t)(counters->columns[index] - counters->events.items);
}

const char *cpu_counters_failure(const struct cpu_counters *counters)
{
    return counters ? counters->failure : NULL;
}

void cpu_counters_check_names(const char *const *names, size_t count, const char *papi_lib, struct problems *problems)
{
    papi_lock();
    SCOPED(cpu_events) events = cpu_events_resolve(names, count, USE_FOR_LAUNCHES, papi_lib, NULL);
    papi_unlock();
    cpu_events_report(&events, true, problems);
}

struct cpu_support cpu_support_probe(const char *papi_lib, struct problems *problems)
{
    static const char *const names[] = {SOFTWARE_EVENT, HARDWARE_EVENT};
    papi_lock();
    SCOPED(cpu_events) events = cpu_events_resolve(names, COUNT_OF(names), USE_FOR_LAUNCHES, papi_lib, problems);
    papi_unlock();
    struct cpu_support support = {.software_events = events.items[0].spelling != NULL,
                                  .hardware_events = events.items[1].spelling != NULL};
    if (events.papi) {
        support.papi_path = events.papi->path;
        support.papi_major = events.papi->major;
        support.papi_minor = events.papi->minor;
    }
    if (!support.software_events)
        problems_add(problems, PROBLEM_WARNING, NULL, "no CPU events: %s", events.items[0].refusal);
    else if (!support.hardware_events)
        problems_add(problems, PROBLEM_WARNING, NULL, "no " HARDWARE_EVENT ": %s", events.items[1].refusal);
    return support;
}
