/* Arithmetic over named values, in ROCm's two dialects and in the ordinary one. Independent of the locale.
 * A parsed expression is read-only and safe in any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum dialect {
    /* + - * / with the usual rules, signs, numbers such as 0.5 and 1e9, min(a,b), max(a,b) and abs(a). A name may
     * end in [3]; any other name goes between backticks: `perf::PAGE-FAULTS`. */
    DIALECT_PLAIN,
    /* rocprof's: whole numbers, chains of + and - that group to the right, and sum, avr, min and max(NAME,n). */
    DIALECT_V1,
    /* rocprofiler-sdk's: numbers cut to whole ones, reduce, select and accumulate. */
    DIALECT_SDK,
};

enum { EXPRESSION_LENGTH_LIMIT = 16384, EXPRESSION_DEPTH_LIMIT = 512 };

struct expression;

/* Returns NULL for bad text, and sets `*error` to the cause and its place, for the caller to free. */
struct expression *expression_create(const char *text, enum dialect dialect, char **error);
void expression_destroy(struct expression *expression);

/* The distinct names, in order of appearance. */
size_t expression_name_count(const struct expression *expression);
const char *expression_name(const struct expression *expression, size_t index);

/* Gives the value of the name with that index, or returns false if there is none. */
typedef bool expression_lookup(void *context, size_t index, const char *name, double *value);

enum expression_status {
    EXPRESSION_OK,
    EXPRESSION_MISSING_VALUE,
    EXPRESSION_DIVISION_BY_ZERO,
    /* It reaches into instances or other dimensions, which named values lack: see catalog_formula_over_columns. */
    EXPRESSION_NEEDS_DIMENSIONS,
};

/* Sets `*result` only with EXPRESSION_OK. Allocates nothing. */
enum expression_status expression_evaluate(const struct expression *expression, expression_lookup *lookup,
                                           void *context, double *result);
