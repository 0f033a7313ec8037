/* For the readers that put a request together. Start from a zeroed one on the heap, with its definitions in it. */
#pragma once

#include "counters/plan/request.h"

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

/* Why this is no name of a GPU column. The caller frees the result. */
char *request_explain_malformed(const char *name);
