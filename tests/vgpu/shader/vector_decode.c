/* Decodes the vector ALU's encodings: VOP1, VOP2 and VOPC with their SDWA and DPP extensions, VOP3 and VOP3P. */
#include "tests/vgpu/shader/control.h"
#include "tests/vgpu/shader/vector.h"

/* All are given numbers in VOP3's space of opcodes. */
enum {
    FIRST_REAL_COMPARISON = 0x20,
    FIRST_INTEGER_COMPARISON = 0xa0,
    COMPARISON_WRITES_EXEC = 0x10,
    FIRST_VOP2 = 0x100,
    FIRST_VOP1 = 0x140,
    FIRST_HALF_PRESERVING = 0x1f1, /* from here on, a 16-bit result leaves the register's other half alone */
    FIRST_VOP3P = 0x380,

    V_PK_FMAC_F16 = 0x13c,
    V_PK_FMA_F16 = 0x38e,
    V_PK_MOV_B32 = 0x3b3,
};

enum { CODE_SDWA = 249, CODE_DPP = 250 };

/* The operand codes that an encoding holds, before the operation gives them types. */
struct fields {
    unsigned opcode;
    unsigned destination;
    unsigned sources[SOURCE_LIMIT];
    bool clamps;
};

static const struct lane_operation {
    unsigned opcode;
    enum operand_kind destination;
    executor *execute;
} lane_operations[] = {
    {0x140, OPERAND_NONE, do_nothing}, /* v_nop */
    {0x142, OPERAND_SCALAR, v_readfirstlane_b32},
    {0x191, OPERAND_VECTOR, v_swap_b32},
    {0x289, OPERAND_SCALAR, v_readlane_b32},
    {0x28a, OPERAND_VECTOR, v_writelane_b32},
};

/* A packed operation is an ordinary one, done once for each half. */
static const struct packed_operation {
    unsigned opcode;
    unsigned architectures;
    unsigned half;
} packed_operations[] = {
    {0x380, ON_ALL, 0x205},   /* v_pk_mad_i16 */
    {0x381, ON_ALL, 0x129},   /* v_pk_mul_lo_u16 */
    {0x382, ON_ALL, 0x29e},   /* v_pk_add_i16 */
    {0x383, ON_ALL, 0x29f},   /* v_pk_sub_i16 */
    {0x384, ON_ALL, 0x12a},   /* v_pk_lshlrev_b16 */
    {0x385, ON_ALL, 0x12b},   /* v_pk_lshrrev_b16 */
    {0x386, ON_ALL, 0x12c},   /* v_pk_ashrrev_i16 */
    {0x387, ON_ALL, 0x130},   /* v_pk_max_i16 */
    {0x388, ON_ALL, 0x132},   /* v_pk_min_i16 */
    {0x389, ON_ALL, 0x204},   /* v_pk_mad_u16 */
    {0x38a, ON_ALL, 0x126},   /* v_pk_add_u16 */
    {0x38b, ON_ALL, 0x127},   /* v_pk_sub_u16 */
    {0x38c, ON_ALL, 0x12f},   /* v_pk_max_u16 */
    {0x38d, ON_ALL, 0x131},   /* v_pk_min_u16 */
    {0x38e, ON_ALL, 0x206},   /* v_pk_fma_f16 */
    {0x38f, ON_ALL, 0x11f},   /* v_pk_add_f16 */
    {0x390, ON_ALL, 0x122},   /* v_pk_mul_f16 */
    {0x391, ON_ALL, 0x12e},   /* v_pk_min_f16 */
    {0x392, ON_ALL, 0x12d},   /* v_pk_max_f16 */
    {0x3b0, FROM_90A, 0x1cb}, /* v_pk_fma_f32 */
    {0x3b1, FROM_90A, 0x105}, /* v_pk_mul_f32 */
    {0x3b2, FROM_90A, 0x101}, /* v_pk_add_f32 */
    {0x3b3, FROM_90A, 0x141}, /* v_pk_mov_b32 */
};

static bool decode_lane_operation(struct instruction *instruction, const struct fields *fields)
{
    for (const struct lane_operation *operation = lane_operations;
         operation < lane_operations + LENGTH(lane_operations); operation++) {
        if (operation->opcode != fields->opcode)
            continue;
        instruction->execute = operation->execute;
        instruction->destination = operation->destination == OPERAND_SCALAR
                                       ? scalar_operand(fields->destination % CODE_ZERO, TYPE_u32)
                                       : vector_operand(fields->destination, TYPE_u32);
        return decode_operand(instruction, fields->sources[0], TYPE_u32, &instruction->sources[0]) &&
               decode_operand(instruction, fields->sources[1], TYPE_u32, &instruction->sources[1]);
    }
    return false;
}

