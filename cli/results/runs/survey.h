/* The first reading of an output folder: which columns and rows it has, and what it lacks. */
#pragma once

#include "cli/results/runs/process_rows.h"
#include "record/gap.h"

struct survey {
    struct join_columns columns; /* `is_filled` says which of them the joined table has */
    uint64_t rows;               /* of the joined table */
    uint64_t rows_missing;
    uint64_t emptied_rows; /* from which the library withheld counts */
    struct gaps missing;   /* rows, ranks and passes */
    bool lacks_counters;
    bool has_surveyed_traces;
    struct gaps traces_missing; /* of the other kinds */
};

/* Reads every row. Adds notes and warnings, but not the gaps, to `problems`. The caller releases `survey` either way.
 */
bool survey_folder(struct survey *survey, struct output_folder *folder, struct problems *problems);
/* The same for the kinds besides kernels, of which survey_folder() may have read nothing. */
bool survey_traces(struct survey *survey, struct output_folder *folder, struct problems *problems);
void survey_destroy(struct survey *survey);

/* For those who get the joined table: a note on the counters that it leaves out. */
void survey_note_blank_columns(const struct survey *survey, struct problems *problems);
