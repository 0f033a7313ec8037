#include "preload/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/thread.h"
#include "preload/gpu.h"
#include "preload/messages.h"
#include "preload/row_files.h"

enum writer_state { WRITING, SUSPENDED, FINISHED };

struct writer {
    struct recording *recording;
    struct record_queue *queue;
    uint64_t delay;

    _Atomic uint32_t wakeups;
    atomic_uint tasks;
    _Atomic uint64_t asked, served;
    atomic_bool has_folder, has_left;

    struct folder folder;
    struct row_files files;
    struct messages messages;
    enum writer_state state;
    struct string_list last_words; /* The problems that only hold if the process has ended. */
};

static void wake(void *context)
{
    struct writer *writer = context;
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
    syscall(SYS_futex, &writer->wakeups, FUTEX_WAIT_PRIVATE, wakeups_seen, deadline == UINT64_MAX ? NULL : &span);
}

static uint64_t rows_deadline(struct writer *writer)
{
    return writer->state == SUSPENDED ? UINT64_MAX : record_queue_deadline(writer->queue, writer->delay);
}

static void write_rows(struct writer *writer)
{
    if (writer->state == SUSPENDED)
        return;
    struct record_batch batch = record_queue_take(writer->queue);
    /* What finishes after the end has been counted as lost already. */
    if (writer->state == FINISHED)
        row_files_discard(batch);
    else
        row_files_write(&writer->files, batch, &writer->folder, writer->recording);
}

static void set_state(struct writer *writer, enum writer_state state)
{
    struct recording *recording = writer->recording;
    bool finished = state != WRITING;
    writer->state = state;
    recording->takes_no_rows = state == FINISHED || writer->files.has_failed;
    pthread_mutex_lock(&recording->lock);
    recording->info.finished = finished;
    recording->info.rows_lost = finished ? recording->rows_expected - recording->info.rows_written : 0;
    pthread_mutex_unlock(&recording->lock);
}

static void finish(struct writer *writer, enum writer_state state)
{
    struct recording *recording = writer->recording;
    struct problems problems = {0};
    set_state(writer, state);
    uint64_t lost = recording->info.rows_lost;
    if (lost > 0 && !writer->files.has_failed && !memory_is_short())
        problems_add(&problems, PROBLEM_WARNING, NULL,
                     "some kernels have no row, as the process ended or destroyed their queue before they finished; "
                     "have it wait for them, with hipDeviceSynchronize");
    run_totals_stop(recording->totals, &problems);
    gpu_explain_silence(recording, &problems);
    for (size_t i = 0; i < problems.count; i++)
        string_list_add(&writer->last_words, problems.items[i].text);
    recording_report(recording, &problems);

    bool saved = folder_save_info(&writer->folder, recording);
    /* On a full disk the journal's blocks make room. Else it stays if it can name the kernels that were lost. */
    if (!saved || lost == 0)
        folder_remove_journal(&writer->folder);
    int error = saved || folder_save_info(&writer->folder, recording) ? 0 : errno;
    messages_print_news(&writer->messages, recording);
    messages_print_summary(recording, &writer->folder, error);
}

static void resume(struct writer *writer)
{
    folder_restore_journal(&writer->folder, writer->recording);
    recording_retract(writer->recording, &writer->last_words);
    string_list_destroy(&writer->last_words);
    messages_start_over(&writer->messages);
    set_state(writer, WRITING);
}

static void serve_with_folder(struct writer *writer, unsigned tasks)
{
    if (writer->state == SUSPENDED && (tasks & (TASK_RESUME | TASK_FINISH)))
        resume(writer);
    write_rows(writer);
    if (tasks & TASK_RENAME)
        folder_rename(&writer->folder, writer->recording);
    if (writer->state != WRITING)
        return;
    /* Both at once come from an exec that gave up waiting for us, and has failed since. */
    if ((tasks & TASK_FINISH) || (tasks & (TASK_SUSPEND | TASK_RESUME)) == TASK_SUSPEND) {
        finish(writer, tasks & TASK_FINISH ? FINISHED : SUSPENDED);
        return;
    }
    if (tasks & (TASK_RENAME | TASK_SAVE | TASK_RESUME))
        folder_save_info(&writer->folder, writer->recording);
    messages_print_news(&writer->messages, writer->recording);
}

/* Returns whether the thread is to go on. */
static bool serve(struct writer *writer)
{
    uint64_t asked = writer->asked;
    unsigned tasks = atomic_exchange(&writer->tasks, 0);
    if (tasks & TASK_OPEN) {
        writer->has_folder = folder_create(&writer->folder, writer->recording);
        if (!writer->has_folder)
            messages_print_no_folder(writer->recording, writer->folder.root, errno);
    }
    if (writer->has_folder && (tasks != 0 || rows_deadline(writer) <= clock_now()))
        serve_with_folder(writer, tasks);
    if ((tasks & TASK_LEAVE) || !writer->has_folder)
        writer->has_left = true;
    bool goes_on = !writer->has_left;
    writer->served = asked;
    return goes_on;
}

static void *run(void *context)
{
    struct writer *writer = context;
    for (uint32_t seen = writer->wakeups; serve(writer); seen = writer->wakeups)
        sleep_until(writer, seen, rows_deadline(writer));
    return NULL;
}

void writer_ask(struct writer *writer, enum writer_task task)
{
    writer->tasks |= task;
    writer->asked++;
    wake(writer);
}

static void wait_until_served(const struct writer *writer)
{
    /* Long enough for a slow disk. It also ends the wait if a signal handler has interrupted a holder of our locks. */
    const uint64_t patience = 30 * SECOND;
    uint64_t asked = writer->asked;
    for (uint64_t start = clock_now(); writer->served < asked && clock_now() - start < patience;)
        clock_nap(50 * MICROSECOND);
}

void writer_do(struct writer *writer, enum writer_task task)
{
    writer_ask(writer, task);
    if (writer->has_left)
        serve(writer);
    else
        wait_until_served(writer);
}

bool writer_start(struct recording *recording)
{
    struct writer *writer = recording->writer = allocate(1, sizeof *writer);
    writer->recording = recording;
    writer->queue = record_queue_create();
    /* The other half is for the collector to notice a row, and for the write itself. */
    writer->delay = settings_number(&recording->setup->settings, SETTING_FLUSH_INTERVAL) * MILLISECOND / 2;
    writer_ask(writer, TASK_OPEN);

    pthread_t thread;
    int error = start_quiet_thread(&thread, "pmctap-write", run, writer);
    if (error != 0) {
        message("not profiling: cannot start a thread: %s; raise the limit on processes (ulimit -u)", strerror(error));
        return false;
    }
    pthread_detach(thread);
    wait_until_served(writer);
    if (writer->served == 0)
        message("not profiling: the output folder does not answer; give --output (PMCTAP_OUTPUT) another");
    return writer->has_folder;
}

void writer_push(struct writer *writer, const struct dispatch_record *record)
{
    record_queue_push(writer->queue, record, wake, writer);
}
