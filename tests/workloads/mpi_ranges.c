/* Does what its arguments say, in their order, with ranges as the cheapest rows and MPI to start the recording.
 *
 *   init        MPI_Init                       ranges N    N ranges, named by their numbers
 *   open        a range that stays open        threads N   N threads, four at a time, with 100 ranges each
 *   pause, resume                              cost N      N ranges, timed
 *   barrier     MPI_Barrier                    alarm N     ranges until a handler makes N more and exits
 *   fork        only a child goes on           close       closes the open range
 *   exec, failed-exec, _exit                   leave N     the main thread ends, and then another makes N ranges
 *   peak        prints the peak memory         stay        prints its pid and waits for a signal
 */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__attribute__((weak)) int roctxRangePushA(const char *name);
__attribute__((weak)) int roctxRangePop(void);
__attribute__((weak)) int roctxProfilerPause(uint64_t thread);
__attribute__((weak)) int roctxProfilerResume(uint64_t thread);

static long count;
static pthread_t main_thread;

static void *make_ranges(void *how_many)
{
    for (long i = 0; i < (long)how_many; i++) {
        char name[24];
        snprintf(name, sizeof name, "%ld", i);
        roctxRangePushA(name);
        roctxRangePop();
    }
    return NULL;
}

static void run_threads(void)
{
    for (long done = 0; done < count; done += 4) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, make_ranges, (void *)100);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}

static long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void time_ranges(void)
{
    long start = now(CLOCK_MONOTONIC), busy = now(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < count && roctxRangePushA; i++) {
        roctxRangePushA("step");
        roctxRangePop();
    }
    printf("elapsed=%ld launching=%ld\n", now(CLOCK_MONOTONIC) - start, now(CLOCK_THREAD_CPUTIME_ID) - busy);
}

static void *outlive_main(void *unused)
{
    (void)unused;
    pthread_join(main_thread, NULL);
    make_ranges((void *)count);
    exit(0);
}

static void end_in_handler(int number)
{
    (void)number;
    pthread_t thread;
    // NOLINTBEGIN(bugprone-signal-handler): the interrupted thread must stand still while another goes on
    pthread_create(&thread, NULL, make_ranges, (void *)count);
    pthread_join(thread, NULL);
    // NOLINTEND(bugprone-signal-handler)
    _exit(0);
}

static void await_alarm(void)
{
    /* The first calls take the dynamic linker's lock. */
    roctxRangePushA("before");
    roctxRangePop();
    signal(SIGALRM, end_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, NULL);
    for (;;) {
        roctxRangePushA("before");
        roctxRangePop();
    }
}

static void print_peak(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

#define ON(word, action)                                                                                               \
    if (strcmp(*words, word) == 0)                                                                                     \
    action

int main(int argc, char **argv)
{
    main_thread = pthread_self();
    for (char **words = argv + (argc > 0); *words; words++) {
        count = words[1] ? atol(words[1]) : 0;
        pthread_t thread;
        ON("init", MPI_Init(NULL, NULL));
        ON("ranges", make_ranges((void *)count));
        ON("open", roctxRangePushA("open"));
        ON("close", roctxRangePop());
        ON("threads", run_threads());
        ON("pause", roctxProfilerPause(0));
        ON("resume", roctxProfilerResume(0));
        ON("barrier", MPI_Barrier(MPI_COMM_WORLD));
        ON("cost", time_ranges());
        ON("alarm", await_alarm());
        ON("fork", if (fork() > 0) return wait(NULL) < 0);
        ON("exec", execlp("true", "true", NULL));
        ON("failed-exec", execl("/nowhere", "nothing", NULL));
        ON("_exit", _exit(0));
        ON("leave", (pthread_create(&thread, NULL, outlive_main, NULL), pthread_exit(NULL)));
        ON("peak", print_peak());
        ON("stay", (printf("%d\n", getpid()), fflush(stdout), pause()));
    }
    return 0;
}
