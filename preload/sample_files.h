/* The PC samples of a process, and the code objects that they point into. For the writer thread. */
#pragma once

#include "intercept/sample_batch.h"
#include "preload/own_folder.h"

/* Start from {0}. */
struct sample_files {
    struct sample_batch waiting; /* What could not be written yet. */
    off_t size;
    int error; /* Why, or 0. */
};

/* Writes what `take` gives, unless earlier samples must still wait, and keeps the recording's process up to date.
 * Returns whether process.json should be saved. */
bool sample_files_write(struct sample_files *files, struct sample_batch (*take)(void), struct folder *folder,
                        struct recording *recording);

/* Adds the warning that goes with `error`, if there is one. */
void sample_files_explain(const struct sample_files *files, const struct folder *folder, struct problems *problems);
