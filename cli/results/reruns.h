/* Tells which of another tool's tables add up, and which only repeat dispatches with other counters. No file says so.
 *
 * Processes that spend their time in the same kernels are of one program. Those of them with the same counters, in pass
 * folders of the same number, make a pass: they are ranks, and add up. One pass of each program gives the calls and
 * times: a trace taken without counters, else any trace, else the one with the most dispatches. */
#pragma once

#include "cli/results/locate.h"

/* Orders the files by pass, fills in what each is, takes out those that add nothing, and says what it did. */
void reruns_arrange(struct result_files *files, struct problems *problems);
