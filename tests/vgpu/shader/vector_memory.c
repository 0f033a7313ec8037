/* The encodings FLAT (with its global and scratch forms) and MUBUF. */
#include "tests/vgpu/shader/vector_memory.h"

#include "tests/vgpu/shader/control.h"
#include "tests/vgpu/shader/numbers.h"
#include "tests/vgpu/shader/transfer.h"

/* The two encodings number these alike. */
static const struct transfer transfers[] = {
    [0x10] = LOAD(1, ),
    [0x11] = LOAD(1, .sign_extends = true),
    [0x12] = LOAD(2, ),
    [0x13] = LOAD(2, .sign_extends = true),
    [0x14] = LOAD(4, ),
    [0x15] = LOAD(8, ),
    [0x16] = LOAD(12, ),
    [0x17] = LOAD(16, ),
    [0x18] = STORE(1, ),
    [0x19] = STORE(1, .half = HIGH_HALF),
    [0x1a] = STORE(2, ),
    [0x1b] = STORE(2, .half = HIGH_HALF),
    [0x1c] = STORE(4, ),
    [0x1d] = STORE(8, ),
    [0x1e] = STORE(12, ),
    [0x1f] = STORE(16, ),
    [0x20] = LOAD(1, .half = LOW_HALF),
    [0x21] = LOAD(1, .half = HIGH_HALF),
    [0x22] = LOAD(1, .half = LOW_HALF, .sign_extends = true),
    [0x23] = LOAD(1, .half = HIGH_HALF, .sign_extends = true),
    [0x24] = LOAD(2, .half = LOW_HALF),
    [0x25] = LOAD(2, .half = HIGH_HALF),
    [0x40] = ATOMIC(4, SWAP),
    [0x41] = ATOMIC(4, COMPARE_SWAP),
    [0x42] = ATOMIC(4, ADD),
    [0x43] = ATOMIC(4, SUBTRACT),
    [0x44] = ATOMIC(4, SIGNED_MINIMUM),
    [0x45] = ATOMIC(4, MINIMUM),
    [0x46] = ATOMIC(4, SIGNED_MAXIMUM),
    [0x47] = ATOMIC(4, MAXIMUM),
    [0x48] = ATOMIC(4, AND),
    [0x49] = ATOMIC(4, OR),
    [0x4a] = ATOMIC(4, XOR),
    [0x4b] = ATOMIC(4, INCREMENT),
    [0x4c] = ATOMIC(4, DECREMENT),
    [0x4d] = ATOMIC(4, REAL_ADD),
    [0x4e] = ATOMIC(4, HALVES_ADD),
    [0x4f] = ATOMIC(8, REAL_ADD),
    [0x50] = ATOMIC(8, REAL_MINIMUM),
    [0x51] = ATOMIC(8, REAL_MAXIMUM),
    [0x60] = ATOMIC(8, SWAP),
    [0x61] = ATOMIC(8, COMPARE_SWAP),
    [0x62] = ATOMIC(8, ADD),
    [0x63] = ATOMIC(8, SUBTRACT),
    [0x64] = ATOMIC(8, SIGNED_MINIMUM),
    [0x65] = ATOMIC(8, MINIMUM),
    [0x66] = ATOMIC(8, SIGNED_MAXIMUM),
    [0x67] = ATOMIC(8, MAXIMUM),
    [0x68] = ATOMIC(8, AND),
    [0x69] = ATOMIC(8, OR),
    [0x6a] = ATOMIC(8, XOR),
    [0x6b] = ATOMIC(8, INCREMENT),
    [0x6c] = ATOMIC(8, DECREMENT),
};

/* What the operands are for. */
enum { DATA, DESCRIPTOR };
enum { VECTOR_ADDRESS, SCALAR_ADDRESS, BUFFER_INDEX };

enum { BUFFER_ADDRESS_WIDTH = 48, BUFFER_STRIDE_WIDTH = 14, BUFFER_RECORDS_REGISTER = 2 };

