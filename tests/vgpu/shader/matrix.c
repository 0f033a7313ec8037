/* Matrix instructions: D = A B + C, for square blocks that are spread over the lanes of a wave. */
#include "tests/vgpu/shader/numbers.h"
#include "tests/vgpu/shader/vector.h"

#include <sys/param.h>

enum { OPERATIONS_PER_MOP = 512, MULTIPLICATIONS_PER_STEP = 512, RESULT_REGISTER_LIMIT = 32, ROWS_PER_GROUP = 4 };
enum { FACTOR_ELEMENT_LIMIT = 16 * 128, XF32_DROPPED_BITS = 13 };

/* From FP8 to FP4 they are in the order in which gfx950 numbers them. */
enum format { FP8, BF8, FP6, BF6, FP4, FP8_FNUZ, BF8_FNUZ, I8, F16, BF16, XF32, F32, F64, CHOSEN };

/* The formats of eight bits and fewer, which come first, have fields. Their infinities and NaNs are read as numbers. */
static const struct {
    enum quantity counted_as;
    unsigned width;
    unsigned fraction_width;
    int bias;
} formats[] = {
    [FP8] = {MFMA_F8, 8, 3, 7},       [BF8] = {MFMA_F8, 8, 2, 15},    [FP6] = {MFMA_F6F4, 6, 3, 1},
    [BF6] = {MFMA_F6F4, 6, 2, 3},     [FP4] = {MFMA_F6F4, 4, 1, 1},   [FP8_FNUZ] = {MFMA_F8, 8, 3, 8},
    [BF8_FNUZ] = {MFMA_F8, 8, 2, 16}, [I8] = {MFMA_I8, 8, 0, 0},      [F16] = {MFMA_F16, 16, 0, 0},
    [BF16] = {MFMA_BF16, 16, 0, 0},   [XF32] = {MFMA_XF32, 32, 0, 0}, [F32] = {MFMA_F32, 32, 0, 0},
    [F64] = {MFMA_F64, 64, 0, 0},
};

/* clang-format off */
static const struct matrix_operation {
    unsigned opcode;
    unsigned architectures;
    enum format a, b; /* CHOSEN: by the instruction, where others have their broadcast options */
    unsigned size, depth, blocks;
} operations[] = {
    {0x2d, ON_950, CHOSEN, CHOSEN, 16, 128, 1},    {0x2e, ON_950, CHOSEN, CHOSEN, 32, 64, 1},
    {0x35, ON_950, BF16, BF16, 16, 32, 1},         {0x37, ON_950, BF16, BF16, 32, 16, 1},
    {0x36, ON_950, I8, I8, 16, 64, 1},             {0x38, ON_950, I8, I8, 32, 32, 1},
    {0x3e, ON_940, XF32, XF32, 16, 8, 1},          {0x3f, ON_940, XF32, XF32, 32, 4, 1},
    {0x40, ON_ALL, F32, F32, 32, 1, 2},            {0x41, ON_ALL, F32, F32, 16, 1, 4},
    {0x42, ON_ALL, F32, F32, 4, 1, 16},
    {0x44, ON_ALL, F32, F32, 32, 2, 1},            {0x45, ON_ALL, F32, F32, 16, 4, 1},
    {0x48, ON_ALL, F16, F16, 32, 4, 2},            {0x49, ON_ALL, F16, F16, 16, 4, 4},
    {0x4a, ON_ALL, F16, F16, 4, 4, 16},
    {0x4c, ON_ALL, F16, F16, 32, 8, 1},            {0x4d, ON_ALL, F16, F16, 16, 16, 1},
    {0x50, ON_ALL, I8, I8, 32, 4, 2},              {0x51, ON_ALL, I8, I8, 16, 4, 4},
    {0x52, ON_ALL, I8, I8, 4, 4, 16},
    {0x54, UP_TO_90A, I8, I8, 32, 8, 1},           {0x55, UP_TO_90A, I8, I8, 16, 16, 1},
    {0x54, ON_950, F16, F16, 16, 32, 1},           {0x55, ON_950, F16, F16, 32, 16, 1},
    {0x56, FROM_940, I8, I8, 32, 16, 1},           {0x57, FROM_940, I8, I8, 16, 32, 1},
    {0x60, FROM_940, BF16, BF16, 32, 8, 1},        {0x61, FROM_940, BF16, BF16, 16, 16, 1},
    {0x66, ON_90A, BF16, BF16, 32, 8, 1},          {0x67, ON_90A, BF16, BF16, 16, 16, 1},
    {0x6c, UP_TO_90A, BF16, BF16, 32, 4, 1},       {0x6d, UP_TO_90A, BF16, BF16, 16, 8, 1},
    {0x6e, FROM_90A, F64, F64, 16, 4, 1},
    {0x70, FROM_940, BF8, BF8, 16, 32, 1},         {0x74, FROM_940, BF8, BF8, 32, 16, 1},
    {0x71, FROM_940, BF8, FP8, 16, 32, 1},         {0x75, FROM_940, BF8, FP8, 32, 16, 1},
    {0x72, FROM_940, FP8, BF8, 16, 32, 1},         {0x76, FROM_940, FP8, BF8, 32, 16, 1},
    {0x73, FROM_940, FP8, FP8, 16, 32, 1},         {0x77, FROM_940, FP8, FP8, 32, 16, 1},
};
/* clang-format on */

