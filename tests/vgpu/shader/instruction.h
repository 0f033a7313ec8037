/* A decoded instruction: a pure function of the eight bytes at its address and of the architecture. */
#pragma once

#include "tests/vgpu/model/feed.h"

#include <stddef.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Sets of architectures, for the tables of operations. */
enum {
    ON_908 = 1 << SHADER_GFX908,
    ON_90A = 1 << SHADER_GFX90A,
    ON_940 = 1 << SHADER_GFX940,
    ON_950 = 1 << SHADER_GFX950,
    UP_TO_90A = ON_908 | ON_90A,
    FROM_940 = ON_940 | ON_950,
    FROM_90A = ON_90A | FROM_940,
    ON_ALL = ON_908 | FROM_90A,
};

/* The numbers by which instructions name their operands. */
enum {
    REGISTER_VCC = 106,
    REGISTER_M0 = 124,
    REGISTER_EXEC = 126,
    CODE_ZERO = 128,
    CODE_LITERAL = 255,
    CODE_FIRST_VECTOR = 256,
    FIRST_ACCUMULATOR = 256, /* where a0 is kept among a wave's vector registers */
};

/* Tables paste these names together from the C types of numbers.h, hence the lower case. */
enum value_type {
    TYPE_none,
    TYPE_u16,
    TYPE_i16,
    TYPE_f16,
    TYPE_u32,
    TYPE_i32,
    TYPE_f32,
    TYPE_u64,
    TYPE_i64,
    TYPE_f64,
    TYPE_bit,     /* a lane's bit in a pair of scalar registers */
    TYPE_carry32, /* a result with such a bit beside it */
    TYPE_carry64,
};

static inline unsigned type_bits(enum value_type type)
{
    static const uint8_t bits[] = {
        [TYPE_u16] = 16, [TYPE_i16] = 16, [TYPE_f16] = 16, [TYPE_u32] = 32, [TYPE_i32] = 32,     [TYPE_f32] = 32,
        [TYPE_u64] = 64, [TYPE_i64] = 64, [TYPE_f64] = 64, [TYPE_bit] = 64, [TYPE_carry32] = 32, [TYPE_carry64] = 64};
    return bits[type];
}

enum operand_kind {
    OPERAND_NONE,
    OPERAND_CONSTANT,
    OPERAND_SCALAR,
    OPERAND_VECTOR,
    OPERAND_VCCZ,
    OPERAND_EXECZ,
    OPERAND_SCC
};

/* The byte or half of a register that an operand uses; a width of 0 means all of it. */
struct register_part {
    uint8_t offset, width;
    bool sign_extends;
    bool preserves_rest; /* of a destination */
};

struct operand {
    uint64_t constant;
    uint16_t index;
    uint8_t kind; /* enum operand_kind */
    uint8_t type; /* enum value_type */
    struct register_part part;
    bool widens; /* holds an f16 where the operation takes an f32 */
    bool absolute, negates;
    bool is_modified; /* in any of these ways */
};

/* Data-parallel primitives: the first source comes from another lane. */
struct lane_shuffle {
    bool enabled;
    bool reads_zero; /* from a lane that is missing; otherwise the reader is not written */
    uint16_t control;
    uint64_t writable_lanes;
};

struct wave;
struct instruction;
typedef void executor(struct wave *wave, const struct instruction *instruction);

/* Each pointer is to a register's 64 lanes, followed by the next register's for a 64-bit value. */
typedef void lane_function(uint32_t *restrict result, const uint32_t *restrict first, const uint32_t *restrict second,
                           const uint32_t *restrict third, int32_t immediate);

enum { SOURCE_LIMIT = 3 };

struct instruction {
    uint64_t bits;
    executor *execute;     /* NULL in an empty cache entry */
    const void *operation; /* the row of the executor's own table */
    uint8_t bytes;
    uint8_t steps;        /* that it takes to issue */
    uint8_t kind, detail; /* quantities to count it as */
    bool coherent;        /* the GLC bit */
    bool clamps;
    bool writes_exec;
    uint8_t output_scale;
    uint8_t mask_register; /* takes a carry or the outcome of a comparison */
    int32_t immediate;
    lane_function *compute;
    struct operand destination;
    struct operand sources[SOURCE_LIMIT];
    struct operand more_sources[SOURCE_LIMIT]; /* for a packed operation's upper half, or the parts of an address */
    struct lane_shuffle shuffle;
};

static inline uint32_t bit_field(uint64_t bits, unsigned lowest, unsigned width)
{
    return bits >> lowest & ((UINT64_C(1) << width) - 1);
}

static inline int32_t signed_field(uint64_t bits, unsigned lowest, unsigned width)
{
    return (int32_t)((int64_t)(bits << (64 - lowest - width)) >> (64 - width));
}

/* Returns false for an instruction that the interpreter lacks. */
bool instruction_decode(uint64_t bits, enum shader_architecture architecture, struct instruction *instruction);

/* Names the encoding, the opcode and the bytes, for a message. */
void instruction_describe(uint64_t bits, char *text, size_t size);

/* For the decoders of the encodings. A literal makes the instruction longer. */
bool decode_operand(struct instruction *instruction, unsigned code, enum value_type type, struct operand *operand);

static inline struct operand vector_operand(unsigned index, enum value_type type)
{
    return (struct operand){.kind = OPERAND_VECTOR, .index = index, .type = type};
}

static inline struct operand scalar_operand(unsigned index, enum value_type type)
{
    return (struct operand){.kind = OPERAND_SCALAR, .index = index, .type = type};
}

static inline struct operand constant_operand(uint64_t value, enum value_type type)
{
    return (struct operand){.kind = OPERAND_CONSTANT, .constant = value, .type = type};
}

typedef bool decoder(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture);
decoder decode_sop1, decode_sop2, decode_sopk, decode_sopc, decode_sopp, decode_smem;
decoder decode_vop1, decode_vop2, decode_vopc, decode_vop3, decode_vop3p, decode_matrix;
decoder decode_ds, decode_flat, decode_mubuf;
