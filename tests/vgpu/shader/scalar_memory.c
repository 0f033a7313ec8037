/* The encoding SMEM: scalar loads, and the clocks. */
#include "tests/vgpu/shader/control.h"

#include <time.h>

enum {
    LOAD_DWORDX16 = 0x04,
    FIRST_CACHE_CONTROL = 0x20,
    LAST_CACHE_CONTROL = 0x23,
    MEMTIME = 0x24,
    MEMREALTIME = 0x25,
    NANOSECONDS_PER_REAL_TICK = 10,
};

static void s_load(struct wave *wave, const struct instruction *instruction)
{
    const size_t bytes = sizeof(uint32_t) << (instruction->detail - SMEM_READS_1);
    const uint64_t address = (wave_scalar(wave, &instruction->sources[0]) +
                              wave_scalar(wave, &instruction->sources[1]) + instruction->immediate) &
                             ~(sizeof(uint32_t) - 1);
    const struct shader_mapping *mapping = shader_find_mapping(wave->shader, address, bytes, false);
    if (!mapping) {
        wave_fault(wave, address, false);
        return;
    }
    memcpy(&wave->scalars[instruction->destination.index], mapping_host(mapping, address), bytes);
    wave->group->run->polled |= instruction->coherent;
    if (wave->shader->model)
        wave->wait_steps += model_scalar_read(&wave->group->place, address);
}

/* Kernels read a clock in order to wait, so it follows the host's time and not the model's cycles. */
static void read_clock(struct wave *wave, const struct instruction *instruction)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t nanoseconds = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
    wave_set_scalar(wave, &instruction->destination, nanoseconds / instruction->immediate);
}

static void decode_load(struct instruction *instruction, unsigned opcode)
{
    const uint64_t bits = instruction->bits;
    const bool has_immediate = bit_field(bits, 17, 1);
    instruction->execute = s_load;
    instruction->detail = SMEM_READS_1 + opcode;
    instruction->coherent = bit_field(bits, 16, 1);
    instruction->sources[0] = scalar_operand(2 * bit_field(bits, 0, 6), TYPE_u64);
    if (has_immediate)
        instruction->immediate = signed_field(bits, 32, 21);
    if (bit_field(bits, 14, 1))
        instruction->sources[1] = scalar_operand(bit_field(bits, 57, 7), TYPE_u32);
    else if (!has_immediate)
        instruction->sources[1] = scalar_operand(bit_field(bits, 32, 7), TYPE_u32);
}

bool decode_smem(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    (void)architecture;
    instruction->destination = scalar_operand(bit_field(instruction->bits, 6, 7), TYPE_u64);
    if (opcode <= LOAD_DWORDX16) {
        decode_load(instruction, opcode);
    } else if (opcode >= FIRST_CACHE_CONTROL && opcode <= LAST_CACHE_CONTROL) {
        instruction->execute = order_memory;
    } else if (opcode == MEMTIME || opcode == MEMREALTIME) {
        instruction->execute = read_clock;
        instruction->immediate = opcode == MEMTIME ? 1 : NANOSECONDS_PER_REAL_TICK;
    }
    return instruction->execute != NULL;
}
