/* The ranks of a job that all run one command on one result: the first does the command, and the others its shares.
 * MPI is loaded at run time, and only under a launcher. */
#pragma once

#include "cli/workers/sharing.h"

/* `words` are the command's, and `path` is the result. `tasks` end with NULL. Returns whether this process is to do the
 * command, alone or as the first rank; if not, it has done its shares. Call it before anything is written: it may
 * return in a child, whose end the original process then imitates. */
bool team_join(const char *command, char *const *words, const char *path, const struct task *const *tasks);
/* Until team_leave(), work is then shared among the other ranks. */
bool team_is_led(void);
void team_leave(void);