struct access {
    const struct transfer *transfer;
    uint64_t lanes;
    uint64_t lds_lanes, dropped_lanes;
    uint64_t addresses[WAVE_SIZE];
    uint8_t *places[WAVE_SIZE];
};

static void begin_access(const struct wave *wave, const struct instruction *instruction, struct access *access)
{
    access->transfer = instruction->operation;
    access->lanes = wave_exec(wave);
    access->lds_lanes = access->dropped_lanes = 0;
}

static void add_address_parts(struct wave *wave, const struct operand *vector, uint64_t base, uint64_t *addresses)
{
    static const uint32_t zeros[WAVE_SIZE];
    const uint32_t *low = vector->kind == OPERAND_VECTOR ? wave_vector(wave, vector->index) : zeros;
    const uint32_t *high = vector->type == TYPE_u64 ? low + WAVE_SIZE : zeros;
    for (size_t lane = 0; lane < WAVE_SIZE; lane++)
        addresses[lane] = base + (low[lane] | (uint64_t)high[lane] << 32);
}

/* The host keeps each lane's stack in one piece. The chip interleaves them, so that is the address that the model gets.
 */
static bool place_on_stack(struct wave *wave, struct access *access, unsigned lane)
{
    const uint64_t stack_bytes = wave->group->run->launch.stack_bytes;
    const uint64_t offset = (uint32_t)access->addresses[lane];
    if (offset + access->transfer->bytes > stack_bytes)
        return false;
    access->places[lane] = wave->stacks.bytes + lane * stack_bytes + offset;
    access->addresses[lane] =
        SHADER_SCRATCH_APERTURE + (wave->serial * stack_bytes + offset) * WAVE_SIZE + lane * access->transfer->bytes;
    return true;
}

/* For a lane outside the last mapping. Replaces that when the lane is in another. */
static bool place_elsewhere(struct wave *wave, struct access *access, unsigned lane, struct shader_mapping *last)
{
    const struct transfer *transfer = access->transfer;
    const uint64_t address = access->addresses[lane];
    const uint64_t aperture = address & ~(uint64_t)UINT32_MAX;
    if (aperture == SHADER_SCRATCH_APERTURE)
        return place_on_stack(wave, access, lane);
    if (aperture == SHADER_LDS_APERTURE) {
        access->lds_lanes |= UINT64_C(1) << lane;
        access->places[lane] = lds_place(wave, (uint32_t)address, transfer->bytes);
        return true;
    }
    const struct shader_mapping *mapping =
        shader_find_mapping(wave->shader, address, transfer->bytes, transfer->direction != MODEL_READ);
    if (!mapping)
        return false;
    *last = *mapping;
    access->places[lane] = mapping_host(mapping, address);
    return true;
}

static bool place_lanes(struct wave *wave, struct access *access)
{
    const struct transfer *transfer = access->transfer;
    const uint64_t misalignment = transfer->direction == MODEL_ATOMIC ? transfer->bytes - 1 : 0;
    struct shader_mapping last = {0};
    uint64_t first = 0;
    uint64_t starts = 0; /* the addresses from `first` on at which an access fits in that mapping */

    FOR_LANES (lane, access->lanes & ~access->dropped_lanes) {
        const uint64_t address = access->addresses[lane];
        if (address - first < starts && (address & misalignment) == 0) {
            access->places[lane] = mapping_host(&last, address);
        } else if ((address & misalignment) == 0 && place_elsewhere(wave, access, lane, &last)) {
            first = last.address;
            starts = last.size == 0 ? 0 : last.size - transfer->bytes + 1;
        } else {
            wave_fault(wave, address, transfer->direction != MODEL_READ);
            return false;
        }
    }
    return true;
}

static void count_access(struct wave *wave, const struct instruction *instruction, const struct access *access)
{
    const struct model_place *place = &wave->group->place;
    struct model_access counted = {.direction = access->transfer->direction,
                                   .coherent = instruction->coherent,
                                   .bytes = access->transfer->bytes,
                                   .lanes = access->lds_lanes,
                                   .addresses = access->addresses};
    if (access->lds_lanes != 0)
        wave->wait_steps += model_lds_access(place, &counted);
    counted.lanes = access->lanes & ~(access->lds_lanes | access->dropped_lanes);
    if (access->lds_lanes != 0 && counted.lanes == 0)
        place->engine->of[FLAT_LDS_ONLY]++;
    else
        wave->wait_steps += model_vector_access(place, instruction->kind, &counted);
}

