/* The state that instructions work on. */
#pragma once

#include "tests/vgpu/shader/instruction.h"
#include "tests/vgpu/shader/packet.h"
#include "tests/vgpu/shader/shader.h"

#include <string.h>

enum {
    /* Both register files have a margin, so that no encoding can reach outside them. */
    SCALAR_REGISTER_ROOM = 128 + 16,
    VECTOR_REGISTER_ROOM = 512 + 32,
    USER_REGISTER_LIMIT = 16,
    WAVES_PER_GROUP_LIMIT = GROUP_SIZE_LIMIT / WAVE_SIZE,
    DECODED_INSTRUCTIONS = 8192,
    REMEMBERED_MAPPINGS = 8,
    MODE_KEEPS_F32_SUBNORMALS = 3 << 4,
    MODE_INDEXES_REGISTERS = 1 << 27,
};

#define EVERY_LANE UINT64_MAX

/* Runs the statement that follows with `lane` set to each lane of the mask. */
#define FOR_LANES(lane, mask)                                                                                          \
    for (uint64_t remaining = (mask), (lane) = 0; remaining != 0 && ((lane) = __builtin_ctzll(remaining), true);       \
         remaining &= remaining - 1)

enum wave_state { WAVE_READY, WAVE_SLEEPING, WAVE_AT_BARRIER, WAVE_ENDED, WAVE_FAILED };

struct buffer {
    uint8_t *bytes;
    size_t capacity;
};

struct wave {
    struct shader *shader;
    struct workgroup *group;
    enum wave_state state;
    uint64_t pc; /* of the next instruction, while one executes */
    uint64_t fetched_block;
    uint64_t issue_steps, wait_steps;
    uint64_t unseen_wait_steps; /* those that no sample has had a chance to meet */
    uint64_t serial;            /* within the dispatch */
    uint64_t awaited_round;     /* of the grid-wide barrier; 0 when not there */
    uint32_t mode;
    bool scc;
    struct buffer stacks; /* lane after lane */
    uint32_t scalars[SCALAR_REGISTER_ROOM];
    _Alignas(16) uint32_t vectors[VECTOR_REGISTER_ROOM * WAVE_SIZE];
};

struct workgroup {
    struct shader_run *run;
    struct workgroup *next;
    struct model_place place;
    unsigned wave_count, waves_alive, waves_at_barrier;
    struct wave *waves[WAVES_PER_GROUP_LIMIT]; /* allocated as needed, and kept */
    uint8_t lds[LDS_BYTES_LIMIT];
};

/* What a dispatch's packet and kernel descriptor come to. */
struct launch {
    struct dispatch_packet packet;
    struct shader_dispatch dispatch;
    uint64_t entry;
    uint32_t resources, more_resources;
    uint32_t user_registers[USER_REGISTER_LIMIT];
    uint32_t group_size[DIMENSIONS], grid_size[DIMENSIONS], group_counts[DIMENSIONS];
    uint64_t group_count;
    uint32_t stack_bytes; /* of a lane */
    struct model_kernel kernel;
};

struct shader_run {
    struct shader *shader;
    struct launch launch;
    bool prepared;
    enum shader_status status;
    struct shader_failure failure;

    uint64_t groups_begun;
    unsigned resident_count;
    struct workgroup *resident, *spare;
    struct workgroup **turn; /* the link to the resident workgroup whose turn it is */
    unsigned wave_turn;
    uint32_t turn_spent; /* instructions */
    bool polled, slept;  /* in this round of turns */

    struct model_dispatch account;
};

struct shader {
    enum shader_architecture architecture;
    struct model *model;
    struct tally unmodelled; /* takes the counts when there is no model */
    shader_translate *translate;
    shader_interrupt *interrupt;
    shader_sampler *sampler;
    uint64_t sample_steps, steps_to_sample, sample_noise;
    void *context;
    unsigned mappings_found; /* in this step */
    struct shader_mapping mappings[REMEMBERED_MAPPINGS];
    uint32_t grid_arrivals;
    uint64_t grid_rounds;
    struct instruction decoded[DECODED_INSTRUCTIONS]; /* by address */
};

static inline uint64_t wave_pair(const struct wave *wave, unsigned index)
{
    return wave->scalars[index] | (uint64_t)wave->scalars[index + 1] << 32;
}

static inline void wave_set_pair(struct wave *wave, unsigned index, uint64_t value)
{
    wave->scalars[index] = (uint32_t)value;
    wave->scalars[index + 1] = value >> 32;
}

static inline uint64_t wave_exec(const struct wave *wave)
{
    return wave_pair(wave, REGISTER_EXEC);
}

static inline uint32_t *wave_vector(struct wave *wave, unsigned index)
{
    return &wave->vectors[index * WAVE_SIZE];
}

/* The value of any operand but a vector register; 0 for none. */
static inline uint64_t wave_scalar(const struct wave *wave, const struct operand *operand)
{
    if (operand->kind == OPERAND_SCALAR)
        return type_bits(operand->type) == 64 ? wave_pair(wave, operand->index) : wave->scalars[operand->index];
    if (operand->kind <= OPERAND_CONSTANT)
        return operand->constant;
    if (operand->kind == OPERAND_SCC)
        return wave->scc;
    return wave_pair(wave, operand->kind == OPERAND_VCCZ ? REGISTER_VCC : REGISTER_EXEC) == 0;
}

static inline void wave_set_scalar(struct wave *wave, const struct operand *destination, uint64_t value)
{
    if (type_bits(destination->type) == 64)
        wave_set_pair(wave, destination->index, value);
    else if (destination->type != TYPE_none)
        wave->scalars[destination->index] = (uint32_t)value;
}

static inline bool mapping_holds(const struct shader_mapping *mapping, uint64_t address, uint64_t bytes)
{
    return address - mapping->address < mapping->size && mapping->size - (address - mapping->address) >= bytes;
}

static inline uint8_t *mapping_host(const struct shader_mapping *mapping, uint64_t address)
{
    return (uint8_t *)mapping->host + (address - mapping->address);
}

/* The mapping that holds all those bytes and allows the access, or NULL. It lasts until the next call. */
const struct shader_mapping *shader_find_mapping(struct shader *shader, uint64_t address, uint64_t bytes, bool writing);

/* Each of these ends the run. */
void run_fail(struct shader_run *run, enum shader_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void run_fault(struct shader_run *run, uint64_t address, bool writing);
void wave_fault(struct wave *wave, uint64_t address, bool writing);

/* Executes up to `limit` instructions, for as long as the wave is ready. Returns how many. */
uint32_t wave_execute(struct wave *wave, uint32_t limit);
/* Likewise, for a shader that has a sampler. */
uint32_t wave_execute_sampled(struct wave *wave, uint32_t limit);

/* Each of these returns false after ending the run. */
bool launch_prepare(struct shader_run *run);
bool launch_group(struct shader_run *run, struct workgroup *group, uint64_t index);
