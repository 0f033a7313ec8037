/* Sums over a large job, share by share. Workers read whole processes and sum them up, and the command adds their sums
 * in order. The shares follow from the result alone, and one core goes through the same ones, so the figures are the
 * same to the last bit. */
#pragma once

#include "cli/results/record_wire.h"
#include "cli/results/results.h"
#include "cli/workers/sharing.h"

/* The command's side. */
struct summing {
    const struct task *task;
    void *context;
    void (*ask)(void *context, struct wire *request); /* what the summer's `renew` needs */
    /* For each piece that the summer's `send` has made. */
    void (*take)(void *context, struct wire *sums, const struct wired_names *names);
};

/* Before the first record. It takes what can be summed up so, which for most results is nothing; results_next() then
 * gives the rest, or tells of a failure. */
void results_sum(struct results *results, const struct summing *summing);

/* The worker's side. */
struct summer {
    void *(*create)(struct results *results, const struct settings *settings);
    void (*renew)(void *sums, struct wire *request); /* empties them for a share */
    void (*add)(void *sums, const struct record *record);
    bool (*send)(void *sums, struct reply *reply); /* false if a temporary file cannot be read */
    void (*destroy)(void *sums);
};

/* What the task of a summing is made of. */
void *summer_begin(const struct summer *summer, struct wire *setup, struct problems *problems);
bool summer_work(void *state, struct wire *request, struct reply *reply);
void summer_end(void *state);

/* With which results_next() has workers parse any other large result. */
extern const struct task parsing_task;
