/* Which dispatches the user wants. All parts must agree. Once created, any thread may ask. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/name_filter.h"
#include "common/number_set.h"
#include "common/pattern.h"
#include "common/problems.h"
#include "record/cell.h"

/* As the options of the same names spell it; NULL means all. The strings belong to whoever filled it in. */
struct selection_spec {
    const char *kernels;
    const char *exclude_kernels;
    const char *regions;
    const char *dispatches;
    const char *iterations;
    const char *gpus;
    const char *ranks;
};

struct settings;
struct selection_spec settings_selection(const struct settings *settings);

bool selection_specs_equal(const struct selection_spec *a, const struct selection_spec *b);

struct selection {
    struct name_filter *kernels;
    struct name_filter *exclude_kernels;
    struct name_filter *regions;
    struct number_set dispatches; /* By Dispatch_ID, from 0. */
    struct number_set iterations; /* By a kernel's n-th run in the selected regions and GPUs, from 1. */
    struct number_set gpus;
    struct number_set ranks; /* Chooses whole processes. */
};

/* A part that does not parse is a PROBLEM_MISTAKE and selects everything. Returns whether all parsed. */
bool selection_create(struct selection *selection, const struct selection_spec *spec, struct problems *problems);
void selection_destroy(struct selection *selection);

/* These two run regular expressions, which is slow and allocates: ask once for each name. */
bool selection_takes_kernel(const struct selection *selection, const char *name);

/* `region` is the enclosing ranges joined by '/', or NULL outside any. The expression may match one range or the
 * whole path, so "^solve$" takes everything inside a range of that name. */
bool selection_takes_region(const struct selection *selection, const char *region);

/* Whether the set takes all, or the cell has one of its numbers. */
static inline bool selection_takes_cell(const struct number_set *set, struct cell number)
{
    return set->count == 0 || (number.kind == CELL_COUNT && number_set_contains(set, number.count));
}

/* A dispatch of a selected kernel in a selected process, be it about to run or recorded. */
struct selection_candidate {
    bool is_in_region; /* what selection_takes_region() said */
    struct cell id;
    struct cell gpu; /* as --gpus numbers it */
};

enum selection_verdict {
    SELECTION_TAKES,
    SELECTION_LEAVES,
    SELECTION_IS_OVER, /* leaves all that this kernel has yet to run */
};

/* `*runs` counts the kernel's iterations in this process, from 0. Does not allocate. */
enum selection_verdict selection_judge(const struct selection *selection, const struct selection_candidate *candidate,
                                       uint64_t *runs);
