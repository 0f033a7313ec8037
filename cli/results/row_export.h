/* Has workers turn records into text, for the formats whose rows stand each for itself. */
#pragma once

#include "cli/files/output_file.h"
#include "cli/results/results.h"
#include "cli/workers/sharing.h"

struct row_export {
    struct results *results;
    const struct format *format; /* whose header is written already */
    struct output_file *output;
    struct problems *problems;
    enum results_status (*next)(void *context, const struct record **record); /* in place of results_next() */
    void *context;
};

/* RESULTS_RECORD if it has read nothing, as workers cannot help or are not worth it. */
enum results_status row_export_run(const struct row_export *export);

extern const struct task row_export_task;
