/* The thread that does all of the library's output. It takes no signals, so a closed pipe or a limit on file size
 * cannot end the program, and an ending in a signal handler needs only to wait for it. */
#pragma once

#include "intercept/host/trace.h"
#include "preload/recording.h"

enum writer_task {
    TASK_OPEN = 1,
    TASK_RENAME = 2, /* The rank has changed. */
    TASK_SAVE = 4,   /* Writes the waiting rows and process.json, and prints new problems. */
    TASK_FINISH = 8,
    TASK_SUSPEND = 16, /* Finishes, but keeps later rows waiting in case the process goes on, as after a failed exec. */
    TASK_RESUME = 32,
    TASK_LEAVE = 64, /* The thread ends; later tasks are done by whoever asks. */
};

/* Sets recording->writer, with TASK_OPEN asked for. */
void writer_create(struct recording *recording);

/* Starts the thread, and waits until it has tried to make the folder. Says why if it returns false. */
bool writer_start(struct writer *writer);

/* What the thread does each time that it wakes: the tasks asked for, and all that is due at `now`. Returns when more
 * will be due, unless a row or a task comes first. */
uint64_t writer_serve(struct writer *writer, uint64_t now);

/* Both are safe in a signal handler. The second waits for the task, but not for ever. */
void writer_ask(struct writer *writer, enum writer_task task);
void writer_do(struct writer *writer, enum writer_task task);

/* Waits while the disk is behind. If that stands still, the row is dropped, and so counts as lost. For the collector
 * thread. */
void writer_push(struct writer *writer, const struct measurement *record);

/* Likewise for any thread, and takes the row's references over. Preserves errno. */
void writer_push_traced(struct writer *writer, const struct traced_row *row);
