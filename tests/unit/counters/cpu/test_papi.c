/* Runs on the real PAPI, or on the one that PMCTAP_TEST_PAPI names. Page faults are the known quantity. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/problems.h"
#include "counters/cpu/event_list.h"
#include "counters/cpu/papi.h"
#include "tests/workloads/fresh_pages.h"
#include "tests/workloads/own_counters.h"

enum { PAGES = 1000, SLACK = 100, THREADS = 4 };

static const char *papi_lib;
static struct cpu_counters *faults;

/* The faults that the counter saw while the pages were touched, or -1. */
static long count_touching(long pages)
{
    uint64_t before[CPU_COUNTER_LIMIT], after[CPU_COUNTER_LIMIT];
    if (!cpu_counters_read(faults, before))
        return -1;
    touch_fresh_pages(pages);
    return cpu_counters_read(faults, after) ? (long)(after[0] - before[0]) : -1;
}

static bool counts_rightly(long pages)
{
    long counted = count_touching(pages);
    return counted >= pages && counted < pages + SLACK;
}

static int count_descriptors(void)
{
    int count = 0;
    for (int number = 0; number < DESCRIPTORS_SEARCHED; number++)
        count += is_counter_descriptor(number);
    return count;
}

static void *count_in_thread(void *pages)
{
    return counts_rightly(*(long *)pages) ? pages : NULL;
}

static void each_thread_counts_its_own_work_and_frees_its_counters(void **state)
{
    (void)state;
    assert_true(counts_rightly(PAGES));
    int before = count_descriptors();
    pthread_t threads[THREADS];
    long pages[THREADS];
    for (int i = 0; i < THREADS; i++) {
        pages[i] = (i + 1) * PAGES;
        assert_int_equal(pthread_create(&threads[i], NULL, count_in_thread, &pages[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(count_descriptors(), before);
}

static void a_forked_child_counts_itself_and_leaves_the_parent_counting(void **state)
{
    (void)state;
    assert_true(counts_rightly(PAGES));
    pid_t child = fork();
    if (child == 0)
        _exit(count_descriptors() == 0 && count_touching(1) == -1 && counts_rightly(2 * PAGES) ? 0 : 1);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(counts_rightly(PAGES));
}

static void descriptors_stay_out_of_the_way_and_end_at_exec(void **state)
{
    (void)state;
    assert_true(counts_rightly(PAGES));
    assert_int_equal(count_descriptors(), 2);
    for (int number = 0; number < DESCRIPTORS_SEARCHED; number++)
        if (is_counter_descriptor(number))
            assert_true(number > SLACK && (fcntl(number, F_GETFD) & FD_CLOEXEC));
}

static void files_that_took_over_our_descriptors_are_left_alone(void **state)
{
    (void)state;
    uint64_t before[CPU_COUNTER_LIMIT] = {0}, after[CPU_COUNTER_LIMIT];
    assert_true(counts_rightly(PAGES) && cpu_counters_read(faults, before));
    struct taken_descriptors taken = take_over_counter_descriptors();
    assert_int_equal(taken.count, 2);
    errno = EDOM;
    assert_false(cpu_counters_read(faults, after));
    assert_int_equal(errno, EDOM);
    assert_true(cpu_counters_read(faults, after) && after[0] >= before[0]);
    assert_true(counts_rightly(PAGES));
    assert_true(are_untouched(&taken));
    for (int i = 0; i < taken.count; i++)
        close(taken.numbers[i]);
}

static void a_thread_without_descriptors_has_no_reading_and_a_reason(void **state)
{
    (void)state;
    enum { TINY_LIMIT = 8 };
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){TINY_LIMIT, usual.rlim_max});
    pthread_t thread;
    long pages = 1;
    void *result;
    pthread_create(&thread, NULL, count_in_thread, &pages);
    pthread_join(thread, &result);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_null(result);
    assert_contains(cpu_counters_failure(faults), "ulimit -n");
}

static uint64_t read_own(int descriptor)
{
    uint64_t count = 0;
    return read(descriptor, &count, sizeof count) == sizeof count ? count : 0;
}

static uint64_t reads_so_far(void)
{
    SCOPED(text) statistics = {0};
    read_file("/proc/thread-self/io", SIZE_MAX / 2, &statistics);
    const char *line = strstr(text_string(&statistics), "syscr:");
    return line ? strtoull(line + strlen("syscr:"), NULL, 10) : 0;
}

struct clock_trials {
    struct cpu_counters *counters;
    int agreed_awake, agreed_asleep;
    uint64_t reads;
};

enum { TRIALS = 40, QUICK_READINGS = 1000 };

/* The kernel's own readings, just outside and just inside ours, bound what we may count. */
static bool agrees_with_kernel(struct cpu_counters *counters, int own, bool sleeps)
{
    const uint64_t span = 200 * MICROSECOND, slack = span / 10;
    uint64_t before, after, outer = read_own(own);
    bool has_counts = cpu_counters_read(counters, &before);
    uint64_t inner = read_own(own);
    for (uint64_t end = clock_now() + span; clock_now() < end;)
        if (sleeps)
            clock_nap(span);
    inner = read_own(own) - inner;
    has_counts &= cpu_counters_read(counters, &after);
    outer = read_own(own) - outer;
    return has_counts && after - before + slack >= inner && after - before <= outer + slack;
}

static void *try_task_clock(void *context)
{
    struct clock_trials *trials = context;
    struct perf_event_attr event = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof event, .config = PERF_COUNT_SW_TASK_CLOCK, .exclude_kernel = 1};
    int own = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    for (int i = 0; i < TRIALS; i++) {
        trials->agreed_awake += agrees_with_kernel(trials->counters, own, false);
        trials->agreed_asleep += agrees_with_kernel(trials->counters, own, true);
    }
    close(own);
    uint64_t before = reads_so_far(), value;
    for (int i = 0; i < QUICK_READINGS; i++)
        cpu_counters_read(trials->counters, &value);
    trials->reads = reads_so_far() - before;
    return NULL;
}

static void the_task_clock_alone_is_the_kernels_and_seldom_costs_a_system_call(void **state)
{
    (void)state;
    static const char *const name = "perf::TASK-CLOCK";
    static struct clock_trials trials;
    SCOPED(problems) problems = {0};
    trials.counters = cpu_counters_create(&name, 1, papi_lib, false, &problems);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, try_task_clock, &trials), 0);
    pthread_join(thread, NULL);
    /* An interrupt within a reading can move its time to the next. */
    assert_true(trials.agreed_awake > TRIALS / 2 && trials.agreed_asleep > TRIALS / 2);
    assert_true(trials.reads < QUICK_READINGS / 2);
}

