/* Where the cycles or samples went, by instruction and by what it was doing. Start from {0}. */
#pragma once

#include "cli/extras/instructions/stall_trace.h"
#include "cli/render/render.h"
#include "common/string_map.h"

enum pc_source { PC_TRACE, PC_HOST_TRAP, PC_STOCHASTIC };

/* An address, a sampled instruction, a source line, a thread, or the whole. */
struct pc_place {
    const char *name;        /* 0xc2, file:line, or "chipset 0 thread 1" */
    const char *instruction; /* of a sampled instruction, else NULL */
    uint64_t address;
    uint64_t total;
    uint64_t amounts[TRACE_KIND_LIMIT]; /* cycles or samples */
    uint64_t events[TRACE_KIND_LIMIT];  /* a trace's records */
};

struct pc_places {
    struct pc_place *items;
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
    struct pc_places groups;  /* threads or source lines */
    struct string_list names; /* of addresses and threads; a sampled place's is in its key */
    struct pc_loop *loops;
    size_t loop_count;
};

/* `path` is a cycle-level trace, a file of rocprofv3's PC samples, or a folder with such files of one method. */
bool pc_profile_read(struct pc_profile *profile, const char *path, const struct settings *settings,
                     struct problems *problems);
/* Sorts what it shows. docs/instruction-addresses.md describes the forms. */
void pc_profile_show(struct renderer *out, struct pc_profile *profile, bool shows_all);
void pc_profile_destroy(struct pc_profile *profile);
