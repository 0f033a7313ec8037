/* Runs as MuMMI describes them: a PAPI row of counts, and an E-AMOM row of rates per cycle, time and power. They are
 * read from pmctap's output folders, from saved MuMMI pages, and from what `pmctap export --format mummi` wrote. */
#pragma once

#include "cli/files/output_file.h"
#include "common/settings.h"
#include "counters/cpu/run_counters.h"
#include "record/cell.h"
#include "record/result.h"

/* The columns beside the events. */
enum mummi_figure {
    MUMMI_FREQUENCY, /* GHz */
    MUMMI_NRUNTIME,  /* seconds per cycle */
    MUMMI_POWER_SYS, /* these three are one node's mean watts */
    MUMMI_POWER_CPU,
    MUMMI_POWER_MEM,
    MUMMI_NUM_MPI,
    MUMMI_NUM_OMPPN,
    MUMMI_EAMOMID, /* these three are MuMMI's keys, and measure nothing */
    MUMMI_PAPIAID,
    MUMMI_FK_APFID,
    MUMMI_FIGURE_COUNT
};

extern const char *const mummi_figure_names[MUMMI_FIGURE_COUNT];

/* Events that were counted, but whose names the page has lost, follow the named ones in the page's order. */
enum { MUMMI_VALUE_COUNT = 2 * MUMMI_EVENT_COUNT };
#define MUMMI_UNPLACED_PREFIX "unplaced_"

/* What was not measured is CELL_EMPTY. */
struct mummi_run {
    struct cell counts[MUMMI_VALUE_COUNT]; /* one rank's, as a mean; in the order of mummi_events */
    struct cell rates[MUMMI_VALUE_COUNT];  /* per cycle */
    struct cell figures[MUMMI_FIGURE_COUNT];
    struct cell seconds;
    size_t unplaced_count;
};

/* Start from {0}; the readers append. */
struct mummi_runs {
    struct mummi_run *items;
    size_t count;
};

/* `missing` may be NULL, or lists the columns that the page's rows lack. Returns false, with a PROBLEM_MISTAKE, if
 * there is no run to be had. */
bool mummi_read_page(struct mummi_runs *runs, const char *path, const char *missing, struct problems *problems);

/* The same for the processes of an output folder, which give a run for each run id. */
bool mummi_take_totals(struct mummi_runs *runs, const struct results_description *result, struct problems *problems);

/* Writes the PAPI table of a page or a folder, and then the E-AMOM table, as CSV. */
bool mummi_export(const char *path, const char *missing, const struct settings *settings, struct output_file *output,
                  struct problems *problems);

/* Whether the file holds one of MuMMI's header lines. */
bool mummi_is_page(const char *path);

/* Works out the rates where there are counts, and whichever of seconds and nruntime is empty. */
void mummi_derive(struct mummi_run *run);

void mummi_runs_destroy(struct mummi_runs *runs);
