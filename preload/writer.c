#include "preload/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/host/mpi_call.h"
#include "intercept/thread.h"
#include "preload/gpu_life.h"
#include "preload/kernel_queue.h"
#include "preload/messages.h"
#include "preload/row_files.h"
#include "preload/sample_files.h"
#include "preload/traced_queue.h"

enum writer_state { WRITING, SUSPENDED, FINISHED };

/* How often the journal is copied to the folder, and what has failed is tried again. */
static const uint64_t round_interval = 250 * MILLISECOND;

struct writer {
    struct recording *recording;
    struct kernel_queue kernels;
    struct traced_queue traced;
    uint64_t delay;

    _Atomic uint32_t wakeups;
    atomic_uint tasks;
    _Atomic uint64_t asked, served;
    _Atomic uint64_t stuck_at; /* The step, plus 1, for which somebody has waited in vain. */
    atomic_bool is_refused, has_left, has_dropped;
    pthread_mutex_t stand_in; /* Held by whoever does the thread's work after it has left. */

    struct folder folder;
    struct row_files files;
    struct sample_files samples;
    struct messages messages;
    enum writer_state state;
    uint64_t next_round;
    bool needs_save, was_full, has_told_of_drops;
    uint64_t open_ranges; /* At the end. They are not lost, as they never became whole. */
};

static void wake(struct writer *writer)
{
    int saved_errno = errno;
    writer->wakeups++;
    syscall(SYS_futex, &writer->wakeups, FUTEX_WAKE_PRIVATE, 1);
    errno = saved_errno;
}

static void sleep_until(struct writer *writer, uint32_t wakeups_seen, uint64_t deadline)
{
    uint64_t now = clock_now();
    if (deadline <= now)
        return;
    struct timespec span = {(time_t)((deadline - now) / SECOND), (long)((deadline - now) % SECOND)};
    syscall(SYS_futex, &writer->wakeups, FUTEX_WAIT_PRIVATE, wakeups_seen, &span);
}

/* When the waiting records must be taken, or UINT64_MAX. */
static uint64_t rows_deadline(struct writer *writer)
{
    if (writer->state == SUSPENDED)
        return UINT64_MAX;
    uint64_t kernels = kernel_queue_deadline(&writer->kernels, writer->delay);
    uint64_t traced = traced_queue_deadline(&writer->traced, writer->delay);
    return traced < kernels ? traced : kernels;
}

static void take_kernel(void *context, const struct measurement *record)
{
    struct writer *writer = context;
    if (writer->state != FINISHED)
        row_files_add(&writer->files, record, writer->recording);
    region_release(record->dispatch.region);
}

static void take_traced(void *context, const struct traced_row *row)
{
    struct writer *writer = context;
    if (writer->state != FINISHED)
        row_files_add_traced(&writer->files, row, writer->recording);
    traced_row_release(row);
}

/* Makes rows of all that are waiting. What finishes after the end has been counted as lost already. */
static void take_records(struct writer *writer)
{
    kernel_queue_take(&writer->kernels, take_kernel, writer);
    traced_queue_take(&writer->traced, take_traced, writer);
}

static void write_rows(struct writer *writer)
{
    struct recording *recording = writer->recording;
    recording->writer_steps++;
    take_records(writer);
    row_files_write(&writer->files, &writer->folder, recording);
    bool was_full = atomic_exchange(&recording->takes_no_rows, row_files_are_full(&writer->files));
    if (recording->takes_no_rows && !was_full) {
        struct problems problems = {0};
        row_files_explain(&writer->files, &writer->folder, &problems);
        recording_report(recording, &problems);
        writer->was_full = true;
    }
    if (writer->has_dropped && !writer->has_told_of_drops) {
        writer->has_told_of_drops = true;
        recording_warn(recording, "rows were dropped while the output folder's disk did not answer; give --output "
                                  "(PMCTAP_OUTPUT) a folder on another");
    }
}

/* How many rows of that kind have begun, and not ended. */
static uint64_t count_open(const struct writer *writer, enum record_kind kind)
{
    uint64_t settled = writer->files.added[kind] + writer->recording->abandoned[kind];
    uint64_t owed = journal_owed(writer->recording->journal, kind);
    return owed > settled ? owed - settled : 0;
}

