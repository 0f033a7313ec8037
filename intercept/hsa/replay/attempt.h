/* The replay of one dispatch, from its turn at the gate to the memory that the program goes on with. */
#pragma once

#include "intercept/hsa/queue.h"
#include "intercept/hsa/replay/refusal.h"

/* What an entry keeps of its replay. */
struct replay_order {
    struct aql_packet packet;
    atomic_bool has_finished; /* The rest may be read only then. */
    enum refusal refusal;
    bool is_replayed;
    bool runs_differ;
    uint64_t *samples;                      /* In the order of the whole pass. Those of the first run are missing. */
    hsa_amd_profiling_dispatch_time_t time; /* Of the run without counters. */
};

/* What the other threads and the attempt tell each other. */
struct attempt_signs {
    const struct hsa_gpu *_Atomic sole_gpu; /* If set, the others admit nothing. */
    atomic_bool keeps_others_back;
    _Atomic enum refusal stop; /* Why to give up as soon as possible. */
};

struct replay_attempt {
    struct queue *queue;
    struct entry *entry;
    hsa_signal_t gate;
    struct attempt_signs *signs;
};

/* Opens the gate whatever happens, and may return before the first run has ended. */
enum refusal attempt_replay(const struct replay_attempt *attempt);

/* Lets the kernel run once, as it is. */
void attempt_skip(const struct replay_attempt *attempt);