static void finish_access(struct wave *wave, const struct instruction *instruction, struct access *access)
{
    if (!place_lanes(wave, access))
        return;
    const struct transfer *transfer = access->transfer;
    const bool returns =
        transfer->direction == MODEL_READ || (transfer->direction == MODEL_ATOMIC && instruction->coherent);
    const unsigned data = instruction->sources[DATA].index;
    const struct transfer_registers registers = {
        .result = returns ? wave_vector(wave, instruction->destination.index) : NULL,
        .data = wave_vector(wave, data),
        .expected = wave_vector(wave, data + transfer->bytes / sizeof(uint32_t)),
    };
    transfer_lanes(transfer, access->lanes, access->places, &registers);
    wave->group->run->polled |= returns && instruction->coherent;
    if (wave->shader->model)
        count_access(wave, instruction, access);
}

static void execute_flat(struct wave *wave, const struct instruction *instruction)
{
    const struct operand *parts = instruction->more_sources;
    struct access access;
    begin_access(wave, instruction, &access);
    add_address_parts(wave, &parts[VECTOR_ADDRESS], wave_scalar(wave, &parts[SCALAR_ADDRESS]) + instruction->immediate,
                      access.addresses);
    finish_access(wave, instruction, &access);
}

static void access_stack(struct wave *wave, const struct instruction *instruction, uint32_t base)
{
    struct access access;
    begin_access(wave, instruction, &access);
    add_address_parts(wave, &instruction->more_sources[VECTOR_ADDRESS], base + instruction->immediate,
                      access.addresses);
    for (size_t lane = 0; lane < WAVE_SIZE; lane++)
        access.addresses[lane] = SHADER_SCRATCH_APERTURE | (uint32_t)access.addresses[lane];
    finish_access(wave, instruction, &access);
}

static void execute_scratch(struct wave *wave, const struct instruction *instruction)
{
    access_stack(wave, instruction, wave_scalar(wave, &instruction->more_sources[SCALAR_ADDRESS]));
}

static void execute_buffer(struct wave *wave, const struct instruction *instruction)
{
    const struct operand *parts = instruction->more_sources;
    const unsigned descriptor = instruction->sources[DESCRIPTOR].index;
    const uint64_t base = wave_pair(wave, descriptor);
    const uint32_t scalar_offset = wave_scalar(wave, &parts[SCALAR_ADDRESS]);
    if (base & BUFFER_IS_SWIZZLED) {
        /* Stack pointers count the bytes of all lanes. */
        access_stack(wave, instruction, scalar_offset / WAVE_SIZE);
        return;
    }

    const uint64_t stride = bit_field(base, BUFFER_ADDRESS_WIDTH, BUFFER_STRIDE_WIDTH);
    const uint32_t records = wave->scalars[descriptor + BUFFER_RECORDS_REGISTER];
    const bool has_index = parts[BUFFER_INDEX].kind == OPERAND_VECTOR;
    struct access access;
    begin_access(wave, instruction, &access);
    add_address_parts(wave, &parts[VECTOR_ADDRESS], instruction->immediate, access.addresses);
    FOR_LANES (lane, access.lanes) {
        const uint32_t index = has_index ? wave_vector(wave, parts[BUFFER_INDEX].index)[lane] : 0;
        const uint64_t offset = (uint32_t)access.addresses[lane];
        const bool is_inside =
            has_index && stride != 0 ? index < records : offset + scalar_offset + access.transfer->bytes <= records;
        access.addresses[lane] = (base & low_ones(BUFFER_ADDRESS_WIDTH)) + scalar_offset + index * stride + offset;
        access.dropped_lanes |= (uint64_t)!is_inside << lane;
        access.places[lane] = NULL;
    }
    finish_access(wave, instruction, &access);
}

