/* The source that gets into the HSA runtime as a tool, and takes its rows from the packets on the program's queues. */
#pragma once

#include "intercept/gpu_source.h"

extern const struct gpu_source hsa_source;

/* Whether our hooks are to act. They stay in the runtime's table after it has shut down, and in a forked child. */
bool tool_is_active(void);

/* Sees to it that the runtime will load us. Comes before the program's main. */
void tool_announce(void);
/* Whether the runtime has ever done so, whether or not we then accepted it. */
bool tool_was_called(void);

/* The child drops what it inherited, and stops none of it. */
void tool_after_fork(void);
