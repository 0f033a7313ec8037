/* The doctor's checks of ROCm. */
#pragma once

#include "cli/doctor/diagnoses.h"
#include "common/settings.h"

struct rocm {
    char *hip;           /* its library, which the caller frees; or NULL */
    bool can_run;        /* there is a runtime, and a GPU for it */
    bool has_aqlprofile; /* as a library of its own, or in rocprofiler-sdk */
};

/* Finds the runtime and aqlprofile, and with a usable GPU tries them in a child process under pmctap's library, so that
 * what is found is what a profiled program would meet, and a crash or a hang does no harm. */
struct rocm check_runtime(struct settings *settings, bool has_usable_gpu, unsigned patience_seconds,
                          struct diagnoses *diagnoses);

/* That child is `pmctap doctor PROBE_MARKER LIBRARY`, the smallest GPU program: it starts the HSA runtime and makes a
 * queue on each GPU. Returns the status to exit with, after a message if that is not 0. */
#define PROBE_MARKER "@probe"
int probe_runtime(const char *library);