/* Takes out of a comparison's opcode what all comparisons of one type share. Returns the outcomes that give true. */
static unsigned split_comparison(struct instruction *instruction, unsigned *opcode)
{
    const unsigned exec_bit = *opcode < FIRST_REAL_COMPARISON ? 1 : COMPARISON_WRITES_EXEC;
    const unsigned outcome_bits = *opcode < FIRST_REAL_COMPARISON ? 0 : *opcode < FIRST_INTEGER_COMPARISON ? 0xf : 0x7;
    const unsigned outcomes = *opcode & outcome_bits;
    instruction->writes_exec = *opcode & exec_bit;
    *opcode &= ~(exec_bit | outcome_bits);
    return outcomes;
}

static bool is_real(enum value_type type)
{
    return type == TYPE_f16 || type == TYPE_f32 || type == TYPE_f64;
}

static void apply_form(enum vector_form form, struct fields *fields)
{
    if (form == ACCUMULATES) {
        fields->sources[2] = CODE_FIRST_VECTOR + fields->destination;
    } else if (form == LITERAL_FACTOR) {
        fields->sources[2] = fields->sources[1];
        fields->sources[1] = CODE_LITERAL;
    } else if (form == LITERAL_ADDEND) {
        fields->sources[2] = CODE_LITERAL;
    }
    if (form == FROM_ACCUMULATOR || form == WITHIN_ACCUMULATORS)
        fields->sources[0] += FIRST_ACCUMULATOR;
    if (form == TO_ACCUMULATOR || form == WITHIN_ACCUMULATORS)
        fields->destination += FIRST_ACCUMULATOR;
}

/* What all the encodings share. Leaves the row in `operation`, or NULL for a lane operation. */
static bool decode_fields(struct instruction *instruction, struct fields fields, enum shader_architecture architecture)
{
    const unsigned outcomes = fields.opcode < FIRST_VOP2 ? split_comparison(instruction, &fields.opcode) : 0;
    const struct vector_operation *operation = vector_find(fields.opcode, architecture, false);
    if (!operation)
        return decode_lane_operation(instruction, &fields);
    vector_classify(instruction, operation->name, architecture);
    instruction->clamps = fields.clamps && is_real(operation->result);
    if (fields.clamps && !instruction->clamps && operation->result != TYPE_bit)
        operation = vector_find(fields.opcode, architecture, true);
    if (!operation)
        return false;

    apply_form(operation->form, &fields);
    if (operation->form == COMPARES)
        fields.sources[2] = CODE_ZERO + outcomes;
    instruction->operation = operation;
    instruction->execute = execute_vector;
    instruction->compute = operation->compute;
    instruction->destination = vector_operand(fields.destination, operation->result);
    instruction->mask_register = REGISTER_VCC;
    for (unsigned position = 0; position < SOURCE_LIMIT; position++)
        if (!decode_operand(instruction, fields.sources[position], operation->sources[position],
                            &instruction->sources[position]))
            return false;
    return true;
}

static void set_signs(struct operand *operand, bool negates, bool absolute)
{
    if (operand->kind == OPERAND_NONE || operand->type == TYPE_bit)
        return;
    operand->negates = negates;
    operand->absolute = absolute;
    operand->is_modified = negates || absolute || operand->part.width != 0;
}

static struct register_part half_part(bool is_high)
{
    return (struct register_part){.offset = is_high ? 16 : 0, .width = 16, .preserves_rest = true};
}

static struct register_part selected_part(unsigned selector, bool sign_extends)
{
    enum { FIRST_HALF = 4, WHOLE = 6 };
    if (selector >= WHOLE)
        return (struct register_part){0};
    const unsigned width = selector < FIRST_HALF ? 8 : 16;
    return (struct register_part){
        .offset = selector % FIRST_HALF * width, .width = width, .sign_extends = sign_extends};
}

