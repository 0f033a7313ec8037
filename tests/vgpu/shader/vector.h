/* The vector ALU. An operation is a pure function of its sources, so that selecting, modifying and masking operands is
 * done in one place for all of them. */
#pragma once

#include "tests/vgpu/shader/wave.h"

/* A result has a row of lanes for each of its registers, and then one for its bit. */
enum { BIT_ROW = 2, RESULT_ROWS = 3 };

enum vector_form {
    PLAIN,
    ACCUMULATES,    /* the third source is the destination */
    LITERAL_FACTOR, /* the second source is a literal */
    LITERAL_ADDEND, /* the third source is a literal */
    COMPARES,       /* stands for a run of opcodes; the third source is the set of outcomes that give true */
    SATURATES,
    LOOKS_UP, /* the immediate is a truth table, which takes the place of all modifiers but the halves */
    MIXES,    /* each source is an f32 or a half of a register */
    MIXES_HIGH,
    FROM_ACCUMULATOR,
    TO_ACCUMULATOR,
    WITHIN_ACCUMULATORS,
};

struct vector_operation {
    const char *name;
    unsigned opcode;
    unsigned architectures;
    enum value_type result;
    enum value_type sources[SOURCE_LIMIT];
    enum vector_form form;
    lane_function *compute;
};

/* Returns NULL if there is none. */
const struct vector_operation *vector_find(unsigned opcode, enum shader_architecture architecture, bool saturating);

/* Sets what the instruction is counted as and how long it takes. */
void vector_classify(struct instruction *instruction, const char *name, enum shader_architecture architecture);

executor execute_vector, execute_packed;
executor v_readfirstlane_b32, v_readlane_b32, v_writelane_b32, v_swap_b32;

bool shuffle_is_known(unsigned control);

/* Fills `shuffled`, and returns the lanes that may be written. */
uint64_t shuffle_lanes(const struct lane_shuffle *shuffle, uint64_t exec, const uint32_t *source, uint32_t *shuffled);

void store_lanes(uint32_t *restrict destination, const uint32_t *restrict values, uint64_t lanes);
