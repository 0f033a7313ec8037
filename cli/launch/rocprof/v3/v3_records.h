/* One process's records as rocprofv3 would have them: with its ids and names, and with counters only where a job's
 * filters allow. */
#pragma once

#include "cli/launch/rocprof/v3/v3_jobs.h"
#include "record/result.h"
#include "record/selection.h"

/* A job's filters. Their strings belong to `strings`. */
struct selection_spec v3_job_filters(const struct v3_job *job, struct string_list *strings);
/* Whether the library can apply them. It cannot if the trace needs all kernels, or if they go by truncated names. */
bool v3_job_filters_early(const struct v3_job *job);

struct v3_records;

/* Of the process in `folder`. NULL after a problem. `problems` must outlive the records. */
struct v3_records *v3_records_open(const char *folder, const struct v3_job *job, struct problems *problems);
void v3_records_close(struct v3_records *records);

/* Its kinds are those that the job asks for. */
const struct results_description *v3_records_describe(const struct v3_records *records);
enum results_status v3_records_next(struct v3_records *records, const struct record **record);

/* Whether a record is a kernel with any counter. */
bool v3_record_is_counted(const struct v3_records *records, const struct record *record);