/* Of A at position 0, and of B at 1. */
static enum format format_of(const struct instruction *instruction, unsigned position,
                             enum shader_architecture architecture)
{
    const struct matrix_operation *shape = instruction->operation;
    const enum format format = position == 0 ? shape->a : shape->b;
    if (format == CHOSEN)
        return bit_field(instruction->bits, position == 0 ? 8 : 61, 3);
    return architecture == SHADER_GFX940 && format <= BF8 ? FP8_FNUZ + format : format;
}

static uint32_t word_of(struct wave *wave, const struct operand *operand, unsigned word, unsigned lane)
{
    if (operand->kind == OPERAND_VECTOR)
        return wave_vector(wave, operand->index + word)[lane];
    return wave_scalar(wave, operand) >> (operand->type == TYPE_f64 && word % 2 == 1 ? 32 : 0);
}

static double small_real(uint32_t bits, enum format format)
{
    const unsigned sign_shift = formats[format].width - 1;
    const int fraction_width = (int)formats[format].fraction_width;
    const int exponent = (int)bit_field(bits, fraction_width, sign_shift - fraction_width);
    const unsigned significand = bit_field(bits, 0, fraction_width) | (exponent != 0) << fraction_width;
    const double magnitude = ldexp(significand, MAX(exponent, 1) - formats[format].bias - fraction_width);
    return bits >> sign_shift & 1 ? -magnitude : magnitude;
}

static double element_of(struct wave *wave, const struct operand *operand, enum format format, unsigned item,
                         unsigned lane)
{
    const unsigned first_bit = item * formats[format].width;
    const uint64_t low = word_of(wave, operand, first_bit / 32, lane);
    const uint64_t bits = (low | (uint64_t)word_of(wave, operand, first_bit / 32 + 1, lane) << 32) >> first_bit % 32;
    switch (format) {
    case I8:
        return (double)sign_extend(bits, 8);
    case F16:
        return half_from_bits(bits);
    case BF16:
        return float_from_bits(bits << 16);
    case XF32:
        return float_from_bits(bits & ~low_ones(XF32_DROPPED_BITS));
    case F32:
        return float_from_bits(bits);
    case F64:
        return double_from_bits(bits);
    default:
        return small_real(bits, format);
    }
}

/* A, or the transpose of B: the rows of all blocks in a run. A lane has a row, or a stretch of it when it is shared. */
static void read_factor(struct wave *wave, const struct instruction *instruction, unsigned position, double *factor)
{
    const struct matrix_operation *shape = instruction->operation;
    const enum format format = format_of(instruction, position, wave->shader->architecture);
    const unsigned rows = shape->size * shape->blocks;
    const unsigned stretch = shape->depth * rows / WAVE_SIZE;
    for (unsigned lane = 0; lane < WAVE_SIZE; lane++)
        for (unsigned item = 0; item < stretch; item++)
            factor[lane % rows * shape->depth + lane / rows * stretch + item] =
                element_of(wave, &instruction->sources[position], format, item, lane);
}