static void set_state(struct writer *writer, enum writer_state state)
{
    struct recording *recording = writer->recording;
    bool finished = state != WRITING;
    writer->state = state;
    recording->takes_no_rows = state == FINISHED || row_files_are_full(&writer->files);
    journal_owe(recording->journal, RECORD_RANGE, writer->open_ranges);
    writer->open_ranges = finished ? count_open(writer, RECORD_RANGE) : 0;
    journal_cancel(recording->journal, RECORD_RANGE, writer->open_ranges);
    pthread_mutex_lock(&recording->lock);
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
        struct traced_count *count = &recording->process.traced[kind];
        uint64_t owed = journal_owed(recording->journal, kind);
        count->rows_lost = finished && owed > count->rows_written ? owed - count->rows_written : 0;
    }
    recording->process.finished = finished;
    recording->process.end_ns = finished ? count_cell(clock_now()) : (struct cell){CELL_EMPTY};
    recording->process.rows_lost = finished ? recording->rows_expected - recording->process.rows_written : 0;
    pthread_mutex_unlock(&recording->lock);
}

static void explain_traced_rows(const struct writer *writer, struct problems *problems)
{
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_RANGE; kind++)
        if (count_open(writer, kind) > 0)
            problems_add(problems, PROBLEM_WARNING, NULL,
                         "some %s have no row, as the process ended before they did; have it wait for them",
                         kind_specs[kind].plural);
    const struct process *process = &writer->recording->process;
    if (process->traced[RECORD_MPI_CALL].is_traced && process->ranks > 1 && !mpi_has_started())
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "no MPI calls were traced, as MPI_Init was not seen; if the program uses MPI, link that as a "
                     "shared library");
    if (writer->open_ranges > 0)
        problems_add(problems, PROBLEM_NOTE, NULL, "%" PRIu64 " %s never closed, and so left out of %s",
                     writer->open_ranges, writer->open_ranges == 1 ? "range was" : "ranges were",
                     kind_specs[RECORD_RANGE].file_name);
}

static void report_last_words(struct writer *writer)
{
    struct recording *recording = writer->recording;
    struct problems *problems = &recording->last_words;
    if (writer->files.error && !row_files_are_full(&writer->files))
        row_files_explain(&writer->files, &writer->folder, problems);
    else if (recording->process.rows_lost > 0 && !writer->was_full && !writer->has_dropped && !memory_is_short())
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "some kernels have no row, as the process ended or destroyed their queue before they finished; "
                     "have it wait for them, with hipDeviceSynchronize");
    explain_traced_rows(writer, problems);
    sample_files_explain(&writer->samples, &writer->folder, problems);
    run_totals_stop(recording->totals, problems);
    gpu_explain_silence(recording, problems);
}

static void finish(struct writer *writer, enum writer_state state)
{
    struct recording *recording = writer->recording;
    /* Whoever is about to kill the process waits until its folder is in order. */
    journal_flushed(recording->journal, 0);
    /* The program may have left no descriptors but ours. */
    folder_let_go(&writer->folder);
    write_rows(writer);
    row_files_close(&writer->files);
    sample_files_write(&writer->samples, samples_take, &writer->folder, recording);
    set_state(writer, state);
    report_last_words(writer);
    int error = folder_conclude(&writer->folder, recording) ? 0 : errno;
    journal_flushed(recording->journal, journal_ended(recording->journal));
    messages_print_news(&writer->messages, recording);
    if (writer->folder.path)
        messages_print_summary(recording, &writer->folder, error);
    else
        messages_print_no_folder(recording, writer->folder.root, error);
}

static void resume(struct writer *writer)
{
    problems_destroy(&writer->recording->last_words);
    set_state(writer, WRITING);
}

