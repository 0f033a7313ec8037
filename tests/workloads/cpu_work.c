/* CPU work with known numbers of page faults, in the shapes that trouble counters.
 *
 *   cpu_work threads N PAGES   N threads each touch that many fresh pages
 *   cpu_work fork PAGES        a forked child touches them and exits; then the parent does
 *   cpu_work leave PAGES       the main thread ends first, and another then touches them
 *   cpu_work close             takes over every descriptor of a counter
 *   cpu_work papi PAGES        counts the faults with PAPI itself, shuts PAPI down, and touches as many again */
/* Build with: -lpapi */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/workloads/fresh_pages.h"
#include "tests/workloads/own_counters.h"

enum { THREAD_LIMIT = 64 };

static void *touch(void *pages)
{
    touch_fresh_pages(*(long *)pages);
    return NULL;
}

static bool run_threads(long count, long pages)
{
    pthread_t threads[THREAD_LIMIT];
    for (long i = 0; i < count; i++)
        if (i == THREAD_LIMIT || pthread_create(&threads[i], NULL, touch, &pages) != 0)
            return false;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return true;
}

static pthread_t main_thread;
static long pages_for_survivor;

static void *outlive(void *unused)
{
    pthread_join(main_thread, NULL);
    touch_fresh_pages(pages_for_survivor);
    puts("ok");
    return unused;
}

static void leave(long pages)
{
    pthread_t survivor;
    main_thread = pthread_self();
    pages_for_survivor = pages;
    if (pthread_create(&survivor, NULL, outlive, NULL) == 0)
        pthread_exit(NULL);
}

static bool run_child(long pages)
{
    pid_t child = fork();
    if (child == 0) {
        touch_fresh_pages(pages);
        exit(EXIT_SUCCESS);
    }
    int status;
    bool is_well = waitpid(child, &status, 0) == child && status == 0;
    touch_fresh_pages(pages);
    return is_well;
}

static bool run_papi(long pages)
{
    int set = start_counting_faults();
    touch_fresh_pages(pages);
    bool is_well = stop_counting_faults(set) >= pages;
    touch_fresh_pages(pages);
    return is_well;
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    long last = strtol(argv[argc - 1], NULL, 0);
    bool is_well = false;
    if (strcmp(scenario, "threads") == 0 && argc == 4)
        is_well = run_threads(strtol(argv[2], NULL, 0), last);
    else if (strcmp(scenario, "fork") == 0)
        is_well = run_child(last);
    else if (strcmp(scenario, "leave") == 0)
        leave(last);
    else if (strcmp(scenario, "close") == 0)
        is_well = take_over_counter_descriptors().count > 0;
    else if (strcmp(scenario, "papi") == 0)
        is_well = run_papi(last);
    puts(is_well ? "ok" : "failed");
    return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
