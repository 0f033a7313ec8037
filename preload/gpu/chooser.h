/* Numbers the dispatches, and decides which get a row and with which pass. */
#pragma once

#include "preload/gpu/counting.h"

/* As gpu_callbacks.choose. `model` is NULL for a GPU that is not selected. Allocates on a kernel's first dispatch
 * only. */
enum choice chooser_choose(struct recording *recording, const struct model *model, int gpu_index,
                           struct submission *dispatch);

/* Whether any dispatch was submitted while the program was not paused. */
bool chooser_saw_unpaused(void);
