/* One set of PAPI events on the calling thread, and why an event cannot go into it. All of it needs papi_lock. */
#pragma once

#include <stdbool.h>

#include "counters/cpu/private_papi.h"

/* What to ask PAPI for, to count what a user means by `name`. The caller frees it. */
char *event_spelling(const char *name);

/* Must stay where it is while it is open. */
struct event_set {
    const struct papi *papi;
    int handle;
    int status;       /* of the last step */
    int system_error; /* the kernel's errno in that step, or 0 */
    bool is_running;
};

/* With `all_threads`, the set also counts the threads that this one starts later. Close it even if this fails. */
bool event_set_open(struct event_set *set, const struct papi *papi, bool all_threads);
bool event_set_add(struct event_set *set, const char *event);

/* Also fails if other sets leave this one no hardware counters. */
bool event_set_start(struct event_set *set);
void event_set_close(struct event_set *set);

/* Cause and remedy for the step that has just failed. The caller frees it. */
char *event_set_explain(const struct event_set *set);

/* Cause and remedy if this PAPI can count nothing on this machine, else NULL. The caller frees it. */
char *papi_explain_if_disabled(const struct papi *papi);

/* Whether `event` can be counted, at least alone. If not, and `cause` is not NULL, the caller frees `*cause`. */
bool event_is_countable(const struct papi *papi, const char *event, char **cause);