static void keep_writing(struct writer *writer, unsigned tasks, uint64_t now)
{
    struct recording *recording = writer->recording;
    bool is_round = tasks != 0 || now >= writer->next_round;
    uint64_t ended = journal_ended(recording->journal);
    if (tasks & TASK_RENAME)
        folder_rename(&writer->folder, recording);
    if (tasks != 0 || rows_deadline(writer) <= now ||
        (is_round && (writer->files.error || journal_is_awaited(recording->journal)))) {
        write_rows(writer);
        journal_flushed(recording->journal, ended);
        if (writer->traced.oldest_ns != 0)
            journal_hold(recording->journal);
    }
    if (!is_round)
        return;
    writer->next_round = now + round_interval;
    writer->needs_save |= sample_files_write(&writer->samples, samples_take, &writer->folder, recording);
    if (tasks != 0 || journal_has_news(recording->journal))
        folder_save_journal(&writer->folder, recording);
    if (tasks != 0 || writer->needs_save)
        writer->needs_save = !folder_save_info(&writer->folder, recording);
    messages_print_news(&writer->messages, recording);
}

static void serve_tasks(struct writer *writer, unsigned tasks, uint64_t now)
{
    if (writer->state == SUSPENDED && (tasks & (TASK_RESUME | TASK_FINISH)))
        resume(writer);
    if (writer->state == FINISHED)
        take_records(writer);
    if (writer->state != WRITING)
        writer->next_round = now + round_interval;
    /* Both at once come from an exec that gave up waiting for us, and has failed since. */
    else if ((tasks & TASK_FINISH) || (tasks & (TASK_SUSPEND | TASK_RESUME)) == TASK_SUSPEND)
        finish(writer, tasks & TASK_FINISH ? FINISHED : SUSPENDED);
    else
        keep_writing(writer, tasks, now);
}

static bool may_pass(int error)
{
    return error == ENOSPC || error == EDQUOT || error == EMFILE || error == ENFILE || error == ENOMEM ||
           error == EIO || error == ESTALE || error == EINTR || error == EAGAIN;
}

static void open_folder(struct writer *writer)
{
    journal_sweep();
    writer->is_refused = !folder_reach(&writer->folder, writer->recording) && !may_pass(errno);
    if (writer->is_refused)
        messages_print_no_folder(writer->recording, writer->folder.root, errno);
}

uint64_t writer_serve(struct writer *writer, uint64_t now)
{
    uint64_t asked = writer->asked;
    unsigned tasks = atomic_exchange(&writer->tasks, 0);
    if (tasks & TASK_OPEN)
        open_folder(writer);
    if (!writer->is_refused)
        serve_tasks(writer, tasks, now);
    uint64_t rows_due = rows_deadline(writer);
    uint64_t due = rows_due < writer->next_round ? rows_due : writer->next_round;
    if ((tasks & TASK_LEAVE) || writer->is_refused)
        writer->has_left = true;
    writer->recording->writer_steps++;
    writer->served = asked;
    return due;
}

static void *run(void *context)
{
    struct writer *writer = context;
    while (!writer->has_left) {
        uint32_t seen = writer->wakeups;
        uint64_t due = writer_serve(writer, clock_now());
        if (!writer->has_left)
            sleep_until(writer, seen, due);
    }
    return NULL;
}

void writer_ask(struct writer *writer, enum writer_task task)
{
    writer->tasks |= task;
    writer->asked++;
    wake(writer);
}

static bool is_stuck(const struct writer *writer)
{
    return writer->stuck_at == writer->recording->writer_steps + 1;
}

static void wait_until_served(struct writer *writer)
{
    /* Long enough for a slow disk. It also ends the wait if a signal handler has interrupted a holder of our locks. */
    const uint64_t patience = 30 * SECOND;
    uint64_t asked = writer->asked;
    for (uint64_t start = clock_now(); writer->served < asked && !is_stuck(writer);) {
        if (clock_now() - start >= patience) {
            /* An exit asks several times, and must not wait for the same write at each. */
            writer->stuck_at = writer->recording->writer_steps + 1;
            return;
        }
        clock_nap(50 * MICROSECOND);
    }
}

