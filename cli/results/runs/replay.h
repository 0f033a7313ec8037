/* Pairs the dispatches of the passes that replay one process: the n-th dispatch of a kernel, grid, workgroup and GPU
 * with the n-th such of each other pass. Passes that agree are read side by side, and nothing is kept. A process that
 * was not replayed is the case of one pass. */
#pragma once

#include "cli/results/runs/process_rows.h"

struct replay;

/* NULL on failure. */
struct replay *replay_open(const struct process *passes, size_t pass_count, struct join_columns *columns,
                           struct problems *problems);
void replay_close(struct replay *replay);

/* Gives a row for each pass, or NULL for a pass that lacks this dispatch. The first pass's dispatches come first, in
 * order; then those that it lacks. Every row comes exactly once. */
enum table_status replay_next(struct replay *replay, const struct process_table *const **rows);
