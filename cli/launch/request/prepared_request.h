/* The launchers' way to a request: it reads what the library cannot, checks it, and plans it for the GPUs at hand. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "common/problems.h"
#include "common/settings.h"
#include "counters/metrics/chip.h"
#include "counters/plan/plan.h"
#include "counters/plan/request.h"

struct prepared_request {
    /* With as_rocprof, job k is pass k on every chip, and the jobs stand in the order in which rocprof runs them. */
    struct request *request;
    char *text; /* the value for PMCTAP_REQUEST: one word that no shell or MPI launcher alters */
    struct chip *chips;
    struct plan **plans; /* one for each of `chips` */
    size_t chip_count;
    size_t pass_count;       /* the most that any of them needs; 0 if there is no chip to plan for */
    struct problems remarks; /* what planning had to say short of a refusal */
};

/* Plans for `chip`, or if that is NULL for the GPUs of --arch or else the visible ones. With none, a name only has to
 * exist on some chip. `as_rocprof` takes its formulas, fixed passes and channel numbers, and no input file then means
 * no counters. Also checks the other settings for what the library could only warn of, and makes the paths of
 * --papi-lib and --aqlprofile-lib absolute.
 *
 * Refuse to run if it added a PROBLEM_MISTAKE. Unknown CPU events are among those. Notes that the library repeats from
 * `text`, those of plan_create, are not added here. */
struct prepared_request prepared_request_create(struct settings *settings, const struct chip *chip, bool as_rocprof,
                                                struct problems *problems);
void prepared_request_destroy(struct prepared_request *prepared);

/* Puts the resolved request in the place of --counters and --input. */
void prepared_request_settle(const struct prepared_request *prepared, struct settings *settings);

/* For --dry-run: each chip's passes with their columns, slots and filters. */
void prepared_request_print(const struct prepared_request *prepared, FILE *stream);
