/* What the processes of an output folder owe: rows, ranks and replay passes. */
#pragma once

#include "cli/results/runs/folder.h"
#include "common/text.h"
#include "record/gap.h"

/* Adds the gaps, once the files' rows are counted. Returns the rows known to be missing. */
uint64_t find_gaps(const struct output_folder *folder, struct gaps *gaps);
/* The same for the other kinds. A process that was killed and lacks any row gets a gap for each kind that it traced. */
void find_traced_gaps(const struct output_folder *folder, struct gaps *gaps);

/* For a folder without gaps: adds a note if some of its processes did not come to an orderly end. */
void note_stopped_processes(const struct output_folder *folder, struct problems *problems);

/* Appends a kernel's name, cut to a length that suits a message. */
void append_kernel_name(struct text *text, const char *name, size_t length);
