#include "intercept/hsa/replay/host_writes.h"

#include <errno.h>
#include <unistd.h>

#include "common/clock.h"
#include "intercept/host/write_watcher.h"
#include "intercept/hsa/replay/ledger.h"
#include "intercept/hsa/replay/traffic.h"
#include "intercept/hsa/tool.h"

static const uint64_t storing_patience = 200 * MILLISECOND;

static _Thread_local struct {
    unsigned depth;
    bool is_storing;
    pid_t thread;
} mine;

static atomic_uint threads_storing;
static _Atomic uint64_t last_began_at;

/* The last two threads to have made a copy call, the latest first. A mix-up between them costs only time. */
static struct {
    _Atomic pid_t thread;
    _Atomic uint64_t at;
} copiers[2];

void host_writes_pause(void)
{
    if (mine.is_storing)
        threads_storing--;
    mine.is_storing = false;
}

static void resume(void)
{
    if (mine.depth == 0)
        return;
    int saved_errno = errno;
    bool is_counted = traffic_begin_call();
    last_began_at = clock_now();
    threads_storing++;
    mine.is_storing = true;
    traffic_end_call(is_counted);
    errno = saved_errno;
}

bool host_writes_are_quiet(void)
{
    return threads_storing == 0 || last_began_at + storing_patience < clock_now();
}

bool host_writes_has_other_copier(pid_t thread)
{
    uint64_t at = copiers[copiers[0].thread == thread].at;
    return at != 0 && at + SECOND > clock_now();
}

bool host_writes_is_copying(void)
{
    return mine.depth > 0;
}

static void enter_copy(void)
{
    if (mine.depth++ == 0)
        resume();
}

static void leave_copy(void)
{
    if (--mine.depth > 0)
        return;
    host_writes_pause();
    mine.thread = mine.thread ? mine.thread : gettid();
    if (copiers[0].thread != mine.thread) {
        copiers[1].at = copiers[0].at;
        copiers[0].thread = mine.thread;
    }
    copiers[0].at = clock_now();
}

static hsa_signal_value_t wait_for_signal(hsa_signal_t signal, hsa_signal_condition_t condition,
                                          hsa_signal_value_t wanted, uint64_t timeout, hsa_wait_state_t state)
{
    host_writes_pause();
    hsa_signal_value_t value = hsa.signal_wait_scacquire(signal, condition, wanted, timeout, state);
    if (value < 1)
        resume();
    return value;
}

/* HIP does not wait for a signal that it finds to have fired. */
static hsa_signal_value_t look_at_signal(hsa_signal_t signal)
{
    hsa_signal_value_t value = hsa.signal_load_relaxed(signal);
    if (value < 1 && !mine.is_storing)
        resume();
    return value;
}

static void share(struct memory_extent *extent, const void *is_new)
{
    if (extent->owner && !(extent->traits & EXTENT_SHARED)) {
        extent->traits |= EXTENT_SHARED;
        *(bool *)is_new = true;
    }
}

static void give_to_mpi(const uintptr_t *arguments, size_t count)
{
    bool is_new = false;
    for (size_t i = 0; i < count && tool_is_active(); i++) {
        if (arguments[i] > UINT32_MAX)
            ledger_change(arguments[i], 1, share, &is_new);
    }
    /* A replay that has begun does not know. */
    if (is_new)
        traffic_end_call(traffic_begin_call());
}

void host_writes_add_hooks(struct hsa_functions *hooks)
{
    static const struct write_watcher watcher = {enter_copy, leave_copy, give_to_mpi};
    hooks->signal_wait_scacquire = wait_for_signal;
    hooks->signal_load_relaxed = look_at_signal;
    write_watcher = &watcher;
}
