/* Records on their way from a worker to the command. */
#pragma once

#include "cli/formats/formats.h"
#include "cli/workers/wire.h"

/* What the receiver makes of a name. */
struct wired_name {
    const char *kernel;
    size_t kernel_index;
};

/* Each side's memory of the names that have passed, by the sender's kernel_index. Start from {0} for each share. */
struct wired_names {
    struct wired_name *items[RECORD_KIND_COUNT];
    size_t counts[RECORD_KIND_COUNT];
    struct record_buffer *buffer; /* the receiver's, in which names get their place and their index */
};

void wired_names_destroy(struct wired_names *names);

/* All of a buffer's names, in order. */
void wired_names_send_all(const struct record_buffer *buffer, struct wire *wire);
void wired_names_take_all(struct wired_names *names, struct wire *wire);

/* A dispatch with its name, times, Dispatch_ID, GPU_ID and process, and the first of its counts that is of the GPU. */
void times_send(const struct record *dispatch, const bool *is_gpu_counter, size_t counter_count, struct wire *wire);
/* After wired_names_take_all(). `counters` must be empty, and it returns the one that the caller is to empty again. */
struct cell *times_take(struct record *dispatch, struct cell *counters, const struct wired_names *names,
                        struct wire *wire);

/* With that many columns, but without device, process or counters. */
void record_send(const struct record *record, size_t column_count, struct wired_names *names, struct wire *wire);
/* Its texts lie in the message, but for its name. */
void record_take(struct record *record, struct cell *columns, size_t column_count, struct wired_names *names,
                 struct wire *wire);
