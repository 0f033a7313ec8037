/* Where the cycles or samples went, by instruction and by what it was doing. Start from {0}. */
#pragma once

#include "cli/extras/instructions/stall_trace.h"
#include "cli/formats/csv/table.h"
#include "cli/render/render.h"
#include "common/number_set.h"
#include "common/string_map.h"

enum { PC_KIND_LIMIT = TRACE_KIND_LIMIT };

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
    struct pc_place *items; /* the largest total first, once the profile is sorted */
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

/* `path` is a trace, a file of samples, or a folder that rocprofv3 wrote. */
bool pc_profile_read(struct pc_profile *profile, const char *path, const struct settings *settings,
                     struct problems *problems);
/* Sorts it first, so nothing can be added afterwards. docs/instruction-addresses.md describes the forms. */
void pc_profile_show(struct renderer *out, struct pc_profile *profile, bool shows_all);
void pc_profile_destroy(struct pc_profile *profile);

/* The parts of those. A profile takes one trace, or the samples of one method from any number of tables. */
bool pc_profile_add_trace(struct pc_profile *profile, struct stall_trace *trace, struct problems *problems);
bool pc_profile_read_samples(struct pc_profile *profile, const char *path, const struct settings *settings,
                             struct problems *problems);
extern const struct table_options pc_sample_table_options;
bool pc_profile_add_samples(struct pc_profile *profile, struct table *table, const struct number_set *dispatches,
                            struct problems *problems);
/* The place with that key, which is new and nameless the first time. */
struct pc_place *pc_places_get(struct pc_places *places, const void *key, size_t length);
void pc_profile_sort(struct pc_profile *profile);
