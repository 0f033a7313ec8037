#include "counters/cpu/run_counters.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>

#include "common/ascii.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/string_list.h"
#include "common/sysfs.h"
#include "counters/cpu/descriptors.h"
#include "counters/cpu/event_set.h"
#include "counters/cpu/events.h"
#include "counters/cpu/papi.h"

#define UNPLACED SIZE_MAX

const char *const mummi_events[MUMMI_EVENT_COUNT] = {
    "PAPI_TOT_CYC", "PAPI_TOT_INS", "PAPI_L1_TCM", "PAPI_L2_TCM",  "PAPI_FML_INS", "PAPI_BR_TKN", "PAPI_L2_LDM",
    "PAPI_L2_STM",  "PAPI_FDV_INS", "PAPI_BR_CN",  "PAPI_TOT_IIS", "PAPI_CA_SHR",  "PAPI_CA_CLN", "PAPI_CA_ITV",
    "PAPI_BR_NTK",  "PAPI_BR_MSP",  "PAPI_FP_INS", "PAPI_RES_STL", "PAPI_L1_LDM",  "PAPI_L1_STM", "PAPI_L2_TCW",
    "PAPI_L2_DCA",  "PAPI_L2_DCR",  "PAPI_L2_DCW", "PAPI_L1_ICM",  "PAPI_BR_INS",  "PAPI_L1_DCH", "PAPI_L1_DCA",
    "PAPI_L1_DCM",  "PAPI_L1_TCA",  "PAPI_L1_ICA", "PAPI_FP_OPS",  "PAPI_L2_ICA",  "PAPI_TLB_DM", "PAPI_VEC_INS",
    "PAPI_L2_DCM",  "PAPI_L2_ICM",  "PAPI_L2_TCH", "PAPI_L2_TCA",  "PAPI_LD_INS",  "PAPI_SR_INS", "PAPI_TLB_IM",
    "PAPI_HW_INT",  "PAPI_L3_TCM",
};

struct run_counters_inside {
    const struct papi *papi;
    struct event_set set;
    size_t pass;
    bool is_running;
};

static struct string_list expand(const char *list)
{
    SCOPED(string_list) words = {0};
    struct string_list names = {0};
    string_list_split(&words, list ? list : "", ", \t\r\n");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (ascii_compare(word, MUMMI_PRESET) == 0)
            for (size_t event = 0; event < MUMMI_EVENT_COUNT; event++)
                string_list_add_once(&names, mummi_events[event]);
        else if (ascii_compare(word, "energy") != 0 && ascii_compare(word, "none") != 0)
            string_list_add_once(&names, word);
    }
    return names;
}

void run_counters_check(const char *list, const char *papi_lib, struct problems *problems)
{
    SCOPED(string_list) names = expand(list);
    cpu_counters_check_names((const char *const *)names.items, names.count, papi_lib, problems);
}

/* No table can say what fits: presets share native events, some events need one certain counter, and the kernel keeps
 * counters for itself. So PAPI is asked. Returns how many events the pass took. */
static size_t fill_pass(struct run_counters *counters, size_t pass)
{
    struct event_set set;
    size_t taken = 0;
    bool is_open = event_set_open(&set, counters->inside->papi, false);
    for (struct run_event *event = counters->events; event && event < counters->events + counters->event_count;
         event++) {
        if (event->pass != UNPLACED)
            continue;
        /* The first is taken in any case, so that planning ends; starting its pass will say what is wrong. */
        if ((is_open && event_set_add(&set, event->spelling)) || taken == 0) {
            event->pass = pass;
            taken++;
        }
    }
    event_set_close(&set);
    return taken;
}

struct run_counters *run_counters_create(const char *list, const char *papi_lib, struct problems *problems)
{
    struct run_counters *counters = allocate(1, sizeof *counters);
    counters->inside = allocate(1, sizeof *counters->inside);
    SCOPED(string_list) names = expand(list);
    papi_lock();
    SCOPED(cpu_events) events =
        cpu_events_resolve((const char *const *)names.items, names.count, USE_FOR_RUN, papi_lib, problems);
    counters->inside->papi = events.papi;
    for (const struct cpu_event *event = events.items; event < events.items + events.count; event++)
        if (event->spelling)
            *APPEND(counters->events, counters->event_count) = (struct run_event){
                .name = copy_string(event->name), .spelling = copy_string(event->spelling), .pass = UNPLACED};
    for (size_t placed = 0; placed < counters->event_count;)
        placed += fill_pass(counters, counters->pass_count++);
    papi_unlock();
    counters->pass_count += counters->pass_count == 0;
    cpu_events_report(&events, false, problems);
    return counters;
}

