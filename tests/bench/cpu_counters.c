/* What a launch pays for its CPU counters, beside a region of PAPI's high-level interface, in CPU time of one run.
 *
 *   cpu_counters [EVENT...] */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/problems.h"
#include "common/string_list.h"
#include "counters/cpu/papi.h"

enum { PAIRS = 2000, ROUNDS = 15, MICROSECONDS_PER_SECOND = 1000000, NANOSECONDS_PER_MICROSECOND = 1000 };

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * MICROSECONDS_PER_SECOND + (double)now.tv_nsec / NANOSECONDS_PER_MICROSECOND;
}

static bool our_pair(struct cpu_counters *counters)
{
    uint64_t before[CPU_COUNTER_LIMIT], after[CPU_COUNTER_LIMIT];
    return cpu_counters_read(counters, before) && cpu_counters_read(counters, after);
}

static bool region_pair(struct cpu_counters *counters)
{
    (void)counters;
    return PAPI_hl_region_begin("launch") == PAPI_OK && PAPI_hl_region_end("launch") == PAPI_OK;
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv)
{
    struct string_list events = {0};
    for (int i = 1; i < argc; i++)
        string_list_add(&events, argv[i]);
    if (events.count == 0)
        string_list_add(&events, "perf::TASK-CLOCK");
    setenv("PAPI_EVENTS", string_list_join(&events, ","), 1);
    char folder[] = P_tmpdir "/pmctap-bench-XXXXXX";
    if (!mkdtemp(folder) || setenv("PAPI_OUTPUT_DIRECTORY", folder, 1) != 0)
        return EXIT_FAILURE;

    struct problems problems = {0};
    double start = microseconds();
    struct cpu_counters *counters =
        cpu_counters_create((const char *const *)events.items, events.count, NULL, false, &problems);
    problems_print(&problems, PROBLEM_NOTE);
    if (!counters || !our_pair(counters))
        return EXIT_FAILURE;
    double set_up = microseconds() - start;

    static bool (*const pairs[])(struct cpu_counters *) = {our_pair, region_pair};
    double costs[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int kind = 0; kind < 2; kind++) {
            start = microseconds();
            for (int i = 0; i < PAIRS; i++)
                if (!pairs[kind](counters)) {
                    puts("not measured: PAPI cannot count that event here, as on a CPU that is newer than it");
                    rmdir(folder);
                    return EXIT_SUCCESS;
                }
            costs[kind][round] = (microseconds() - start) / PAIRS;
        }
    }
    for (int kind = 0; kind < 2; kind++)
        qsort(costs[kind], ROUNDS, sizeof(double), ascending);
    double ours = costs[0][ROUNDS / 2], theirs = costs[1][ROUNDS / 2];
    printf("set-up %.0f us; pair of readings %.2f us; high-level region %.2f us; ratio %.2f\n", set_up, ours, theirs,
           ours / theirs);
    fflush(stdout);
    rmdir(folder);
    _exit(EXIT_SUCCESS); /* before PAPI writes its report */
}
