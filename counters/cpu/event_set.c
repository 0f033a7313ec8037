#include "counters/cpu/event_set.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/sysfs.h"
#include "counters/cpu/descriptors.h"

enum { PARANOID_NO_KERNEL_EVENTS = 2, PARANOID_NOTHING = 3, DECIMAL = 10 };

/* These happen inside the kernel only, and so would read 0 under PAPI's default of counting user code. */
static const char *const kernel_events[] = {"CONTEXT-SWITCHES",
                                            "CS",
                                            "PERF_COUNT_SW_CONTEXT_SWITCHES",
                                            "CPU-MIGRATIONS",
                                            "MIGRATIONS",
                                            "PERF_COUNT_SW_CPU_MIGRATIONS",
                                            "CGROUP-SWITCHES",
                                            "PERF_COUNT_SW_CGROUP_SWITCHES"};

char *event_spelling(const char *name)
{
    const char *bare = ascii_starts_with(name, "perf::") ? name + strlen("perf::") : name;
    for (size_t i = 0; i < COUNT_OF(kernel_events); i++)
        if (ascii_compare(bare, kernel_events[i]) == 0)
            return format_string("%s:u=1:k=1", name);
    char *spelling = copy_string(name);
    for (char *letter = spelling; ascii_starts_with(name, "PAPI_") && *letter && *letter != ':'; letter++)
        *letter = ascii_upper(*letter);
    return spelling;
}

static bool step(struct event_set *set, int status)
{
    set->status = status;
    set->system_error = descriptors_take_error();
    return status == PAPI_OK;
}

/* PAPI refuses inheritance wherever it cannot open a hardware counter, though software events can inherit too. Our
 * descriptors then set the flag behind its back. */
static bool inherit(struct event_set *set)
{
    PAPI_option_t option = {.inherit = {.eventset = set->handle, .inherit = PAPI_INHERIT_ALL}};
    return step(set, set->papi->set_opt(PAPI_INHERIT, &option)) || set->papi->has_guarded_descriptors;
}

/* Before 5.7, PAPI reads with rdpmc even the events that have no hardware counter, and gives their stale counts. It
 * asks the kernel for a set that it believes to inherit, and our descriptors then clear the flag. */
static bool must_avoid_rdpmc(const struct papi *papi)
{
    return papi->major == 5 && papi->minor < 7 && papi->has_guarded_descriptors;
}

bool event_set_open(struct event_set *set, const struct papi *papi, bool all_threads)
{
    *set = (struct event_set){.papi = papi, .handle = PAPI_NULL};
    descriptors_open_for(set, all_threads);
    bool asks_to_inherit = all_threads || must_avoid_rdpmc(papi);
    return step(set, papi->create_eventset(&set->handle)) &&
           step(set, papi->assign_eventset_component(set->handle, CPU_COMPONENT)) && (!asks_to_inherit || inherit(set));
}

bool event_set_add(struct event_set *set, const char *event)
{
    return step(set, set->papi->add_named_event(set->handle, event));
}

bool event_set_start(struct event_set *set)
{
    set->is_running = step(set, set->papi->start(set->handle));
    return set->is_running && step(set, descriptors_are_counting(set) ? PAPI_OK : PAPI_ECNFLCT);
}

void event_set_close(struct event_set *set)
{
    if (set->is_running && set->papi->stop(set->handle, NULL) != PAPI_OK) {
        /* PAPI cannot stop a set that it cannot read, and frees a running set only with its thread. */
        papi_leave_thread(set->papi);
        papi_enter_thread(set->papi);
    } else if (set->handle != PAPI_NULL) {
        set->papi->cleanup_eventset(set->handle);
        set->papi->destroy_eventset(&set->handle);
    }
    descriptors_close(set);
}

static long paranoid_level(void)
{
    OWNED char *line = sysfs_line("/proc/sys/kernel", "perf_event_paranoid");
    return strtol(line, NULL, DECIMAL);
}

/* 0, or the errno with which the kernel refuses its plainest event of that type: cycles, or the CPU clock. */
static int kernel_refusal(enum perf_type_id type)
{
    struct perf_event_attr attributes = {
        .type = type, .size = sizeof attributes, .disabled = 1, .exclude_kernel = 1, .exclude_hv = 1};
    long opened = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (opened < 0)
        return errno;
    close((int)opened);
    return 0;
}

static char *explain_if_forbidden(bool by_papi)
{
    int refusal = kernel_refusal(PERF_TYPE_SOFTWARE);
    long level = paranoid_level();
    bool is_refused = refusal == EPERM || refusal == EACCES || refusal == ENOSYS;
    /* PAPI gives up at that level even where the kernel would let root count. */
    if (level >= PARANOID_NOTHING && (is_refused || by_papi))
        return format_string("kernel.perf_event_paranoid is %ld, which forbids CPU counters; ask an administrator for "
                             "sysctl kernel.perf_event_paranoid=2",
                             level);
    return is_refused ? copy_string("the system call perf_event_open is blocked (a container?); allow it, as Docker "
                                    "does with --cap-add PERFMON")
                      : NULL;
}

char *papi_explain_if_disabled(const struct papi *papi)
{
    /* The members up to this one have stood still since PAPI 5. */
    const PAPI_component_info_t *component = papi->get_component_info(CPU_COMPONENT);
    if (component && !component->disabled_reason[0])
        return NULL;
    char *cause = explain_if_forbidden(true);
    return cause ? cause
                 : format_string("PAPI %d.%d cannot count on this CPU (%s); name a newer one with --papi-lib",
                                 papi->major, papi->minor, component ? component->disabled_reason : "no component");
}

static bool has_no_hardware_counters(void)
{
    int refusal = kernel_refusal(PERF_TYPE_HARDWARE);
    return refusal == ENOENT || refusal == EOPNOTSUPP || refusal == ENODEV;
}

char *event_set_explain(const struct event_set *set)
{
    char *cause = explain_if_forbidden(false);
    if (cause)
        return cause;
    if (set->system_error == EMFILE || set->system_error == ENFILE)
        return copy_string("too few file descriptors are left for CPU counters; raise ulimit -n");
    if (set->status == PAPI_EPERM && paranoid_level() >= PARANOID_NO_KERNEL_EVENTS)
        return format_string("it counts inside the kernel, which kernel.perf_event_paranoid=%ld forbids; ask an "
                             "administrator for sysctl kernel.perf_event_paranoid=1",
                             paranoid_level());
    if (has_no_hardware_counters())
        return copy_string("the kernel offers no CPU counters here (a virtual machine?); pmctap list --cpu shows the "
                           "software events that work, such as perf::TASK-CLOCK");
    if (set->status == PAPI_ECNFLCT || set->status == PAPI_ECOUNT)
        return copy_string("the CPU has no counter left; ask for fewer events in --counters and --run-counters");
    if (set->status == PAPI_ENOEVNT)
        return copy_string("this CPU has no such event; pmctap list --cpu shows those that it has");
    const char *words = set->papi->strerror(set->status);
    return format_string("PAPI refused it (%s); pmctap list --cpu shows what can be counted", words ? words : "?");
}

bool event_is_countable(const struct papi *papi, const char *event, char **cause)
{
    struct event_set set;
    bool is_countable = event_set_open(&set, papi, false) && event_set_add(&set, event);
    if (!is_countable && cause)
        *cause = event_set_explain(&set);
    event_set_close(&set);
    return is_countable;
}