static bool decode_sdwa(struct instruction *instruction, struct fields fields, enum shader_architecture architecture)
{
    enum { UNUSED_SIGN_EXTENDED = 1, UNUSED_PRESERVED = 2 };
    const uint64_t bits = instruction->bits;
    const bool compares = fields.opcode < FIRST_VOP2;
    fields.sources[0] = bit_field(bits, 32, 8) + (bit_field(bits, 55, 1) ? 0 : CODE_FIRST_VECTOR);
    fields.sources[1] -= bit_field(bits, 63, 1) ? CODE_FIRST_VECTOR : 0;
    fields.clamps = !compares && bit_field(bits, 45, 1);
    if (!decode_fields(instruction, fields, architecture))
        return false;

    instruction->bytes = sizeof bits;
    for (unsigned position = 0; position < 2; position++) {
        const unsigned control = bit_field(bits, 48 + 8 * position, 8);
        instruction->sources[position].part = selected_part(bit_field(control, 0, 3), bit_field(control, 3, 1));
        set_signs(&instruction->sources[position], bit_field(control, 4, 1), bit_field(control, 5, 1));
    }
    if (!compares) {
        const unsigned unused = bit_field(bits, 43, 2);
        instruction->destination.part = selected_part(bit_field(bits, 40, 3), unused == UNUSED_SIGN_EXTENDED);
        instruction->destination.part.preserves_rest = unused == UNUSED_PRESERVED;
        instruction->output_scale = bit_field(bits, 46, 2);
    } else if (bit_field(bits, 47, 1)) {
        instruction->mask_register = bit_field(bits, 40, 7);
    }
    return true;
}

static bool decode_dpp(struct instruction *instruction, struct fields fields, enum shader_architecture architecture)
{
    const uint64_t bits = instruction->bits;
    struct lane_shuffle *shuffle = &instruction->shuffle;
    *shuffle =
        (struct lane_shuffle){.enabled = true, .control = bit_field(bits, 40, 9), .reads_zero = bit_field(bits, 51, 1)};
    fields.sources[0] = CODE_FIRST_VECTOR + bit_field(bits, 32, 8);
    if (!shuffle_is_known(shuffle->control) || !decode_fields(instruction, fields, architecture))
        return false;

    instruction->bytes = sizeof bits;
    for (unsigned lane = 0; lane < WAVE_SIZE; lane++) {
        const unsigned row = lane / 16;
        const unsigned bank = lane / 4 % 4;
        shuffle->writable_lanes |= (bits >> (60 + row) & bits >> (56 + bank) & 1) << lane;
    }
    for (unsigned position = 0; position < 2; position++)
        set_signs(&instruction->sources[position], bit_field(bits, 52 + 2 * position, 1),
                  bit_field(bits, 53 + 2 * position, 1));
    return true;
}

/* Each mask has a bit for each source. */
struct packing {
    unsigned low_takes_high, high_takes_high;
    unsigned negates_low, negates_high;
};

static void select_half(struct operand *operand, bool takes_high, bool negates)
{
    if (type_bits(operand->type) == 16)
        operand->part = half_part(takes_high);
    else if (operand->kind == OPERAND_VECTOR || operand->kind == OPERAND_SCALAR)
        operand->index += takes_high;
    set_signs(operand, negates, false);
}

static const struct packed_operation *find_packed(unsigned opcode, enum shader_architecture architecture)
{
    for (const struct packed_operation *packed = packed_operations;
         packed < packed_operations + LENGTH(packed_operations); packed++)
        if (packed->opcode == opcode && packed->architectures >> architecture & 1)
            return packed;
    return NULL;
}

static bool decode_packed(struct instruction *instruction, struct fields fields, struct packing packing,
                          enum shader_architecture architecture)
{
    const bool moves = fields.opcode == V_PK_MOV_B32;
    fields.opcode = find_packed(fields.opcode, architecture)->half;
    if (!decode_fields(instruction, fields, architecture))
        return false;
    instruction->execute = execute_packed;

    memcpy(instruction->more_sources, instruction->sources, sizeof instruction->sources);
    if (moves) {
        /* Its upper half comes from the second source. */
        packing.high_takes_high = packing.low_takes_high >> 1;
        if (!decode_operand(instruction, fields.sources[1], TYPE_u32, &instruction->more_sources[0]))
            return false;
    }
    for (unsigned position = 0; position < SOURCE_LIMIT; position++) {
        select_half(&instruction->sources[position], packing.low_takes_high >> position & 1,
                    packing.negates_low >> position & 1);
        select_half(&instruction->more_sources[position], packing.high_takes_high >> position & 1,
                    packing.negates_high >> position & 1);
    }
    return true;
}

