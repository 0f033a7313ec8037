/* The program's copies and fills, which must not run during a replay.
 *
 * A copy that waits for a signal blocks its engine, and our own copies behind it would wait for the very kernel that we
 * hold. So the runtime gets each copy only when it is ready, in the order that its engine would have kept. */
#pragma once

#include "intercept/hsa/api.h"

/* Goes beneath the other hooks, into `hsa` itself. */
void traffic_add_hooks(struct hsa_functions *hooks);

/* The runtime's own functions, for our copies. */
extern struct hsa_functions unheld;

/* No copy starts between these two. Those that have waited start before the next hold. */
void traffic_hold(void);
void traffic_release(void);

/* Bracket a copy that the calling thread waits for or does itself. The first waits for the release, and the second
 * takes what it returned. */
bool traffic_begin_call(void);
void traffic_end_call(bool is_counted);

/* Whether none is running, and whether one is waiting for the release. */
bool traffic_is_quiet(void);
bool traffic_is_waiting(void);

/* For when the runtime shuts down, which gets the copies that are not ready as they are. */
void traffic_forget(void);
