/* The thread that gives dispatches their turns and collects their rows. */
#pragma once

#include "intercept/hsa/queue.h"

/* Starts it unless it runs. Any thread. */
bool collector_start(char **why);

/* For when the runtime shuts down, once every queue has been removed and destroyed. */
void collector_stop(void);

void collector_add_queue(struct queue *queue);

/* Gives the queue's last packets a moment to finish. The collector does not touch it after this. */
void collector_remove_queue(struct queue *queue);

bool collector_is_running(void);

/* After turns_begin_upload: waits for the counted kernels on the GPUs, and flags those that stay too long. */
void collector_make_way_for_upload(void);

/* Makes a system call, so not for a launch. Only while the collector runs. */
void collector_wake(void);

/* A packet that takes 1 from this signal wakes the collector. */
hsa_signal_t collector_alarm(void);

/* Another row is on its way. Any thread. */
void collector_expect_row(void);

enum drain {
    DRAIN_FINISHED, /* Little more than what the GPU has finished already. */
    DRAIN_AT_EXIT,  /* What is in flight too, while it keeps moving. */
};

/* Waits, never for ever, until the rows expected so far have been delivered. Safe in a signal handler. */
void collector_drain(enum drain drain);

/* Whether there has been a DRAIN_AT_EXIT. */
bool collector_is_exiting(void);

void collector_after_fork(void);
