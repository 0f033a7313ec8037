/* The inside of a vocabulary: vocabulary.c binds its metrics, metric_values.c computes them, and contradictions.c says
 * where the result contradicts itself. */
#pragma once

#include "cli/analysis/recordings.h"
#include "cli/analysis/vocabulary.h"
#include "common/string_map.h"

struct vocabulary {
    const struct results *results;
    const struct results_description *description;
    struct problems *problems;
    struct formula_set *models; /* for each device, and one for an unknown GPU unless all rows are of the one device */
    size_t model_count;
    struct definitions more;
    struct definitions superseded;             /* the wrong formulas that older tools had */
    struct string_map metrics[FOR_TOTALS + 1]; /* by formula */
    struct string_map names;                   /* to the `struct meaning` of each that formulas have used */
    const char *failure;
    struct string_list notes; /* on descriptions that the counters contradict */
};

/* What stands at a place of the provider. */
struct operand {
    enum { OPERAND_COUNTER, OPERAND_COLUMN, OPERAND_FIELD, OPERAND_TIME, OPERAND_COUNTED_TIME, OPERAND_MISSING } kind;
    size_t index;
    size_t input; /* a counter's place among the inputs */
    struct missing_term missing;
};

/* A metric on one GPU model. */
struct variant {
    const struct device *device;   /* NULL for the dispatches whose GPU is unknown */
    const struct formula *formula; /* NULL if the model does not allow it */
    struct operand *operands;      /* by place */
    size_t operand_count;
    size_t *inputs; /* the counters of the results that it rests on */
    size_t input_count;
    size_t needed_count; /* the first inputs; the others only give bounds */
    unsigned kinds;      /* of the operands that it uses, a bit for each */
    struct string_list notes;
};

struct metric {
    char *key;     /* if it was asked for by name; else NULL */
    char *failure; /* or NULL */
    size_t variant_count;
    struct variant variants[]; /* by model */
};
