/* One GPU's performance counters, as running totals of what its shader has executed since the model was created.
 * A hardware counter is the difference between two readings. docs/virtual-gpu-model.md says what is modelled. */
#pragma once

#include "tests/vgpu/shader/architecture.h"

#include <stdint.h>

enum model_block {
    MODEL_CPC,
    MODEL_CPF,
    MODEL_GDS,
    MODEL_GRBM,
    MODEL_SPI,
    MODEL_SQ,
    MODEL_TA,
    MODEL_TCA,
    MODEL_TCC,
    MODEL_TCP,
    MODEL_TD,
    MODEL_BLOCK_COUNT
};

enum { MODEL_XCC_LIMIT = 8, MODEL_ENGINE_LIMIT = 8, MODEL_UNITS_PER_ENGINE_LIMIT = 16 };

/* The L2 follows from the architecture: 32 channels on gfx908 and gfx90a, 16 in each XCC of the later chips. */
struct model_chip {
    enum shader_architecture architecture;
    unsigned xccs;
    unsigned shader_engines; /* in each XCC */
    unsigned compute_units;  /* in each XCC */
};

struct model_counter {
    enum model_block block;
    unsigned event;
    unsigned previous_event; /* what the block's preceding slot selects; only SQ_ACCUM_PREV[_HIRES] looks at it */
    unsigned xcc;
    unsigned
        shader_engine; /* within the XCC; ignored for blocks that an XCC has once (CPC, CPF, GDS, GRBM, TCA, TCC) */
    unsigned instance;
};

struct model;

/* Returns NULL without memory, or for a chip beyond the limits above. */
struct model *model_create(const struct model_chip *chip);
void model_destroy(struct model *model);

/* Takes a few nanoseconds. Events that are not modelled, and units that the chip lacks, read 0. */
uint64_t model_total(const struct model *model, const struct model_counter *counter);

/* Accounts for a dispatch that was completed without being executed: its waves and workgroups, and nothing else. */
void model_skip_dispatch(struct model *model, const void *packet);
