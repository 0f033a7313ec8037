/* The verdicts and findings that the data and the user define, and their trial on one launch shape. */
#pragma once

#include "cli/analysis/condition.h"
#include "cli/analysis/report/bound.h"
#include "common/text.h"

/* A "verdict" or "finding" line, and the lines after it. */
struct diagnostic {
    const struct definition *head; /* its `name` is the word or kind */
    const char *settle_with;       /* or NULL */
    struct clause *clauses;        /* the head's first */
    size_t clause_count;
    bool is_of_run; /* its condition speaks of the whole run, by the names of run_figures.h */
};

/* Both lists are in the order in which they are tried. The user's replace the built-in ones of their name. */
struct rulebook {
    struct vocabulary *vocabulary;
    struct definitions builtin;
    struct diagnostic *verdicts, *findings;
    size_t verdict_count, finding_count;
};

/* NULL after a PROBLEM_MISTAKE in the user's. Only the kinds that `is_detected` may lack a condition. */
struct rulebook *rulebook_create(struct vocabulary *vocabulary, bool (*is_detected)(const char *kind),
                                 struct problems *problems);
void rulebook_destroy(struct rulebook *rulebook);

enum { SUBJECT_MEMORY = 32 };

/* What is on trial. Start from the first three members. */
struct subject {
    const struct report *report;
    struct shape *shape; /* NULL for the whole run */
    const char *verdict; /* once it has one */
    bool used_estimate;  /* since diagnostic_applies() began */
    bool is_masked;      /* that call failed at a verdict or finding which takes its place */
    size_t known_count;
    struct {
        const struct metric *metric;
        struct figure figure;
    } known[SUBJECT_MEMORY];
};

bool diagnostic_has_condition(const struct diagnostic *diagnostic);
/* What was not measured does not hold. */
bool diagnostic_applies(const struct diagnostic *diagnostic, struct subject *subject);
/* The first term of its condition; NaN if the result cannot decide that condition. */
double diagnostic_value(const struct diagnostic *diagnostic, struct subject *subject);
/* What its "saves" line comes to for one dispatch, in nanoseconds; or NaN. */
double diagnostic_saving(const struct diagnostic *diagnostic, struct subject *subject);
/* Appends its sentences to `out`, and the metrics that they quote to `bound`, which may be NULL. */
void diagnostic_say(const struct diagnostic *diagnostic, struct subject *subject, struct text *out,
                    struct bound *bound);
/* Appends the marks of an estimate and of flagged rows, where they are due. */
void subject_mark(const struct subject *subject, struct text *out);

/* The first verdict that applies, or NULL. */
const struct diagnostic *subject_judge(struct subject *subject);
