/* Which back end a process gets. */
#pragma once

#include <stdbool.h>

/* An obstacle says why something cannot be had, and the way out; it is NULL if there is none. Finding one out costs
 * time and has effects, so each is asked for only when it matters, and once. */
struct backend_facts {
    const char *asked;     /* "auto", "direct" or "sdk". */
    const char *needs_sdk; /* An option that only the SDK can serve, or NULL. */
    bool wants_counts;     /* The request names a GPU's counters. */
    bool has_plugin;
    bool has_other_client;                         /* Another client of the SDK has brought it into the HSA runtime. */
    bool other_client_counts;                      /* Or may do so later. */
    const char *(*direct_obstacle)(void *context); /* To counting through aqlprofile. */
    const char *(*start_sdk)(void *context);       /* Returns the obstacle. After NULL there is no way back. */
    void *context;
};

struct backend_choice {
    bool is_sdk;
    bool is_refused; /* The SDK was asked for, and cannot be had. */
    char *reason;    /* For process.json. The caller frees it. */
};

struct backend_choice backend_choose(const struct backend_facts *facts);
