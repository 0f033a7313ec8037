/* Cuts a large process into shares by Dispatch_ID. Its files are only nearly sorted, so the survey leaves marks in
 * them, which tell from where to where each can have the rows of a share. */
#pragma once

#include "cli/results/runs/process_rows.h"

/* Where the first line from that offset on starts, which is not 0. UINT64_MAX if there is none, or the file is gzipped.
 */
uint64_t file_find_line(const char *path, uint64_t offset);

/* For each row, before the file's `rows` count it. */
void file_mark_row(struct process_file *file, const struct process_table *row, uint64_t greatest_id_before);
/* After the last. Drops the marks if the rows are so far out of order that each share would read most of them. */
void process_finish_marks(struct process *process);

bool process_can_be_cut(const struct process *process);
/* The share that starts with that id; the last one ends with UINT64_MAX. The caller frees its `files`. */
struct process process_cut(const struct process *process, uint64_t first_id);