static void each_fault_names_its_cause_and_spares_the_other_events(void **state)
{
    (void)state;
    static const struct {
        const char *name, *words;
        enum severity severity;
    } cases[] = {
        {"PAPI_TOT_CYK", "did you mean PAPI_TOT_CYC?", PROBLEM_MISTAKE},
        {"perf::PAGE-FAULT", "did you mean perf::PAGE-FAULTS?", PROBLEM_MISTAKE},
        {"perf::TASK-CLOCK:period=1000", "leave out the qualifier :period", PROBLEM_MISTAKE},
        {"perf::TASK-CLOCK:u=1:FREQ=10", "leave out the qualifier :freq", PROBLEM_MISTAKE},
        {"rocm:::SQ_WAVES:device=0", "stay off", PROBLEM_MISTAKE},
        {"no_such_pmu::CYCLES", "no such event on this CPU", PROBLEM_WARNING},
        {"L2D_CACHE_REFILL_L3D_MISS_PFTGT_HIT", "was removed (FUJITSU-MONAKA", PROBLEM_WARNING},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *names[] = {cases[i].name, "perf::FAULTS"};
        struct problems problems = {0}, mistakes = {0};
        static struct cpu_counters *kept[COUNT_OF(cases)];
        kept[i] = cpu_counters_create(names, 2, papi_lib, false, &problems);
        assert_int_equal(cpu_counters_count(kept[i]), 1);
        assert_int_equal(cpu_counters_requested_index(kept[i], 0), 1);
        assert_int_equal(problems.count, 1);
        assert_string_equal(problems.items[0].subject, cases[i].name);
        assert_contains(problems.items[0].text, cases[i].words);
        assert_int_equal(problems.items[0].severity, cases[i].severity);
        cpu_counters_check_names(names, 2, papi_lib, &mistakes);
        assert_int_equal(mistakes.count, cases[i].severity == PROBLEM_MISTAKE);
        problems_destroy(&problems);
        problems_destroy(&mistakes);
    }
}

static void a_missing_papi_is_one_text_for_all_events(void **state)
{
    (void)state;
    static const char *const names[] = {"PAPI_TOT_CYC", "PAPI_TOT_INS"};
    static const char *const libraries[][2] = {{"/nowhere/libpapi.so", "did not load"}, {"libm.so.6", "is not PAPI"}};
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        struct problems problems = {0};
        assert_null(cpu_counters_create(names, 2, libraries[i][0], false, &problems));
        assert_int_equal(problems.count, 2);
        assert_string_equal(problems.items[0].text, problems.items[1].text);
        assert_contains(problems.items[0].text, libraries[i][1]);
        assert_contains(problems.items[0].text, "--papi-lib");
        problems_destroy(&problems);
    }
}

static void events_are_listed_with_their_unit_masks(void **state)
{
    (void)state;
    struct event_list list = event_list_create(papi_lib, NULL);
    size_t found = 0;
    for (size_t i = 0; i < list.count; i++)
        found += strcmp(list.events[i].name, "perf::PERF_COUNT_HW_CACHE_L1D:MISS") == 0;
    assert_int_equal(found, 1);
    event_list_destroy(&list);
}

static int create_counters(void **state)
{
    (void)state;
    /* A qualifier makes libpfm4 use the character tables that a new thread lacks. */
    static const char *const names[] = {"perf::PAGE-FAULTS:u=1", "perf::TASK-CLOCK"};
    papi_lib = getenv("PMCTAP_TEST_PAPI");
    struct problems problems = {0};
    faults = cpu_counters_create(names, 2, papi_lib, false, &problems);
    problems_print(&problems, PROBLEM_NOTE);
    problems_destroy(&problems);
    return cpu_counters_count(faults) == 2 ? 0 : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_counts_its_own_work_and_frees_its_counters),
        cmocka_unit_test(a_forked_child_counts_itself_and_leaves_the_parent_counting),
        cmocka_unit_test(descriptors_stay_out_of_the_way_and_end_at_exec),
        cmocka_unit_test(files_that_took_over_our_descriptors_are_left_alone),
        cmocka_unit_test(a_thread_without_descriptors_has_no_reading_and_a_reason),
        cmocka_unit_test(the_task_clock_alone_is_the_kernels_and_seldom_costs_a_system_call),
        cmocka_unit_test(each_fault_names_its_cause_and_spares_the_other_events),
        cmocka_unit_test(a_missing_papi_is_one_text_for_all_events),
        cmocka_unit_test(events_are_listed_with_their_unit_masks),
    };
    return cmocka_run_group_tests(tests, create_counters, NULL);
}
