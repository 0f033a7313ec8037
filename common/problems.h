/* What went wrong or deserves a word, collected as values. Only the commands and preload/ print them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum severity {
    PROBLEM_NOTE,    /* Information, which --quiet hides. */
    PROBLEM_WARNING, /* The machine or the data falls short. */
    PROBLEM_MISTAKE, /* The user's error: a command refuses, the bare library warns and goes on. */
};

/* For the problems that code has to tell from others. It never looks into their text. */
enum problem_cause {
    CAUSE_OTHER,
    CAUSE_UNKNOWN_NAME, /* This chip has no counter or metric of that name. */
    CAUSE_UNKNOWN_CHIP, /* It may have, but the catalog lacks the whole chip. */
    CAUSE_GAP,          /* Rows are missing; record/gap.h has the code and the numbers. */
};

struct problem {
    enum severity severity;
    enum problem_cause cause;
    char *subject; /* The counter that is not counted because of this, or NULL. */
    char *text;    /* The thing, the cause and the way out, without "pmctap: " or a final full stop. */
};

/* Start from {0}. Not thread-safe. */
struct problems {
    struct problem *items;
    size_t count;
};

/* Adds a problem, unless the list has the very same one. One cause that costs several counters is added once for each,
 * with the same text. `problems` may be NULL. */
void problems_add(struct problems *problems, enum severity severity, const char *subject, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* The same for a problem that is put together already, of which it keeps a copy. */
void problems_put(struct problems *problems, const struct problem *problem);

/* Whether there is one of at least that severity. */
bool problems_any(const struct problems *problems, enum severity severity);

/* Prints each text of at least that severity once, as a message. */
void problems_print(const struct problems *problems, enum severity severity);

void problems_destroy(struct problems *problems);

/* From now on, a message is dropped if standard error takes none of it for that long. Later ones do not wait again
 * until one has got through. */
void message_limit_wait(int milliseconds);

/* Writes "pmctap: ", the text made printable and a newline to standard error, in one piece. Any thread. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));
