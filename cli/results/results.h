/* The one reader of results: pmctap's output folders, joined or not, and the files and folders of rocprof, rocprofv2,
 * rocprofv3 and rocprof-compute. It gives one dispatch at a time, and its memory does not grow with their number. */
#pragma once

#include "common/problems.h"
#include "common/string_list.h"
#include "record/record.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct settings;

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
    const char *format; /* for people: "rocprofv3 counters" */

    /* The measured columns, as the files spell them. Where there are several SQ_ACCUM_PREV_HIRES, the one beside
     * SQ_LEVEL_WAVES is SQ_LEVEL_WAVES_ACCUM here, and so on. */
    char **columns;
    size_t column_count;
    struct result_counter *counters;
    size_t counter_count;

    bool has_field[FIELD_COUNT];
    bool has_regions, has_call_sites, has_flags, has_hosts, has_runs;
    bool is_summary; /* --stats alone: a row for each kernel, and no spread, shape or timeline */

    const struct device *devices; /* the distinct models in use; none for a bare CSV */
    size_t device_count;
    const char *rocm_version; /* these two are "" where unknown */
    const char *command;

    /* These grow while dispatches are read, and are final at the end. */
    struct string_list gaps;  /* why the result is partial, a sentence each; empty for a whole one */
    bool has_unjoined_passes; /* some dispatch had 0 calls */
    uint64_t rows_read;
    uint64_t rows_selected;
};

enum results_status { RESULTS_DISPATCH, RESULTS_END, RESULTS_FAILED };

struct results;

/* NULL on failure. Of `settings`, which may be NULL, --runs and the selection count: --kernels, --exclude-kernels,
 * --regions,
 * --dispatches, --iterations, --gpus and --ranks. `problems` must outlive the results; it gets errors with file and
 * line, and a warning for each gap. */
struct results *results_open(const char *path, const struct settings *settings, struct problems *problems);
/* The same for pmctap-rocprof's own output folder, whose metrics are to be 0 where they divide by zero. */
struct results *results_open_as_rocprof(const char *path, struct problems *problems);
/* The same for one table in memory. */
struct results *results_open_bytes(const void *bytes, size_t length, struct problems *problems);
void results_close(struct results *results);

/* Lives as long as the results. */
const struct results_description *results_describe(const struct results *results);

/* An index into the description's columns or counters, in any letter case, or RESULTS_NONE. */
size_t results_find_column(const struct results *results, const char *name);
/* Also finds TCC_WRITE when asked for TCC_WRITE_sum. */
size_t results_find_counter(const struct results *results, const char *name);
bool name_means_counter(const char *name, const char *counter);

/* Gives the next selected dispatch. pmctap's own results come process by process, each in Dispatch_ID order. */
enum results_status results_next(struct results *results, const struct record **dispatch);
