/* Samples of program counters, from the SDK to the writer. They are added up for each chosen dispatch, which is handed
 * on once it has ended and the GPU's buffers have been emptied since. A `dispatch` is the SDK's number for one. */
#pragma once

#include "common/problems.h"
#include "common/text.h"
#include "intercept/sdk/plugin.h"
#include "record/pc_samples.h"

struct settings;

/* Comes before the SDK starts. Without it, or without --pc-sampling, all the rest does nothing. */
void samples_prepare(const struct settings *settings);

/* For the plug-in; NULL if nothing is to be sampled. */
const struct sdk_sample_listener *samples_listener(void);

/* Before the first dispatch. */
void samples_start(const struct sdk_plugin *plugin, bool other_client_counts);

/* Any thread. The first is for a chosen dispatch, before it can run; the second takes any. */
void samples_expect(uint64_t dispatch, uint64_t dispatch_id, uint32_t gpu_id);
void samples_see_end(uint64_t dispatch);

/* Hands on the dispatches that have ended, or gives up after a while. Safe in a signal handler. */
void samples_drain(void);

/* The same, before the runtime or the SDK goes away. Later dispatches get no samples. */
void samples_stop(void);

void samples_after_fork(void);

/* A code object that a sample points into. Its bytes are a mapping, which is for the taker to unmap. They may be a
 * file's, so leave reading them to system calls. */
struct sampled_code {
    uint64_t number;
    void *mapping;
    size_t skipped, size; /* The object lies `skipped` bytes into the mapping. */
};

/* What is ready to be written. Start from {0}. */
struct sample_batch {
    struct text rows; /* Of SAMPLES_FILE_NAME, for whole dispatches. */
    uint64_t samples, invalid;
    struct sampled_code *code;
    size_t code_count;
    struct sampled_gpu *gpus; /* Each comes once, with its first dispatch. */
    size_t gpu_count;
    struct problems problems;
};

/* Takes what has come about since the last call. One thread. */
struct sample_batch samples_take(void);
