/* The sources of GPU rows, and which of them counts in this process. */
#pragma once

#include "intercept/gpu_source.h"

/* Before the program's main. It opens no file in a process that may never use a GPU. */
void backend_at_start(void);

/* As in struct gpu_callbacks. */
void backend_announce(void);
void backend_see_sdk(const void *code);
const struct gpu_source *backend_settle(struct source_gpu *first, void *table);

/* As the source's `open`, but false too where another profiler in the process counts. */
bool backend_open(struct source_gpu *gpu, char **why);

/* Those of the sources that are at work. */
void backend_drain(enum way_to_end ending);
void backend_explain(struct problems *problems);

/* Whether a runtime has ever loaded us. */
bool backend_was_called(void);
void backend_after_fork(void);
