/* A report beside an earlier one: which groups belong together, what changed, and which findings came and went. */
#pragma once

#include "cli/analysis/report/noise.h"
#include "cli/analysis/report/pairing.h"

enum finding_fate {
    FINDING_MENDED,
    FINDING_NEW, /* the baseline was free of it */
    FINDING_REMAINS,
    FINDING_UNCHECKED, /* the baseline has it, and the result does not allow to look for it */
};

struct finding_change {
    enum finding_fate fate;
    const struct finding *finding; /* the baseline's if the result lacks it */
    const struct group_pair *pair; /* of its kernel; NULL for the whole run */
};

struct comparison {
    const struct report *report, *baseline;
    struct pairs groups;  /* of the report's view, with what changed most first */
    struct pairs kernels; /* whatever the view; their changes are not filled in */
    struct finding_change *findings;
    size_t finding_count;
    struct noise_model *noise;
};

/* `matches` has the values of --match, or is NULL. Adds to the notes of `report` what makes the comparison doubtful.
 * NULL after a PROBLEM_MISTAKE. Both reports must outlive it. */
struct comparison *comparison_create(struct report *report, const struct report *baseline,
                                     const struct string_list *matches, struct problems *problems);
void comparison_destroy(struct comparison *comparison);
