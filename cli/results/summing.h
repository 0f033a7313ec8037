/* Sums over a large result, share by share. Workers read shares and sum them up, and the command adds their sums in
 * order. Where the cuts could change a last bit, the shares follow from the result alone, and one core goes through the
 * same ones. */
#pragma once

#include "cli/results/record_wire.h"
#include "cli/results/results.h"
#include "cli/workers/sharing.h"

/* The command's side. */
struct summing {
    const struct task *task;
    void *context;
    void (*ask)(void *context, struct wire *request); /* NULL, or what the summer's `renew` needs */
    /* For each piece that the summer's `send` has made. */
    void (*take)(void *context, struct wire *sums, const struct wired_names *names);
    /* NULL, or the summer's `follow`, for shares that cut through processes. The records are those of times_take(). */
    void (*follow)(void *context, const struct record *record);
    bool is_exact; /* no cut changes the outcome, so one core needs no shares */
    bool is_bulky; /* the sums are as large as the rows */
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
    /* NULL, or beside `add` for what needs all records of a process in their order. */
    void (*follow)(void *sums, const struct record *record);
};

/* What the task of a summing is made of. */
void *summer_begin(const struct summer *summer, struct wire *setup, struct problems *problems);
bool summer_work(void *state, struct wire *request, struct reply *reply);
void summer_end(void *state);

/* With which results_next() has workers parse any other large result. */
extern const struct task parsing_task;
