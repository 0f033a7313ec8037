/* Gives every run of a program the same standard input. A file is wound back. A pipe or socket is recorded in a
 * temporary file, only as fast as the program takes it, so an endless or silent one does no harm. A terminal or
 * another device is left alone. */
#pragma once

#include "common/problems.h"

#include <poll.h>
#include <stdbool.h>

struct replayed_input;

/* NULL for an input that is left alone, which all the other functions take too. */
struct replayed_input *replayed_input_create(void);
void replayed_input_destroy(struct replayed_input *input);

/* Before each run. Returns false, with the cause, if this run cannot get what the earlier ones got. */
bool replayed_input_begin_run(struct replayed_input *input, struct problems *problems);
/* In the forked child. */
void replayed_input_attach(const struct replayed_input *input);
/* While the program runs: what to wait for (a descriptor of -1 if nothing), and the step to take once it is ready. */
struct pollfd replayed_input_wait(const struct replayed_input *input);
void replayed_input_advance(struct replayed_input *input);
void replayed_input_end_run(struct replayed_input *input);
