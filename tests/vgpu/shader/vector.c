/* Executes a vector operation: gathers and modifies its sources, and writes its result to the active lanes. */
#include "tests/vgpu/shader/vector.h"

#include "tests/vgpu/shader/control.h"
#include "tests/vgpu/shader/numbers.h"

enum { WIDE_LANES = 2 * WAVE_SIZE, DESTINATION_POSITION = SOURCE_LIMIT };

static const uint32_t no_source[WIDE_LANES];

static void fill_lanes(uint32_t *row, uint32_t value)
{
    for (size_t lane = 0; lane < WAVE_SIZE; lane++)
        row[lane] = value;
}

/* Testing against a table, unlike shifting by the lane, is something that every host's vector unit can do. */
#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
static const uint32_t lane_bits[32] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                       FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

static void spread_bits(uint32_t *row, uint64_t mask)
{
    for (size_t half = 0; half < WAVE_SIZE; half += 32)
        for (size_t lane = 0; lane < 32; lane++)
            row[half + lane] = ((uint32_t)(mask >> half) & lane_bits[lane]) != 0;
}

static uint64_t gather_bits(const uint32_t *row)
{
    uint64_t mask = 0;
    for (size_t half = 0; half < WAVE_SIZE; half += 32) {
        uint32_t word = 0;
        for (size_t lane = 0; lane < 32; lane++)
            word |= -row[half + lane] & lane_bits[lane];
        mask |= (uint64_t)word << half;
    }
    return mask;
}

void store_lanes(uint32_t *restrict destination, const uint32_t *restrict values, uint64_t lanes)
{
    if (lanes == EVERY_LANE) {
        memcpy(destination, values, WAVE_SIZE * sizeof *values);
        return;
    }
    FOR_LANES (lane, lanes)
        destination[lane] = values[lane];
}

/* The register that an operand names, moved by s_set_gpr_idx_on if that is in force for its position. */
static uint32_t *indexed_vector(struct wave *wave, const struct operand *operand, unsigned position)
{
    const uint32_t m0 = wave->scalars[REGISTER_M0];
    if (wave->mode & MODE_INDEXES_REGISTERS && m0 >> (INDEXED_OPERANDS_SHIFT + position) & 1)
        return wave_vector(wave, (operand->index + bit_field(m0, 0, INDEX_WIDTH)) % (2 * FIRST_ACCUMULATOR));
    return wave_vector(wave, operand->index);
}

static const uint32_t *read_source(struct wave *wave, const struct operand *operand, unsigned position, uint32_t *room)
{
    if (operand->kind == OPERAND_VECTOR)
        return indexed_vector(wave, operand, position);
    if (operand->kind == OPERAND_NONE)
        return no_source;

    const uint64_t value = wave_scalar(wave, operand);
    if (operand->type == TYPE_bit) {
        spread_bits(room, value);
        return room;
    }
    fill_lanes(room, (uint32_t)value);
    if (type_bits(operand->type) == 64)
        fill_lanes(room + WAVE_SIZE, value >> 32);
    return room;
}

static uint32_t extend_part(uint32_t value, const struct register_part *part)
{
    return part->sign_extends ? (uint32_t)sign_extend(value, part->width) : value & low_ones(part->width);
}

static void flush_subnormals(uint32_t *row)
{
    const uint32_t sign = float_bits(-0.0F);
    const uint32_t exponent = float_bits(INFINITY);
    for (size_t lane = 0; lane < WAVE_SIZE; lane++)
        row[lane] = row[lane] & exponent ? row[lane] : row[lane] & sign;
}

static const uint32_t *modify_source(const struct operand *operand, bool flushes, const uint32_t *source,
                                     uint32_t *room)
{
    const unsigned bits = type_bits(operand->type);
    if (source != room)
        memcpy(room, source, (bits == 64 ? WIDE_LANES : WAVE_SIZE) * sizeof *room);
    for (size_t lane = 0; operand->part.width != 0 && lane < WAVE_SIZE; lane++)
        room[lane] = extend_part(room[lane] >> operand->part.offset, &operand->part);
    for (size_t lane = 0; operand->widens && lane < WAVE_SIZE; lane++)
        room[lane] = float_bits((float)half_from_bits(room[lane]));
    if (flushes)
        flush_subnormals(room);

    const uint32_t sign = UINT32_C(1) << (bits - 1) % 32;
    const uint32_t kept = operand->absolute ? ~sign : UINT32_MAX;
    const uint32_t flipped = operand->negates ? sign : 0;
    uint32_t *top = bits == 64 ? room + WAVE_SIZE : room;
    for (size_t lane = 0; lane < WAVE_SIZE; lane++)
        top[lane] = (top[lane] & kept) ^ flipped;
    return room;
}

