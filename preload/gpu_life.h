/* The GPU's part in the library's life, which a build without ROCm leaves out. */
#pragma once

#include "preload/recording.h"

#if PMCTAP_GPU

void gpu_at_start(void);

/* Waits for the rows that this ending leaves time for. Safe in a signal handler. */
void gpu_at_ending(enum way_to_end ending);

/* Adds a warning for each way in which the result is emptier than the user will expect. */
void gpu_explain_silence(const struct recording *recording, struct problems *problems);

/* Whether a GPU runtime has loaded us. */
bool gpu_has_called(void);

void gpu_after_fork(void);

#else

#define gpu_at_start() ((void)0)
#define gpu_at_ending(ending) ((void)0)
#define gpu_explain_silence(recording, problems) ((void)0)
#define gpu_has_called() false
#define gpu_after_fork() ((void)0)

#endif
