/* The doctor's checks of this machine. */
#pragma once

#include "cli/doctor/diagnoses.h"
#include "common/settings.h"

#include <stdbool.h>

/* The driver, and each visible GPU with its permissions and power state. Returns whether one can be used. `root` goes
 * before /dev, /proc and /sys, and is "" for this machine. */
bool check_gpus(const char *root, struct diagnoses *diagnoses);
void check_perf_events(const char *root, struct diagnoses *diagnoses);
/* The launchers on PATH. */
void check_mpi(struct diagnoses *diagnoses);

struct rocm {
    char *hip;           /* its library, which the caller frees; or NULL */
    bool can_run;        /* there is a runtime, and a GPU for it */
    bool has_aqlprofile; /* as a library of its own, or in rocprofiler-sdk */
};

/* Opens the first of `names`, which ends with NULL, that loads: beside the file `neighbour`, which may be NULL, so that
 * two releases are not mixed; else by the loader's search; else from ROCm's folder, which programs have in their run
 * path. NULL if none does. */
void *rocm_library_open(const char *const *names, const char *neighbour);
/* The file of HIP's library, found so, which the caller frees; or NULL. */
char *rocm_find_hip(const char *neighbour);

/* Finds the runtime and aqlprofile, and with a usable GPU tries them in a child process under pmctap's library, so that
 * what is found is what a profiled program would meet, and a crash or a hang does no harm. */
struct rocm check_runtime(struct settings *settings, bool has_usable_gpu, struct diagnoses *diagnoses);

/* That child is `pmctap doctor PROBE_MARKER LIBRARY`, the smallest GPU program: it starts the HSA runtime and makes a
 * queue on each GPU. Returns the status to exit with, after a message if that is not 0. Dies of SIGALRM in a hang. */
#define PROBE_MARKER "@probe"
int probe_runtime(const char *library);
