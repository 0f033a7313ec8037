/* Runs a GPU program of ours, which may crash or hang, and keeps what it prints. */
#pragma once

#include "cli/options/command.h"

struct child_run {
    bool is_clean;            /* it exited with 0 */
    char *how;                /* "exited with status 0", "did not end within 60 s" */
    struct string_list lines; /* what it printed */
};

/* From now on a signal that asks to stop only ends the child, so that the caller can tidy up. */
void child_catch_stop_signals(void);
/* Ends that, and this process too if such a signal came. */
void child_release_stop_signals(void);
/* The last such signal, or 0. */
int child_stop_signal(void);

/* `words[0]` is a path. */
struct child_run child_run(char *const *words, char *const *environment, unsigned patience_seconds);
/* How it ended, and its last line. The caller frees it. */
char *child_run_describe(const struct child_run *run);
void child_run_destroy(struct child_run *run);

/* Takes the command's --timeout, if it is given. False after a usage error. */
bool child_read_patience(const struct invocation *invocation, unsigned *seconds);
