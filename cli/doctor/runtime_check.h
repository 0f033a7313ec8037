/* Finds ROCm's libraries, and tries them in a child process under pmctap's library, so that what is found is what a
 * profiled program would meet, and a crash or a hang does no harm. */
#pragma once

#include "cli/doctor/diagnoses.h"
#include "common/settings.h"

#include <stdbool.h>

struct rocm {
    char *hip;    /* its library, which the caller frees; or NULL */
    bool can_run; /* there is a runtime, and a GPU for it */
    bool has_aqlprofile;
};

/* Opens the first of `names`, which ends with NULL, that loads: beside the file `neighbour`, which may be NULL, so that
 * two releases are not mixed; else by the loader's search; else from ROCm's folder, which programs have in their run
 * path. NULL if none does. */
void *rocm_library_open(const char *const *names, const char *neighbour);

/* The runtime and aqlprofile. Without a usable GPU, only whether they are installed. */
struct rocm check_runtime(struct settings *settings, bool has_usable_gpu, struct diagnoses *findings);

/* That child is `pmctap doctor PROBE_MARKER LIBRARY`, the smallest GPU program: it starts the HSA runtime and makes a
 * queue on each GPU. Returns the status to exit with, after a message if that is not 0. Dies of SIGALRM in a hang. */
#define PROBE_MARKER "@probe"
int probe_runtime(const char *library);
