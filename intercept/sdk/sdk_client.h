/* How pmctap becomes a client of rocprofiler-sdk, and what it knows of the others. One thread at a time. */
#pragma once

#include "intercept/sdk/plugin.h"

/* Loads the plug-in, where the SDK will find it if another client starts the SDK. If pmctap never `joins`, it still
 * learns what the others do. `prepare_counting`, if any, comes as the SDK starts, just before that reads its
 * definitions, and tells whether anything is to be counted. */
void sdk_client_announce(bool joins, bool (*prepare_counting)(void));

/* Whether the environment names clients, whose list the plug-in must join before the SDK reads it. */
bool sdk_client_is_expected(void);

struct sdk_company {
    bool has_plugin;
    bool has_other_client; /* The SDK is in the HSA runtime, and not by our doing. */
    bool other_client_counts;
};

/* From within the runtime's call of OnLoad, like the next two. */
struct sdk_company sdk_client_company(void);

/* Sees to it that the SDK runs, has pmctap for a client, and has the runtime's `table`. Returns NULL, or else why not
 * and the way out. */
const char *sdk_client_start(void *table);

/* In place of that. Takes the SDK out of the runtime's queues if it is there only because pmctap has joined it. */
void sdk_client_step_aside(void);

void sdk_client_after_fork(void);

/* Once it has started. */
extern const struct sdk_plugin *sdk_plugin;
extern void *sdk_handle;
bool sdk_client_is_alone(void);
