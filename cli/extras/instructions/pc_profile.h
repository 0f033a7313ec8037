/* Where the cycles or samples went, by instruction and by what it was doing. Start from {0}. */
#pragma once

#include "cli/extras/instructions/stall_trace.h"
#include "cli/formats/csv/slice.h"
#include "cli/render/render.h"
#include "common/string_map.h"

enum pc_source { PC_TRACE, PC_HOST_TRAP, PC_STOCHASTIC };

/* An address, a sampled instruction, a source line, a kernel, a thread, or the whole. */
struct pc_place {
    const char *name;        /* 0xc2, file:line, or "chipset 0 thread 1" */
    const char *instruction; /* of a sampled instruction, else NULL */
    const char *kernel;      /* of one that pmctap sampled, which also has its address; else NULL */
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
    struct pc_places kernels; /* only pmctap's own samples have them */
    struct string_list names; /* the texts that are not in a place's key */
    struct string_map kernel_names;
    struct pc_loop *loops;
    size_t loop_count;
};

/* `path` is a cycle-level trace, a file of rocprofv3's PC samples, a folder with such files of one method, or pmctap's
 * output. */
bool pc_profile_read(struct pc_profile *profile, const char *path, const struct settings *settings,
                     struct problems *problems);
/* Sorts what it shows. docs/report-data.md describes the forms. */
void pc_profile_show(struct renderer *out, struct pc_profile *profile, bool shows_all);
void pc_profile_destroy(struct pc_profile *profile);

/* For the readers. */

/* The place with that key. A new one has the map's copy of the key as its name. */
struct pc_place *pc_place_of(struct pc_places *places, const void *key, size_t length);
/* Finds the kind of that name from `first` on, or adds it. False if there are too many. */
bool pc_profile_find_kind(struct pc_profile *profile, struct slice name, size_t first, size_t *kind);
/* Adds samples to an instruction, its line, its kernel and the whole. */
void pc_profile_add(struct pc_profile *profile, struct pc_place *instruction, size_t kind, uint64_t samples);
/* False, with a mistake, once there are too many instructions. */
bool pc_profile_has_room(const struct pc_profile *profile, struct problems *problems);