static bool decode_short(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    const uint64_t bits = instruction->bits;
    struct fields fields = {
        .opcode = opcode,
        .destination = bit_field(bits, 17, 8),
        .sources = {bit_field(bits, 0, 9), CODE_FIRST_VECTOR + bit_field(bits, 9, 8), REGISTER_VCC},
    };
    if (fields.sources[0] == CODE_SDWA)
        return decode_sdwa(instruction, fields, architecture);
    if (fields.sources[0] == CODE_DPP)
        return decode_dpp(instruction, fields, architecture);
    if (opcode != V_PK_FMAC_F16)
        return decode_fields(instruction, fields, architecture);

    fields.opcode = V_PK_FMA_F16;
    apply_form(ACCUMULATES, &fields);
    return decode_packed(instruction, fields, (struct packing){.high_takes_high = (1U << SOURCE_LIMIT) - 1},
                         architecture);
}

bool decode_vopc(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    return decode_short(instruction, opcode, architecture);
}

bool decode_vop2(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    return decode_short(instruction, FIRST_VOP2 + opcode, architecture);
}

bool decode_vop1(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    enum { VOP1_OPCODES = 0x80 };
    return opcode < VOP1_OPCODES && decode_short(instruction, FIRST_VOP1 + opcode, architecture);
}

static struct fields long_fields(uint64_t bits, unsigned opcode)
{
    return (struct fields){
        .opcode = opcode,
        .destination = bit_field(bits, 0, 8),
        .sources = {bit_field(bits, 32, 9), bit_field(bits, 41, 9), bit_field(bits, 50, 9)},
        .clamps = bit_field(bits, 15, 1),
    };
}

bool decode_vop3(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    const uint64_t bits = instruction->bits;
    if (!decode_fields(instruction, long_fields(bits, opcode), architecture))
        return false;

    /* An operation with a carry names its register where the others have the bits for |x| and for halves. */
    struct operand *destination = &instruction->destination;
    const bool has_carry = destination->type > TYPE_bit;
    unsigned absolutes = has_carry ? 0 : bit_field(bits, 8, 3);
    unsigned negations = bit_field(bits, 61, 3);
    const unsigned halves = has_carry ? 0 : bit_field(bits, 11, 4);
    instruction->mask_register = bit_field(bits, has_carry ? 8 : 0, 7);
    instruction->output_scale = bit_field(bits, 59, 2);
    const struct vector_operation *operation = instruction->operation;
    if (operation && operation->form == LOOKS_UP) {
        instruction->immediate = (int32_t)(instruction->output_scale << 6 | absolutes << 3 | negations);
        instruction->output_scale = absolutes = negations = 0;
    }
    for (unsigned position = 0; position < SOURCE_LIMIT; position++) {
        struct operand *source = &instruction->sources[position];
        if (halves >> position & 1 && type_bits(source->type) == 16)
            source->part = half_part(true);
        set_signs(source, negations >> position & 1, absolutes >> position & 1);
    }
    if (type_bits(destination->type) == 16 && opcode >= FIRST_HALF_PRESERVING)
        destination->part = half_part(halves >> SOURCE_LIMIT);
    return true;
}

/* The bits that would select the upper operation's halves say which sources are f16, and its signs become |x|. */
static void mix_precisions(struct instruction *instruction, const struct packing *packing, bool writes_high)
{
    for (unsigned position = 0; position < SOURCE_LIMIT; position++) {
        struct operand *source = &instruction->sources[position];
        source->widens = packing->high_takes_high >> position & 1 && source->kind != OPERAND_CONSTANT;
        if (source->widens)
            source->part = half_part(packing->low_takes_high >> position & 1);
        set_signs(source, packing->negates_low >> position & 1, packing->negates_high >> position & 1);
    }
    if (instruction->destination.type == TYPE_f16)
        instruction->destination.part = half_part(writes_high);
}

bool decode_vop3p(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    const uint64_t bits = instruction->bits;
    const struct fields fields = long_fields(bits, FIRST_VOP3P + opcode);
    const struct packing packing = {
        .low_takes_high = bit_field(bits, 11, 3),
        .high_takes_high = bit_field(bits, 59, 2) | bit_field(bits, 14, 1) << 2,
        .negates_low = bit_field(bits, 61, 3),
        .negates_high = bit_field(bits, 8, 3),
    };
    if (find_packed(fields.opcode, architecture))
        return decode_packed(instruction, fields, packing, architecture);
    if (!vector_find(fields.opcode, architecture, false))
        return decode_matrix(instruction, opcode, architecture);
    if (!decode_fields(instruction, fields, architecture))
        return false;

    const struct vector_operation *operation = instruction->operation;
    if (operation->form == MIXES || operation->form == MIXES_HIGH) {
        mix_precisions(instruction, &packing, operation->form == MIXES_HIGH);
        return true;
    }
    return packing.low_takes_high == 0 && packing.negates_low == 0 && packing.negates_high == 0;
}
