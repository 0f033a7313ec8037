/* Runs a process that may crash or hang, and outlives it. */
#pragma once

#include "cli/launch/supervisor.h"
#include "common/string_list.h"

struct child_end {
    bool is_clean;            /* it exited with 0 */
    char *how;                /* "exited with status 0", "did not end within 60 s" */
    struct string_list lines; /* what it printed */
};

/* From now on a signal that asks to stop only ends the child, so that the caller can tidy up. */
void child_catch_stop_signals(void);
/* The last such signal, or 0. */
int child_stop_signal(void);

/* `words[0]` is a path. */
struct child_end child_run(char *const *words, unsigned patience_seconds);
void child_end_destroy(struct child_end *end);
