/* Definitions of counters, metrics, presets and findings, for any number of chips, and pmctap's own text form of them,
 * which docs/counters.md describes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/problems.h"
#include "common/string_list.h"
#include "counters/metrics/expression.h"

enum { NAME_LENGTH_LIMIT = 127, EVENT_LIMIT = 1023, DEFINITION_LIMIT = 100000, DEFINITIONS_FILE_LIMIT = 8 << 20 };

enum definition_kind {
    /* These three share one set of names. */
    DEFINITION_COUNTER, /* `text` is its block */
    DEFINITION_METRIC,  /* its formula */
    DEFINITION_PRESET,  /* some of its members, separated by blanks */
    /* These say something about a name. */
    DEFINITION_DESCRIPTION,
    DEFINITION_UNIT,
    DEFINITION_REPEATABILITY, /* "exact" or "cache" */
    DEFINITION_PEAK,          /* a formula for the most that it can be */
    DEFINITION_HELP,          /* a line of what is said of a preset */
    DEFINITION_SHOW,          /* the report has it, with `text` as its label */
    DEFINITION_STYLE,         /* the keyword of its line, such as "zero"; a name may have several */
    DEFINITION_SIGN,          /* a table that has it is of these chips; see data/recordings */
    DEFINITION_PART,          /* of the sum `name`; likewise */
    /* A finding of the kind `name` is one of the first two of these, and the others that follow it. */
    DEFINITION_FINDING, /* `text` is its condition, or empty for one that code detects */
    DEFINITION_VERDICT, /* likewise, for the verdict `name`; without a condition it always applies */
    DEFINITION_AND,     /* another condition, or kinds of findings and verdicts of which one must have been given */
    DEFINITION_UNLESS,  /* the same, which must not hold */
    DEFINITION_SAY,     /* sentences */
    DEFINITION_SAVES,   /* a formula for the nanoseconds that a dispatch could save at most */
    DEFINITION_SETTLE,  /* the value for -c that would give a verdict */
};

/* Which of two definitions of one name wins: the user's, then a correction, then the built-in one, then a fallback. */
enum definition_rank { RANK_USER, RANK_FALLBACK, RANK_CORRECTION };

struct definition {
    enum definition_kind kind;
    enum dialect dialect;
    const char *name;
    const char *text;
    const char *section, *unit; /* for DEFINITION_SHOW; a metric in a section and a panel's preset have its title */
    const char *panel;          /* for DEFINITION_SHOW: that preset's name, or NULL */
    const char *chips;          /* architectures separated by blanks; a final * stands for any ending */
    const char *file;
    unsigned line;
    uint32_t event;
    enum definition_rank rank; /* the two others are an installed ROCm's */
};

/* Start from {0}. Of two definitions of one name, chip and rank, the later one wins. */
struct definitions {
    struct definition *items;
    size_t count;
    struct string_list strings;
};

/* Both return a string that lives as long as `definitions`. The second takes over one from malloc. */
const char *definitions_copy(struct definitions *definitions, const char *string);
char *definitions_take(struct definitions *definitions, char *string);

/* Its strings must last as long as `definitions`. */
void definitions_add(struct definitions *definitions, const struct definition *definition);

struct definitions_source {
    const char *file;   /* for messages */
    const char *preset; /* what "count" and "help" lines define until a "preset" line comes; or NULL */
    const char *arch;   /* skips the sections of other chips; or NULL */
};

/* Reads pmctap's own form. Stops with a PROBLEM_MISTAKE, and returns false, at the first line that makes no sense. */
bool definitions_parse(struct definitions *definitions, const char *text, const struct definitions_source *source,
                       struct problems *problems);

/* Whether the line starts as one of that form does. */
bool definitions_have_keyword(const char *line);

/* Adds the compiled-in catalog and presets, for one architecture or, with NULL, for all. */
void definitions_add_builtin(struct definitions *definitions, const char *arch, struct problems *problems);

/* The same without the report's sections, which are most of the text. */
void definitions_add_basic(struct definitions *definitions, const char *arch, struct problems *problems);

/* Adds rocprof's own formulas for the metrics to which it gives another value than the catalog. */
void definitions_add_rocprofs(struct definitions *definitions, struct problems *problems);

/* Adds the wrong definitions that ROCm or pmctap once shipped. */
void definitions_add_superseded(struct definitions *definitions);

/* Whether `arch` is among `chips`. NULL is among any. */
bool chips_include(const char *chips, const char *arch);

void definitions_destroy(struct definitions *definitions);
