/* The inside of a parsed expression, for the code of this folder that walks it. */
#pragma once

#include <stdint.h>

#include "counters/metrics/expression.h"

enum operation {
    OPERATION_NUMBER,
    OPERATION_NAME,
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_SMALLER,
    OPERATION_LARGER,
    OPERATION_ABSOLUTE,
    OPERATION_INSTANCES,  /* v1's sum(NAME,n) and its like */
    OPERATION_REDUCE,     /* over `dimensions` */
    OPERATION_SELECT,     /* `index` of one dimension */
    OPERATION_ACCUMULATE, /* of a LEVEL counter */
};

enum reduction { REDUCTION_SUM, REDUCTION_AVERAGE, REDUCTION_MINIMUM, REDUCTION_MAXIMUM };

enum dimension {
    DIMENSION_INSTANCE,
    DIMENSION_XCC,
    DIMENSION_SHADER_ENGINE,
    DIMENSION_SHADER_ARRAY,
    DIMENSION_WGP,
    DIMENSION_AID,
    DIMENSION_AGENT,
    DIMENSION_COUNT
};
enum { ALL_DIMENSIONS = (1 << DIMENSION_COUNT) - 1 };

struct node {
    enum operation operation;
    int left, right; /* indices of the operands, or -1 */
    int height;
    double number;
    size_t name; /* an index into the names, for NAME, INSTANCES and ACCUMULATE */
    enum reduction reduction;
    unsigned dimensions; /* a bit for each */
    uint32_t index;      /* SELECT: which one. INSTANCES: how many. */
    bool is_high_resolution;
};

struct expression {
    enum dialect dialect;
    struct node *nodes;
    size_t node_count;
    int root;
    char **names;
    size_t name_count;
};

/* "sum", "avr", "min" or "max". */
const char *reduction_name(enum reduction reduction);

/* Applies one of the operations from ADD to ABSOLUTE. The caller sees to it that a divisor is not 0. */
double operation_apply(enum operation operation, double left, double right);
