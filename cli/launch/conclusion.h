/* What follows the last pass of a run: joining its results, summing them up, and handing them on. */
#pragma once

#include "cli/launch/output_claim.h"
#include "cli/launch/request/prepared_request.h"
#include "cli/launch/target.h"
#include "cli/options/command.h"

/* Reads the results in `folder`, and returns whether it could. */
typedef bool results_reader(const struct invocation *invocation, const char *folder);

struct profiled_run {
    const struct invocation *invocation;
    struct settings *settings;
    results_reader *afterwards; /* or NULL */
    struct target target;
    struct prepared_request request;
    struct output_claim output;
    struct string_list folders; /* that may hold its results */
    struct problems problems;   /* those not yet printed */
};

/* `is_whole` tells whether all passes ran. Returns whether the launcher did its part, which under --strict includes a
 * whole result. */
bool run_conclude(struct profiled_run *run, struct ending ending, bool is_whole);
