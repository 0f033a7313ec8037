/* What the user asked to count, before any chip is known. Read-only once made, and then safe in any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/problems.h"
#include "common/settings.h"
#include "counters/metrics/definitions.h"
#include "record/selection.h"

struct request_name {
    const char *name;   /* as the user spelt it; a built-in preset stays one name until its chip is known */
    const char *origin; /* "input.txt:3", or NULL for a name from the list of counters */
    bool is_cpu;
    size_t job;
};

/* Names that share their filters: a list of counters, or one line or job of an input file. */
struct request_job {
    struct selection_spec selection;
    const char *origin;
};

struct request {
    struct request_name *names; /* in the order asked for */
    size_t name_count;
    struct request_job *jobs;
    size_t job_count;
    const char **cpu_events; /* the distinct names that are PAPI's, in that order */
    size_t cpu_event_count;
    bool is_default; /* nothing was asked for, so the list adapts to the machine */
    /* rocprof's rules: each job is one pass and must fit, and NAME[i] covers all XCCs. */
    bool as_rocprof;
    struct definitions definitions; /* beyond the built-in ones */
    struct string_list strings;

    /* While names are added. If `knows_cpu_event` is set, it judges the names that no GPU has; else their looks do. */
    struct catalog *all_chips;
    bool (*knows_cpu_event)(const char *name, const char *papi_lib);
    const char *papi_lib;
    size_t unknown_count;
};

/* From the first that is set of PMCTAP_REQUEST, the input file (rocprof's text form), the list of counters and the
 * default list. Never NULL: what is wrong is left out, with a problem. */
struct request *request_create(const struct settings *settings, struct problems *problems);
void request_destroy(struct request *request);

/* Whether anything is to be counted on a GPU. If not, aqlprofile is not needed. */
bool request_has_gpu_names(const struct request *request);