/* The element of A B that a lane holds as its `item`. Rows are dealt to the lanes in fours, or singly for f64. */
static double product_element(const struct matrix_operation *shape, const double *a, const double *b, unsigned item,
                              unsigned lane)
{
    const unsigned dealt = shape->a == F64 ? 1 : ROWS_PER_GROUP;
    const unsigned row = (item / dealt * (WAVE_SIZE / shape->size) + lane / shape->size) * dealt + item % dealt;
    const unsigned column = row / shape->size * shape->size + lane % shape->size;
    double sum = 0;
    for (unsigned k = 0; k < shape->depth; k++)
        sum += a[row * shape->depth + k] * b[column * shape->depth + k];
    return sum;
}

static void execute_matrix(struct wave *wave, const struct instruction *instruction)
{
    const struct matrix_operation *shape = instruction->operation;
    const struct operand *addend = &instruction->sources[2];
    const unsigned items = shape->size * shape->size * shape->blocks / WAVE_SIZE;
    uint32_t result[RESULT_REGISTER_LIMIT][WAVE_SIZE];
    double a[FACTOR_ELEMENT_LIMIT];
    double b[FACTOR_ELEMENT_LIMIT];
    read_factor(wave, instruction, 0, a);
    read_factor(wave, instruction, 1, b);

    for (unsigned item = 0; item < items; item++) {
        for (unsigned lane = 0; lane < WAVE_SIZE; lane++) {
            const double product = product_element(shape, a, b, item, lane);
            if (shape->a == I8) {
                result[item][lane] = (uint32_t)(int32_t)product + word_of(wave, addend, item, lane);
            } else if (shape->a == F64) {
                const uint64_t sum = double_bits(product + element_of(wave, addend, F64, item, lane));
                result[2 * item][lane] = (uint32_t)sum;
                result[2 * item + 1][lane] = sum >> 32;
            } else {
                result[item][lane] = float_bits((float)(product + element_of(wave, addend, F32, item, lane)));
            }
        }
    }
    memcpy(wave_vector(wave, instruction->destination.index), result,
           items * (shape->a == F64 ? 2 : 1) * sizeof *result);

    struct tally *engine = wave->group->place.engine;
    engine->of[MFMA_MOPS_I8 + instruction->detail - MFMA_I8] +=
        2 * items * WAVE_SIZE * shape->depth / OPERATIONS_PER_MOP;
    engine->of[MFMA_STEPS] += instruction->steps;
}

static bool decode_operands(struct instruction *instruction, enum value_type type, bool accumulates_apart)
{
    const uint64_t bits = instruction->bits;
    const unsigned apart = bit_field(bits, 59, 2) | accumulates_apart << 2;
    instruction->destination =
        vector_operand(bit_field(bits, 0, 8) + (accumulates_apart ? FIRST_ACCUMULATOR : 0), type);
    for (unsigned position = 0; position < SOURCE_LIMIT; position++) {
        struct operand *source = &instruction->sources[position];
        if (!decode_operand(instruction, bit_field(bits, 32 + 9 * position, 9), type, source))
            return false;
        if (source->kind == OPERAND_VECTOR && apart >> position & 1)
            source->index += FIRST_ACCUMULATOR;
    }
    return true;
}

static bool has_known_options(const struct instruction *instruction, enum shader_architecture architecture)
{
    const struct matrix_operation *shape = instruction->operation;
    if (shape->a != CHOSEN)
        return bit_field(instruction->bits, 8, 7) == 0 && bit_field(instruction->bits, 61, 3) == 0;
    /* Elements of eight bits lie in another order than narrower ones, which matters only when the two are mixed. */
    const enum format a = format_of(instruction, 0, architecture);
    const enum format b = format_of(instruction, 1, architecture);
    return a <= FP4 && b <= FP4 && formats[a].counted_as == formats[b].counted_as;
}

bool decode_matrix(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    for (const struct matrix_operation *shape = operations; shape < operations + LENGTH(operations); shape++) {
        if (shape->opcode != opcode || !(shape->architectures >> architecture & 1))
            continue;
        instruction->operation = shape;
        if (!has_known_options(instruction, architecture))
            return false;
        instruction->execute = execute_matrix;
        instruction->detail = formats[format_of(instruction, 0, architecture)].counted_as;
        instruction->steps += shape->size * shape->size * shape->depth * shape->blocks / MULTIPLICATIONS_PER_STEP;
        return decode_operands(instruction, shape->a == F64 ? TYPE_f64 : TYPE_f32,
                               architecture == SHADER_GFX908 || bit_field(instruction->bits, 15, 1));
    }
    return false;
}
