/* Where the cycles or samples went, by instruction and by what it was doing. Start from {0}. */
#pragma once

#include "cli/extras/instructions/pc_samples.h"
#include "cli/extras/instructions/stall_trace.h"
#include "common/number_set.h"
#include "common/string_list.h"
#include "common/string_map.h"

enum { PC_KIND_LIMIT = TRACE_KIND_LIMIT, PC_PLACE_LIMIT = 1000000 };

enum pc_source { PC_TRACE, PC_HOST_TRAP, PC_STOCHASTIC };

/* An address, a sampled instruction, a source line, a thread, or the whole. */
struct pc_place {
    char *name;        /* 0xc2, file:line, or "chipset 0 thread 1" */
    char *instruction; /* of a sampled instruction, else NULL */
    uint64_t address;
    uint64_t total;
    uint64_t amounts[PC_KIND_LIMIT]; /* cycles or samples */
    uint64_t events[PC_KIND_LIMIT];  /* a trace's records */
};

struct pc_places {
    struct pc_place *items; /* the largest total first, once the profile is finished */
    size_t count;
    struct string_map indices;
};

/* An iteration runs from one execution of `first` to the next, which a backward jump reached. */
struct pc_loop {
    uint64_t first, last;
    uint64_t iterations, instructions, cycles;
    uint64_t own_cycles; /* outside the loops within it */
    uint64_t shortest, longest;
};

struct pc_profile {
    enum pc_source source;
    /* The first is "execute" or "issued". Host-trap samples have none: they do not say what the wave was doing. */
    struct string_list kinds;
    struct pc_place whole;
    struct pc_places instructions;
    struct pc_places groups; /* threads or source lines */
    struct pc_loop *loops;   /* the most own cycles first */
    size_t loop_count;
};

/* For a profile that is still empty. */
bool pc_profile_add_trace(struct pc_profile *profile, struct stall_trace *trace, struct problems *problems);

/* May be called for several files of one method. */
bool pc_profile_add_samples(struct pc_profile *profile, struct table *table, const struct number_set *dispatches,
                            struct problems *problems);

/* Sorts. Nothing can be added afterwards. */
void pc_profile_finish(struct pc_profile *profile);
void pc_profile_destroy(struct pc_profile *profile);

/* For the two that add: the place with that key, which is new and nameless the first time. NULL past the limit. */
struct pc_place *pc_places_get(struct pc_places *places, const void *key, size_t length, struct problems *problems);

/* NaN for a place that executed nothing. */
double pc_cycles_per_instruction(const struct pc_place *place);
