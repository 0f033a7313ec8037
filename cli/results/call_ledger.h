/* Decides which rows of another tool count as calls of a kernel, and keeps account of the rest. */
#pragma once

#include "cli/results/locate.h"
#include "common/string_map.h"
#include "record/record.h"

/* Start from {0}. */
struct call_ledger {
    bool *is_kernel; /* by kernel_index */
    size_t name_count;
    struct string_list others; /* the names that are not */
    bool has_host_calls;       /* or anything else that a summary lists in place of kernels */

    struct string_map first_passes; /* by program and kernel */
    struct string_map shapes;       /* that have calls, or have been found to have none */
    uint64_t uncalled_shapes;
    struct string_map uncalled_kernels; /* their short names */
};

/* Takes the rows in the order of their passes. False for one that is no kernel. One that repeats an earlier pass gets
 * is_later_pass. Without a trace, a kernel that the first pass lacks counts from the first that has it. */
bool call_ledger_enter(struct call_ledger *ledger, const struct result_file *file, bool is_summary,
                       struct record *record);

/* The first so many names are those of kernels, whose rows went another way. */
void call_ledger_pass(struct call_ledger *ledger, size_t name_count);

/* After the last row. */
void call_ledger_note(const struct call_ledger *ledger, const char *path, struct problems *problems);
void call_ledger_destroy(struct call_ledger *ledger);
