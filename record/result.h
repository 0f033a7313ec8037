/* What the records of one result have in common. */
#pragma once

#include "common/ascii.h"
#include "record/gap.h"
#include "record/process.h"
#include "record/record.h"

#include <string.h>

/* What one can ask for by a bare name. TCC_WRITE is the column TCC_WRITE, else TCC_WRITE_sum, else the sum of
 * TCC_WRITE[0] to TCC_WRITE[31]. Channels that are not all there have no sum: each is then a counter of its own,
 * named TCC_WRITE[3]. Any other column, a metric or a CPU event, is a counter under its own name. */
struct result_counter {
    char *name;
    size_t *channels; /* the column of each channel, from 0 */
    size_t channel_count;
    size_t total_columns[2]; /* NAME and NAME_sum, or RESULTS_NONE */
};

#define RESULTS_NONE SIZE_MAX

struct results_description {
    const char *path;
    const char *folder; /* where its tables lie, with files such as sysinfo.csv; `path` if they lie in several */
    const char *format; /* for people: "rocprofv3 counters" */
    bool is_own;        /* pmctap recorded it */

    /* The measured columns, as the files spell them. Where there are several SQ_ACCUM_PREV_HIRES, the one beside
     * SQ_LEVEL_WAVES is SQ_LEVEL_WAVES_ACCUM here, and so on. */
    char **columns;
    bool *is_blank; /* for each: it is known to have no value in any record, and so belongs to no counter */
    size_t column_count;
    struct result_counter *counters;
    size_t counter_count;

    unsigned kinds;              /* the KIND_BIT of each that was traced, even if it has no record */
    bool has_field[FIELD_COUNT]; /* of its kernels; but Region, MPI_Rank, Host and Run_ID of any kind */
    bool is_summary;             /* --stats alone: a row for each kernel, and no spread, shape or timeline */
    bool seems_several_runs;     /* another tool's processes that did not run together are added up */

    const struct process *processes; /* pmctap's, of the chosen runs; none for another tool's result */
    size_t process_count;
    const struct device *devices; /* the distinct models in use; none for a bare CSV */
    size_t device_count;
    const char *rocm_version; /* these two are "" where unknown */
    const char *command;

    /* These grow while records are read, and are final at the end. */
    struct gaps missing;     /* none for a whole result */
    struct gaps lost_ranges; /* which leave it whole */
    uint64_t rows_read;      /* these two count kernels */
    uint64_t rows_selected;
};

/* In any letter case. RESULTS_NONE if there is none, or it is blank. */
static inline size_t description_find_column(const struct results_description *description, const char *name)
{
    for (size_t i = 0; i < description->column_count; i++)
        if (!description->is_blank[i] && ascii_compare(description->columns[i], name) == 0)
            return i;
    return RESULTS_NONE;
}

/* By its name, which is one of PAPI's presets or native events. */
static inline bool column_is_of_cpu(const char *name)
{
    return strncmp(name, "PAPI_", strlen("PAPI_")) == 0 || strstr(name, "::");
}

enum results_status { RESULTS_RECORD, RESULTS_END, RESULTS_FAILED };