static bool decode_transfer(struct instruction *instruction, unsigned opcode, unsigned result_field,
                            enum shader_architecture architecture)
{
    if (opcode >= LENGTH(transfers) || transfers[opcode].bytes == 0)
        return false;
    const uint64_t bits = instruction->bits;
    const unsigned base = data_registers_base(bit_field(bits, 55, 1), architecture);
    instruction->operation = &transfers[opcode];
    instruction->kind += transfers[opcode].direction;
    instruction->sources[DATA] = vector_operand(base + bit_field(bits, 40, 8), TYPE_u32);
    instruction->destination = vector_operand(base + bit_field(bits, result_field, 8), TYPE_u32);
    return true;
}

bool decode_flat(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    enum { FLAT, SCRATCH, GLOBAL, NO_SCALAR_ADDRESS = 0x7f };
    const uint64_t bits = instruction->bits;
    const unsigned segment = bit_field(bits, 14, 2);
    const unsigned scalar = bit_field(bits, 48, 7);
    const bool has_scalar = segment != FLAT && scalar != NO_SCALAR_ADDRESS;
    /* This bit once sent a load to the LDS. From gfx940 on it says whether a stack address has a vector part. */
    const bool shared_bit = bit_field(bits, 13, 1);
    const bool names_vector = architecture >= SHADER_GFX940 && segment == SCRATCH;
    if (segment > GLOBAL || (shared_bit && !names_vector) || !decode_transfer(instruction, opcode, 56, architecture))
        return false;

    instruction->execute = segment == SCRATCH ? execute_scratch : execute_flat;
    instruction->immediate = segment == FLAT ? (int32_t)bit_field(bits, 0, 12) : signed_field(bits, 0, 13);
    /* From gfx940 on there is a second bit for the scope, which for an atomic says nothing about returning. */
    instruction->coherent = bit_field(bits, 16, 1) || (architecture >= SHADER_GFX940 &&
                                                       instruction->kind == FLAT_READS && bit_field(bits, 25, 1));
    if (has_scalar)
        instruction->more_sources[SCALAR_ADDRESS] = scalar_operand(scalar, segment == SCRATCH ? TYPE_u32 : TYPE_u64);
    if (segment != SCRATCH || (names_vector ? shared_bit : !has_scalar))
        instruction->more_sources[VECTOR_ADDRESS] =
            vector_operand(bit_field(bits, 32, 8), segment == SCRATCH || has_scalar ? TYPE_u32 : TYPE_u64);
    return true;
}

bool decode_mubuf(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    enum { WRITE_BACK_L2 = 0x28, INVALIDATE = 0x29, INVALIDATE_L1 = 0x3e, INVALIDATE_VOLATILE_L1 = 0x3f };
    if (opcode == WRITE_BACK_L2 || opcode == INVALIDATE || opcode == INVALIDATE_L1 ||
        opcode == INVALIDATE_VOLATILE_L1) {
        instruction->execute = order_memory;
        instruction->kind = INSTS_CACHE_CONTROL;
        return true;
    }

    const uint64_t bits = instruction->bits;
    const bool loads_into_lds = bit_field(bits, 16, 1);
    if (loads_into_lds || !decode_transfer(instruction, opcode, 40, architecture))
        return false;
    instruction->execute = execute_buffer;
    instruction->immediate = (int32_t)bit_field(bits, 0, 12);
    instruction->coherent = bit_field(bits, 14, 1);
    instruction->sources[DESCRIPTOR] = scalar_operand(4 * bit_field(bits, 48, 5), TYPE_u64);
    unsigned next_vector = bit_field(bits, 32, 8);
    if (bit_field(bits, 13, 1))
        instruction->more_sources[BUFFER_INDEX] = vector_operand(next_vector++, TYPE_u32);
    if (bit_field(bits, 12, 1))
        instruction->more_sources[VECTOR_ADDRESS] = vector_operand(next_vector, TYPE_u32);
    return decode_operand(instruction, bit_field(bits, 56, 8), TYPE_u32, &instruction->more_sources[SCALAR_ADDRESS]);
}
