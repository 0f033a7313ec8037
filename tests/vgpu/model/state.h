/* The inside of the model, shared by its files. */
#pragma once

#include "tests/vgpu/model/cache.h"
#include "tests/vgpu/model/events.h"
#include "tests/vgpu/model/feed.h"

enum { SCALAR_LINE_BYTES = 64, SCALAR_CACHE_BYTES = 16 << 10 };

/* What differs between the architectures. Sizes that divide addresses are given as shifts. */
struct design {
    unsigned l1_bytes, l1_line_shift;
    unsigned l2_bytes, l2_line_shift; /* in each XCC */
    unsigned channels, channel_shift;
    unsigned scalar_caches; /* among the 16 compute units that a shader engine can have */
    unsigned waves_per_simd;
    unsigned registers_per_lane;
    bool reads_whole_lines; /* from memory, in one request; the others ask for 64 bytes at a time */
    bool forwards_atomics;  /* to memory, where all XCCs see them, without caching their lines */
};

struct model_unit {
    struct tally tally;
    struct cache l1;
    struct cache scalar_cache; /* shares its sets with a neighbour's */
    unsigned xcc, shader_engine, instance;
};

struct model_xcc {
    struct tally engines[MODEL_ENGINE_LIMIT];
    struct tally channels[MODEL_CHANNEL_LIMIT];
    struct cache l2;
};

struct model {
    struct model_chip chip;
    const struct design *design;
    uint64_t epoch; /* of all caches: each dispatch finds them empty */
    struct tally device;
    struct model_xcc xccs[MODEL_XCC_LIMIT];
    unsigned unit_count;
    struct model_unit *units; /* in the order in which workgroups are dealt: XCCs vary fastest, then shader engines */
    struct cache_set *sets;   /* of all caches */
    const struct event *events[MODEL_BLOCK_COUNT][EVENT_NUMBER_LIMIT];
};
