/* What pmctap doctor finds, a line for each thing. */
#pragma once

#include <stddef.h>
#include <stdio.h>

enum verdict {
    VERDICT_OK,
    VERDICT_NOTE, /* nothing to mend */
    VERDICT_PROBLEM,
};

struct finding {
    enum verdict verdict;
    const char *topic;
    char *text;
    char *remedy; /* a command, or NULL */
};

/* Start from {0}. */
struct findings {
    struct finding *items;
    size_t count;
};

void findings_add(struct findings *findings, enum verdict verdict, const char *topic, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* Gives the last finding the command that mends it. */
void findings_remedy(struct findings *findings, const char *format, ...) __attribute__((format(printf, 2, 3)));

const char *verdict_word(enum verdict verdict);
size_t findings_count_problems(const struct findings *findings);
void findings_print(const struct findings *findings, FILE *out);
void findings_destroy(struct findings *findings);
