/* The library's start and end, and its answers to the hooks. */
#include <errno.h>
#include <sys/auxv.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/host/launch.h"
#include "preload/gpu_life.h"
#include "preload/messages.h"
#include "preload/traced_rows.h"
#include "preload/writer.h"

/* A set-uid program must not write where its caller chooses, the working directory included. */
static bool may_record(void)
{
    return !getauxval(AT_SECURE) && !is_second_copy();
}

static bool can_start(void)
{
    static atomic_bool has_complained;
    if (!may_record())
        return false;
    bool has_reserve = memory_take_reserve();
    if (!has_reserve && !atomic_exchange(&has_complained, true))
        messages_hold(copy_string("not profiling: no address space is left; raise the program's limit (ulimit -v)"));
    return has_reserve;
}

static void mpi_started(int rank, int size)
{
    if (can_start())
        recording_start(rank, size, NULL);
}

/* Launchers kill the other ranks as soon as one fails, which a rank may well do after this point. */
static void mpi_finalizing(void)
{
    struct recording *recording = recording_of_this_process();
    if (recording)
        writer_ask(recording->writer, TASK_SAVE);
}

static const struct launch_options *gpu_used(void)
{
    struct recording *recording = recording_current() || can_start() ? recording_start_for_gpu() : NULL;
    if (!recording && launch_any_seen())
        messages_print_held();
    return recording ? &recording->options : NULL;
}

static const struct launch_options *options(void)
{
    return &setup_get()->options;
}

__attribute__((format(printf, 1, 2))) static void warn(const char *format, ...)
{
    SCOPED(text) words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&words, format, arguments);
    va_end(arguments);
    recording_warn(recording_current(), text_string(&words));
}

static void ending(enum way_to_end ending)
{
    static const enum writer_task tasks[] = {
        [ENDING_EXIT_BEGINS] = TASK_SAVE, [ENDING_EXIT] = TASK_FINISH,        [ENDING_AT_ONCE] = TASK_FINISH,
        [ENDING_EXEC] = TASK_SUSPEND,     [ENDING_EXEC_FAILED] = TASK_RESUME, [ENDING_ABORT] = TASK_SAVE,
    };
    struct recording *recording = recording_of_this_process();
    if (!recording)
        return;
    gpu_at_ending(ending);
    writer_do(recording->writer, tasks[ending]);
}

const struct intercept_callbacks intercept_callbacks = {
    .mpi_started = mpi_started,
    .mpi_finalizing = mpi_finalizing,
    .gpu_used = gpu_used,
    .options = options,
    .warn = warn,
    .miss_kernels = recording_miss_kernels,
    .owe_row = traced_rows_owe,
    .settle_row = traced_rows_settle,
    .ending = ending,
    .killing = journal_await_rows,
};

static void end_at_exit(int status, void *unused)
{
    (void)status;
    (void)unused;
    ending(ENDING_EXIT);
}

static void end_at_once(void)
{
    ending(ENDING_AT_ONCE);
}

static void drop_inherited(void)
{
    recording_after_fork();
    launch_after_fork();
    ranges_after_fork();
    trace_after_fork();
    traced_rows_after_fork();
    gpu_after_fork();
}

/* A process whose main thread calls pthread_exit ends with its last thread, which must not be ours. */
static void let_writer_leave(void *unused)
{
    (void)unused;
    struct recording *recording = recording_of_this_process();
    if (recording && !recording->request)
        writer_do(recording->writer, TASK_LEAVE);
}

static void start_run_totals(void)
{
    struct problems problems = {0};
    if (setup_get()->settings.given[SETTING_RUN_COUNTERS] && !can_start()) {
        messages_print_held();
        return;
    }
    struct run_totals *totals = run_totals_create(setup_get(), &problems);
    struct recording *recording =
        totals || problems.count > 0 ? recording_start(JOB_UNKNOWN, JOB_UNKNOWN, totals) : NULL;
    if (recording)
        run_totals_begin(totals, &problems);
    recording_report(recording, &problems);
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    if (may_record()) {
        setup_get();
        gpu_at_start();
        /* Unlike atexit, this is not tied to our library, so it runs after the destructors of all others. */
        on_exit(end_at_exit, NULL);
        at_quick_exit(end_at_once);
        pthread_atfork(NULL, NULL, drop_inherited);
        pthread_key_t main_thread;
        if (pthread_key_create(&main_thread, let_writer_leave) == 0)
            pthread_setspecific(main_thread, &intercept_callbacks);
        start_run_totals();
    }
    errno = saved_errno;
}