static void give_up(const struct run_counters *counters, const char *cause, struct problems *problems)
{
    for (size_t i = 0; i < counters->event_count; i++)
        if (counters->events[i].pass == counters->inside->pass)
            problems_add(problems, PROBLEM_WARNING, counters->events[i].name, "no --run-counters: %s", cause);
}

void run_counters_start(struct run_counters *counters, size_t pass, struct problems *problems)
{
    struct run_counters_inside *inside = counters->inside;
    inside->pass = pass;
    if (counters->event_count == 0 || pass >= counters->pass_count)
        return;
    papi_lock();
    papi_enter_thread(inside->papi);
    bool is_well = event_set_open(&inside->set, inside->papi, true);
    for (size_t i = 0; is_well && i < counters->event_count; i++)
        if (counters->events[i].pass == pass)
            is_well = event_set_add(&inside->set, counters->events[i].spelling);
    inside->is_running = is_well && event_set_start(&inside->set);
    if (!inside->is_running) {
        OWNED char *cause = event_set_explain(&inside->set);
        give_up(counters, cause, problems);
        event_set_close(&inside->set);
    }
    papi_unlock();
}

void run_counters_stop(struct run_counters *counters, struct problems *problems)
{
    struct run_counters_inside *inside = counters->inside;
    if (!inside->is_running)
        return;
    OWNED long long *reading = allocate(counters->event_count, sizeof *reading);
    papi_lock();
    bool has_reading =
        descriptors_are_counting(&inside->set) && inside->papi->read(inside->set.handle, reading) == PAPI_OK;
    papi_unlock();
    if (!has_reading) {
        give_up(counters,
                "the program closed their file descriptors, or other events took their hardware counters; "
                "count fewer CPU events at once, or run the program without a wrapper that closes files",
                problems);
        return;
    }
    const long long *next = reading;
    for (struct run_event *event = counters->events; event && event < counters->events + counters->event_count; event++)
        if (event->pass == inside->pass)
            event->count = count_cell((uint64_t)*next++);
}

enum { BYTES_PER_PROCESSOR = 4096 };

static const double kilohertz_per_gigahertz = 1e6, kilohertz_per_megahertz = 1e3;

/* What follows the colon in a line about `key`, or NULL. */
static const char *value_of(const char *line, const char *key)
{
    const char *colon = strchr(line, ':');
    return colon && strncmp(line, key, strlen(key)) == 0 ? colon + 1 + strspn(colon + 1, " \t") : NULL;
}

/* The kernel prints MHz with three decimals, and strtod would want the program's decimal mark. */
static double kilohertz_in_cpuinfo(int cpu)
{
    /* Not stdio, which needs malloc: the process may be ending in a signal handler. */
    SCOPED(text) file = {0};
    read_file("/proc/cpuinfo", (size_t)(cpu + 1) * BYTES_PER_PROCESSOR, &file);
    char *rest = (char *)text_string(&file);
    uint64_t processor = UINT64_MAX, megahertz = 0, kilohertz = 0;
    for (const char *line; megahertz == 0 && (line = strsep(&rest, "\n"));) {
        const char *number = value_of(line, "processor"), *clock = value_of(line, "cpu MHz");
        if (number)
            ascii_read_number(&number, INT_MAX, &processor);
        if (clock && processor == (uint64_t)cpu && ascii_read_number(&clock, INT_MAX, &megahertz) && *clock++ == '.')
            ascii_read_number(&clock, (uint64_t)kilohertz_per_megahertz, &kilohertz);
    }
    return (double)megahertz * kilohertz_per_megahertz + (double)kilohertz;
}

double cpu_frequency_now(void)
{
    int cpu = sched_getcpu();
    char path[PATH_MAX];
    uint64_t kilohertz;
    snprintf(path, sizeof path, "%s/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", sysfs_root(), cpu);
    return (sysfs_number(path, &kilohertz) ? (double)kilohertz : kilohertz_in_cpuinfo(cpu)) / kilohertz_per_gigahertz;
}