/* Does not wait for long, as a signal handler may have interrupted the holder. */
static void stand_in(struct writer *writer, uint64_t now)
{
    int saved_errno = errno, cancel_state;
    struct timespec limit = {.tv_sec = time(NULL) + 3};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (pthread_mutex_timedlock(&writer->stand_in, &limit) == 0) {
        writer_serve(writer, now);
        pthread_mutex_unlock(&writer->stand_in);
    }
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void writer_do(struct writer *writer, enum writer_task task)
{
    writer_ask(writer, task);
    if (writer->has_left)
        stand_in(writer, clock_now());
    else
        wait_until_served(writer);
}

void writer_create(struct recording *recording)
{
    struct writer *writer = recording->writer = allocate(1, sizeof *writer);
    writer->recording = recording;
    kernel_queue_init(&writer->kernels);
    pthread_mutex_init(&writer->stand_in, NULL);
    /* The other half is for the collector to notice a row, and for the write itself. */
    writer->delay = settings_number(&recording->setup->settings, SETTING_FLUSH_INTERVAL) * MILLISECOND / 2;
    writer_ask(writer, TASK_OPEN);
}

bool writer_start(struct writer *writer)
{
    pthread_t thread;
    int error = start_quiet_thread(&thread, "pmctap-write", run, writer);
    if (error != 0) {
        message("not profiling: cannot start a thread: %s; raise the limit on processes (ulimit -u)", strerror(error));
        /* Without a folder, the other processes' rows would pass for the whole result. */
        journal_set_doubt(writer->recording->journal, DOUBT_UNSEEN_KERNELS, true);
        writer->has_left = true;
        writer_do(writer, TASK_FINISH);
        return false;
    }
    pthread_detach(thread);
    wait_until_served(writer);
    if (writer->served == 0)
        message("not profiling: the output folder does not answer; give --output (PMCTAP_OUTPUT) another");
    return writer->served > 0 && !writer->is_refused;
}

/* Copies a row in, unless its queue stays full for `patience`. */
typedef bool push_function(struct writer *writer, const void *row, uint64_t patience);

static bool push_measurement(struct writer *writer, const void *row, uint64_t patience)
{
    enum push_outcome outcome = kernel_queue_push(&writer->kernels, row, patience);
    if (outcome == PUSHED_WITH_NEW_DEADLINE)
        wake(writer);
    return outcome != QUEUE_IS_FULL;
}

static bool push_traced(struct writer *writer, const void *row, uint64_t patience)
{
    enum push_outcome outcome;
    for (uint64_t start = 0; (outcome = traced_queue_push(&writer->traced, row)) == QUEUE_IS_FULL;) {
        start = start ? start : clock_now();
        if (clock_now() - start >= patience)
            return false;
        wake(writer);
        clock_nap(100 * MICROSECOND);
    }
    if (outcome == PUSHED_WITH_NEW_DEADLINE) {
        journal_hold(writer->recording->journal);
        wake(writer);
    }
    /* Nobody would come back for it. */
    if (writer->has_left)
        stand_in(writer, clock_now() + writer->delay);
    return true;
}

/* Waits while the disk is behind, and gives up if that stands still. */
static bool push_patiently(struct writer *writer, push_function *push, const void *row)
{
    /* In many short waits, so that the time for which the whole process was stopped does not count. */
    enum { WAITS = 100 };
    const uint64_t wait = 100 * MILLISECOND;
    uint64_t steps = 0;
    for (int waits = 0; !push(writer, row, waits == 0 || is_stuck(writer) ? 0 : wait);) {
        if (is_stuck(writer)) {
            writer->has_dropped = true;
            return false;
        }
        uint64_t latest = writer->recording->writer_steps;
        waits = latest == steps ? waits + 1 : 1;
        steps = latest;
        if (waits > WAITS)
            writer->stuck_at = steps + 1;
    }
    return true;
}

void writer_push(struct writer *writer, const struct measurement *record)
{
    if (!push_patiently(writer, push_measurement, record))
        region_release(record->dispatch.region);
}

void writer_push_traced(struct writer *writer, const struct traced_row *row)
{
    if (!push_patiently(writer, push_traced, row)) {
        writer->recording->abandoned[row->kind]++;
        traced_row_release(row);
    }
}
