/* What pmctap doctor and its self-test find, a line for each thing. */
#pragma once

#include <stddef.h>

/* From best to worst. */
enum grade {
    GRADE_DOES_NOT_APPLY, /* this machine lacks what the line is about */
    GRADE_OK,
    GRADE_NOTE,    /* nothing to mend */
    GRADE_NOT_RUN, /* it should have been measured, and was not */
    GRADE_PROBLEM, /* of the machine */
    GRADE_FAILED,  /* of a measurement */
};

/* It owns all texts but the topic and the quantity. Those that are NULL say nothing. */
struct diagnosis {
    enum grade grade;
    const char *topic; /* or the self-test's check */
    char *text;
    char *remedy; /* a command */
    /* Only in the self-test. */
    const char *quantity;
    char *expected, *measured;
    int gpu; /* HIP's number, or -1 */
};

/* Start from {0}. */
struct diagnoses {
    struct diagnosis *items;
    size_t count;
    /* Those of the measurements that are added next. */
    const char *check;
    int gpu;
};

void diagnose(struct diagnoses *list, enum grade grade, const char *topic, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Gives the last line the command that mends it. */
void prescribe(struct diagnoses *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The caller fills in the texts. Valid until the next is added. */
struct diagnosis *diagnose_quantity(struct diagnoses *list, const char *quantity, enum grade grade);

const char *grade_name(enum grade grade);
size_t diagnoses_count(const struct diagnoses *list, enum grade grade);
/* Of the lines from `first` on. */
enum grade diagnoses_worst(const struct diagnoses *list, size_t first);
void diagnoses_destroy(struct diagnoses *list);
