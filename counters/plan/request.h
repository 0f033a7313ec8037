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
    bool is_default;          /* nothing was asked for, so the list adapts to the machine */
    bool has_fixed_passes;    /* each job is one pass, and must fit it */
    bool is_for_one_dispatch; /* all passes will count the same dispatch, so the plan is to have its `whole` */
    bool joins_passes;        /* each row will get all passes, from one run of the program or from several */
    bool channels_span_xccs;  /* NAME[i] is the sum of that channel in all XCCs, where else each has its own number */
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

/* Whether all that it asks of a GPU is named after a block, and so needs none of the report's metrics. */
bool request_is_basic(const struct request *request);

/* The rest is for the readers that put a request together. Start from a zeroed one on the heap. */

enum { REQUEST_NAME_LIMIT = 20000, REQUEST_JOB_LIMIT = 1000, INPUT_FILE_LIMIT = 1 << 20, FILTER_LENGTH_LIMIT = 8192 };

/* A copy whose strings belong to `strings`. */
struct selection_spec selection_spec_copy(const struct selection_spec *spec, struct string_list *strings);

/* Copies its arguments, of which `origin` may be NULL. The job's index is job_count - 1. Past REQUEST_JOB_LIMIT, or for
 * a filter that is none, it returns false, with a problem. */
bool request_add_job(struct request *request, const struct selection_spec *selection, const char *origin,
                     struct problems *problems);

/* Adds the names in `list`, split at commas, semicolons and blanks, and tells the GPU's from the CPU's. It loads users'
 * presets, and puts NAME:device=N into a job of its own. */
void request_add_names(struct request *request, size_t job, const char *list, const char *origin,
                       struct problems *problems);

/* Adds one name whose kind is known. */
void request_add_name(struct request *request, size_t job, const char *name, bool is_cpu, const char *origin);

/* Adds the list of counters in the settings, or the default one, as one job. */
void request_add_list(struct request *request, const struct settings *settings, struct problems *problems);

/* Warns if a list of counters is given and will be passed over for an input file. */
void request_check_rivals(const struct settings *settings, struct problems *problems);

/* Whether a name can only be PAPI's: it starts with PAPI_ or names a component or PMU, as perf::CYCLES does. */
bool request_names_papi(const char *name);

/* Whether it is such a name, or a metric of such events alone. Then an empty list gets the events. */
bool request_find_cpu_events(const struct catalog *catalog, const char *name, struct string_list *events);

/* Why this is no name of a GPU column. The caller frees the result. */
char *request_explain_malformed(const char *name);
