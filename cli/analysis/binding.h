/* The inside of a vocabulary's metrics: vocabulary.c binds them, and metric_values.c computes them. */
#pragma once

#include "cli/analysis/recordings.h"
#include "cli/analysis/vocabulary.h"

/* What stands at a place of the provider. */
struct operand {
    enum { OPERAND_COUNTER, OPERAND_COLUMN, OPERAND_FIELD, OPERAND_TIME, OPERAND_MISSING } kind;
    size_t index;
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
    unsigned kinds; /* of the operands that it uses, a bit for each */
    struct string_list notes;
};

struct metric {
    char *failure; /* or NULL */
    size_t variant_count;
    struct variant variants[]; /* the last is for an unknown GPU */
};