static double modify_real(const struct instruction *instruction, double value)
{
    static const double scales[] = {1, 2, 4, 0.5};
    value *= scales[instruction->output_scale];
    return !instruction->clamps ? value : value > 1 ? 1 : value > 0 ? value : 0;
}

static void modify_result(const struct instruction *instruction, uint32_t *result)
{
    for (uint32_t *lane = result; lane < result + WAVE_SIZE; lane++) {
        if (instruction->destination.type == TYPE_f16) {
            *lane = half_bits(modify_real(instruction, half_from_bits(*lane)));
        } else if (instruction->destination.type == TYPE_f32) {
            *lane = float_bits((float)modify_real(instruction, float_from_bits(*lane)));
        } else if (instruction->destination.type == TYPE_f64) {
            const double value = double_from_bits(lane[0] | (uint64_t)lane[WAVE_SIZE] << 32);
            const uint64_t bits = double_bits(modify_real(instruction, value));
            lane[0] = (uint32_t)bits;
            lane[WAVE_SIZE] = bits >> 32;
        }
    }
}

/* Fills `result`, and returns the lanes to be written. */
static uint64_t compute(struct wave *wave, const struct instruction *instruction, const struct operand *operands,
                        uint32_t *result)
{
    uint32_t rooms[SOURCE_LIMIT][WIDE_LANES];
    const uint32_t *sources[SOURCE_LIMIT];
    const bool flushes = (wave->mode & MODE_KEEPS_F32_SUBNORMALS) == 0;
    uint64_t lanes = wave_exec(wave);

    for (unsigned position = 0; position < SOURCE_LIMIT; position++) {
        const struct operand *operand = &operands[position];
        const uint32_t *source = read_source(wave, operand, position, rooms[position]);
        if (position == 0 && instruction->shuffle.enabled) {
            lanes = shuffle_lanes(&instruction->shuffle, lanes, source, rooms[0]);
            if (type_bits(operand->type) == 64)
                shuffle_lanes(&instruction->shuffle, wave_exec(wave), source + WAVE_SIZE, rooms[0] + WAVE_SIZE);
            source = rooms[0];
        }
        const bool flushes_this = flushes && operand->type == TYPE_f32;
        sources[position] = operand->is_modified || flushes_this
                                ? modify_source(operand, flushes_this, source, rooms[position])
                                : source;
    }

    instruction->compute(result, sources[0], sources[1], sources[2], instruction->immediate);
    if (instruction->clamps || instruction->output_scale != 0)
        modify_result(instruction, result);
    if (flushes && instruction->destination.type == TYPE_f32)
        flush_subnormals(result);
    return lanes;
}

static void place_part(const struct register_part *part, const uint32_t *old, uint32_t *result)
{
    const uint32_t kept = part->preserves_rest ? ~(low_ones(part->width) << part->offset) : 0;
    for (size_t lane = 0; lane < WAVE_SIZE; lane++)
        result[lane] = (old[lane] & kept) | extend_part(result[lane], part) << part->offset;
}

void execute_vector(struct wave *wave, const struct instruction *instruction)
{
    uint32_t result[RESULT_ROWS * WAVE_SIZE];
    const uint64_t lanes = compute(wave, instruction, instruction->sources, result);
    const struct operand *destination = &instruction->destination;

    if (destination->type != TYPE_bit) {
        uint32_t *registers = indexed_vector(wave, destination, DESTINATION_POSITION);
        if (destination->part.width != 0)
            place_part(&destination->part, registers, result);
        store_lanes(registers, result, lanes);
        if (type_bits(destination->type) == 64)
            store_lanes(registers + WAVE_SIZE, result + WAVE_SIZE, lanes);
    }
    if (destination->type >= TYPE_bit) {
        const uint64_t mask = gather_bits(result + BIT_ROW * WAVE_SIZE) & lanes;
        wave_set_pair(wave, instruction->mask_register, mask);
        if (instruction->writes_exec)
            wave_set_pair(wave, REGISTER_EXEC, mask);
    }
}

void execute_packed(struct wave *wave, const struct instruction *instruction)
{
    uint32_t low[RESULT_ROWS * WAVE_SIZE];
    uint32_t high[RESULT_ROWS * WAVE_SIZE];
    const uint64_t lanes = compute(wave, instruction, instruction->sources, low);
    compute(wave, instruction, instruction->more_sources, high);

    uint32_t *registers = wave_vector(wave, instruction->destination.index);
    if (type_bits(instruction->destination.type) == 32) {
        store_lanes(registers + WAVE_SIZE, high, lanes);
    } else {
        for (size_t lane = 0; lane < WAVE_SIZE; lane++)
            low[lane] |= high[lane] << 16;
    }
    store_lanes(registers, low, lanes);
}
