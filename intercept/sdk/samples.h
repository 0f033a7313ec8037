/* Samples of program counters, from the SDK to the writer. They are added up for each chosen dispatch, which is handed
 * on once it has ended and the GPU's buffers have been emptied since. A `dispatch` is the SDK's number for one. */
#pragma once

#include "intercept/sample_batch.h"
#include "intercept/sdk/plugin.h"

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
