/* The lines of the self-test: what was expected, what was measured, and the verdict. */
#pragma once

#include <stddef.h>
#include <stdio.h>

enum { REMARK_INDENT = 13 };

/* From best to worst. */
enum grade {
    GRADE_DOES_NOT_APPLY, /* this machine lacks what the line is about */
    GRADE_PASSED,
    GRADE_NOT_RUN, /* it should have been measured, and was not */
    GRADE_FAILED,
};

/* It owns all but the first two texts. Those that are NULL say nothing. */
struct outcome {
    const char *check;
    const char *quantity;
    char *expected, *measured, *remark;
    int gpu; /* HIP's number, or -1 */
    enum grade grade;
};

/* Start from {0}. */
struct outcomes {
    struct outcome *items;
    size_t count;
    /* Those of the lines that are added next. */
    const char *check;
    int gpu;
};

/* The caller fills in the texts. Valid until the next is added. */
struct outcome *outcomes_add(struct outcomes *outcomes, const char *quantity, enum grade grade);

/* Of the lines from `first` on. */
enum grade outcomes_worst(const struct outcomes *outcomes, size_t first);
const char *grade_name(enum grade grade);

void outcomes_print_header(FILE *out);
void outcomes_print(const struct outcomes *outcomes, size_t first, FILE *out);
/* Counts the lines, and names the checks that failed or did not run. */
void outcomes_print_summary(const struct outcomes *outcomes, FILE *out);

void outcomes_destroy(struct outcomes *outcomes);
