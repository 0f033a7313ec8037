/* Finds the user's program, and runs it as a child that can hardly tell: it keeps the terminal, the descriptors and the
 * signal settings that pmctap was given, and gets the signals that are sent to pmctap. Main thread only. */
#pragma once

#include "cli/launch/replayed_input.h"
#include "common/problems.h"

#include <signal.h>
#include <stdbool.h>

/* Where to look for a name without a slash. MPI launchers also try the working directory; rocprof tries it first. */
enum program_search { SEARCH_PATH, SEARCH_PATH_THEN_HERE, SEARCH_HERE_THEN_PATH };

/* The path of the executable file, which the caller frees; or NULL. */
char *program_find(const char *name, enum program_search search);
/* The same in a list like PATH, in which an empty entry is the working directory. */
char *program_find_in(const char *folders, const char *name);
bool program_exists(const char *name, enum program_search search);

struct ending {
    int status;      /* as a shell gives it: the exit status, or 128 and the signal's number */
    int signal;      /* the one that killed the program, or 0 */
    bool started;    /* if not, `status` is 125, 126 or 127 */
    int stop_signal; /* the last signal with which someone asked to stop, whatever the program made of it; or 0 */
};

struct program_call {
    const char *file; /* found as a shell finds it */
    char *const *arguments, *const *environment;
};

/* Returns once the program has ended. From then on a closed pipe or a limit on file sizes no longer kills pmctap.
 * A NULL `input` leaves standard input as it is. */
struct ending supervise(struct program_call call, struct replayed_input *input, struct problems *problems);

/* Those with which users and schedulers ask to stop. */
sigset_t stop_signal_set(void);

/* Replaces this process with the program. Returns only if that fails, with the status to exit with. */
int become_program(struct program_call call, struct problems *problems);

/* For a run that left no results: whether its program may never have started. A shell, env and the loader say so with
 * 126 or 127, and a job's launcher with any failure. */
bool ending_is_false_start(struct ending ending, bool is_job);

/* "exited with status 3" or "was killed by signal 9 (Killed)". The caller frees it. */
char *ending_describe(struct ending ending);

/* Dies of the program's signal, if it died of one, since shells stop a loop only for that. Else gives its status. */
int ending_imitate(struct ending ending);
