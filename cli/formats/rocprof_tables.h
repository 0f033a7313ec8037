/* Turns any result into the tables of rocprof v1. */
#pragma once

#include "cli/files/output_file.h"
#include "cli/formats/rocprof_lines.h"
#include "cli/results/results.h"

#include <stdbool.h>

struct rocprof_tables {
    enum rocprof_form form;
    bool basenames;
    struct output_file *rows;  /* the results CSV, or NULL */
    struct output_file *stats; /* the table of kernels, or NULL */
};

/* Reads `results` to the end; NULL stands for none, and gives the headers. Returns false if reading fails. Closing the
 * files tells whether writing did. */
bool rocprof_tables_write(struct results *results, const struct rocprof_tables *tables, struct problems *problems);
