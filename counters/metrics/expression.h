/* Formulas as they are written, in ROCm's two dialects and in the ordinary one; formula.h gives their names a meaning.
 * Independent of the locale. A parsed expression is read-only and safe in any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum dialect {
    /* + - * / with the usual rules, signs, numbers such as 0.5 and 1e9, min(a,b), max(a,b), abs(a), floor(a), and
     * either(a,b), which is b where a cannot be had. at_most(a,b) and at_least(a,b) are a, held to the bound b where a
     * result has a positive one; b is never counted for them. A name may end in [3]; any other goes between backticks:
     * `perf::CYCLES`. */
    DIALECT_PLAIN,
    /* rocprof's: whole numbers, chains of + and - that group to the right, and sum, avr, min and max(NAME,n). */
    DIALECT_V1,
    /* rocprofiler-sdk's: numbers cut to whole ones, reduce, select and accumulate. */
    DIALECT_SDK,
};

enum { EXPRESSION_LENGTH_LIMIT = 16384, EXPRESSION_DEPTH_LIMIT = 512 };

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
    OPERATION_FLOOR,
    OPERATION_EITHER,
    OPERATION_AT_MOST,
    OPERATION_AT_LEAST,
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

struct expression_node {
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
    struct expression_node *nodes;
    size_t node_count;
    int root;
    char **names; /* the distinct ones, in order of appearance */
    size_t name_count;
};

/* "sum", "avr", "min" or "max". */
const char *reduction_name(enum reduction reduction);

/* Returns NULL for bad text, and sets `*error` to the cause and its place, for the caller to free. */
struct expression *expression_create(const char *text, enum dialect dialect, char **error);
void expression_destroy(struct expression *expression);
