/* Program control: the encoding SOPP, calls, hardware registers and register indexing. */
#include "tests/vgpu/shader/control.h"

#include "tests/vgpu/shader/numbers.h"

#include <inttypes.h>
#include <stdatomic.h>

enum { HARDWARE_MODE = 1, HARDWARE_ID = 4, HARDWARE_MEMORY_BASES = 15, HARDWARE_XCC_ID = 20 };
enum { ID_UNIT_SHIFT = 8, ID_ENGINE_SHIFT = 13, APERTURE_SHIFT = 48 };
enum { MESSAGE_INTERRUPT = 1, DEBUG_TRAP = 3, SLEEP_UNIT_CYCLES = 64 };

void do_nothing(struct wave *wave, const struct instruction *instruction)
{
    (void)wave, (void)instruction;
}

void order_memory(struct wave *wave, const struct instruction *instruction)
{
    (void)wave, (void)instruction;
    atomic_thread_fence(memory_order_acq_rel);
}

static void jump_by(struct wave *wave, int64_t words)
{
    wave->pc += (uint64_t)words * sizeof(uint32_t);
}

void s_getpc_b64(struct wave *wave, const struct instruction *instruction)
{
    wave_set_scalar(wave, &instruction->destination, wave->pc);
}

void s_swappc_b64(struct wave *wave, const struct instruction *instruction)
{
    const uint64_t target = wave_scalar(wave, &instruction->sources[0]);
    s_getpc_b64(wave, instruction);
    wave->pc = target;
}

void s_call_b64(struct wave *wave, const struct instruction *instruction)
{
    s_getpc_b64(wave, instruction);
    jump_by(wave, (int64_t)instruction->sources[1].constant);
}

struct hardware_field {
    unsigned id, offset;
    uint32_t mask;
};

static struct hardware_field hardware_field(const struct instruction *instruction)
{
    const uint64_t bits = instruction->bits;
    const unsigned offset = bit_field(bits, 6, 5);
    return (struct hardware_field){bit_field(bits, 0, 6), offset, low_ones(bit_field(bits, 11, 5) + 1) << offset};
}

static uint32_t hardware_register(const struct wave *wave, unsigned id)
{
    const struct model_place *place = &wave->group->place;
    switch (id) {
    case HARDWARE_MODE:
        return wave->mode;
    case HARDWARE_ID:
        return place->instance << ID_UNIT_SHIFT | place->shader_engine << ID_ENGINE_SHIFT;
    case HARDWARE_MEMORY_BASES:
        return SHADER_LDS_APERTURE >> APERTURE_SHIFT << 16 | SHADER_SCRATCH_APERTURE >> APERTURE_SHIFT;
    case HARDWARE_XCC_ID:
        return place->xcc;
    default:
        return 0;
    }
}

void s_getreg_b32(struct wave *wave, const struct instruction *instruction)
{
    const struct hardware_field field = hardware_field(instruction);
    wave_set_scalar(wave, &instruction->destination, (hardware_register(wave, field.id) & field.mask) >> field.offset);
}

void s_setreg_b32(struct wave *wave, const struct instruction *instruction)
{
    const struct hardware_field field = hardware_field(instruction);
    if (field.id == HARDWARE_MODE)
        wave->mode =
            (wave->mode & ~field.mask) | (wave_scalar(wave, &instruction->sources[0]) << field.offset & field.mask);
}

static struct operand relative_to_m0(const struct wave *wave, const struct operand *operand)
{
    return scalar_operand((operand->index + wave->scalars[REGISTER_M0]) % CODE_ZERO, operand->type);
}

void s_movrels(struct wave *wave, const struct instruction *instruction)
{
    const struct operand source = relative_to_m0(wave, &instruction->sources[0]);
    wave_set_scalar(wave, &instruction->destination, wave_scalar(wave, &source));
}

void s_movreld(struct wave *wave, const struct instruction *instruction)
{
    const struct operand destination = relative_to_m0(wave, &instruction->destination);
    wave_set_scalar(wave, &destination, wave_scalar(wave, &instruction->sources[0]));
}

static void set_m0_field(struct wave *wave, unsigned shift, unsigned width, uint64_t value)
{
    const uint32_t mask = low_ones(width) << shift;
    wave->scalars[REGISTER_M0] = (wave->scalars[REGISTER_M0] & ~mask) | (value << shift & mask);
}

void s_set_gpr_idx_idx(struct wave *wave, const struct instruction *instruction)
{
    set_m0_field(wave, 0, INDEX_WIDTH, wave_scalar(wave, &instruction->sources[0]));
}

void s_set_gpr_idx_on(struct wave *wave, const struct instruction *instruction)
{
    s_set_gpr_idx_idx(wave, instruction);
    set_m0_field(wave, INDEXED_OPERANDS_SHIFT, INDEXED_OPERANDS_WIDTH, bit_field(instruction->bits, 8, 8));
    wave->mode |= MODE_INDEXES_REGISTERS;
}

static void s_set_gpr_idx_mode(struct wave *wave, const struct instruction *instruction)
{
    set_m0_field(wave, INDEXED_OPERANDS_SHIFT, INDEXED_OPERANDS_WIDTH, instruction->immediate);
}

static void s_set_gpr_idx_off(struct wave *wave, const struct instruction *instruction)
{
    (void)instruction;
    wave->mode &= ~MODE_INDEXES_REGISTERS;
}

struct control_operation {
    executor *execute;
    enum quantity kind;
    enum operand_kind condition; /* of a branch, which is taken when that flag equals `taken_when` */
    bool taken_when;
    enum wave_state state;
};

static void branch(struct wave *wave, const struct instruction *instruction)
{
    const struct control_operation *operation = instruction->operation;
    if (wave_scalar(wave, &instruction->sources[0]) == operation->taken_when)
        jump_by(wave, instruction->immediate);
}

static void change_state(struct wave *wave, const struct instruction *instruction)
{
    const struct control_operation *operation = instruction->operation;
    wave->state = operation->state;
}

static void s_sleep(struct wave *wave, const struct instruction *instruction)
{
    const unsigned steps = bit_field(instruction->bits, 0, 7) * SLEEP_UNIT_CYCLES / CYCLES_PER_STEP;
    wave->wait_steps += steps;
    wave->group->place.engine->of[SLEEP_STEPS] += steps;
    wave->state = WAVE_SLEEPING;
}

static void s_sendmsg(struct wave *wave, const struct instruction *instruction)
{
    const struct shader *shader = wave->shader;
    if (bit_field(instruction->bits, 0, 4) == MESSAGE_INTERRUPT && shader->interrupt)
        shader->interrupt(shader->context, wave->scalars[REGISTER_M0]);
}

static void s_trap(struct wave *wave, const struct instruction *instruction)
{
    if (instruction->immediate == DEBUG_TRAP)
        return;
    run_fail(wave->group->run, SHADER_TRAP, "the kernel aborted with s_trap %d at pc 0x%" PRIx64,
             instruction->immediate, wave->pc - instruction->bytes);
    wave->state = WAVE_FAILED;
}

static const struct control_operation operations[] = {
    [0x00] = {.execute = do_nothing, .kind = INSTS_INTERNAL},                       /* s_nop */
    [0x01] = {.execute = change_state, .kind = INSTS_MESSAGE, .state = WAVE_ENDED}, /* s_endpgm */
    [0x02] = {.execute = branch, .kind = INSTS_BRANCH},
    [0x03] = {.execute = do_nothing, .kind = INSTS_INTERNAL}, /* s_wakeup */
    [0x04] = {.execute = branch, .kind = INSTS_BRANCH, .condition = OPERAND_SCC},
    [0x05] = {.execute = branch, .kind = INSTS_BRANCH, .condition = OPERAND_SCC, .taken_when = true},
    [0x06] = {.execute = branch, .kind = INSTS_BRANCH, .condition = OPERAND_VCCZ, .taken_when = true},
    [0x07] = {.execute = branch, .kind = INSTS_BRANCH, .condition = OPERAND_VCCZ},
    [0x08] = {.execute = branch, .kind = INSTS_BRANCH, .condition = OPERAND_EXECZ, .taken_when = true},
    [0x09] = {.execute = branch, .kind = INSTS_BRANCH, .condition = OPERAND_EXECZ},
    [0x0a] = {.execute = change_state, .kind = INSTS_INTERNAL, .state = WAVE_AT_BARRIER}, /* s_barrier */
    [0x0c] = {.execute = order_memory, .kind = INSTS_INTERNAL},                           /* s_waitcnt */
    [0x0e] = {.execute = s_sleep, .kind = INSTS_INTERNAL},
    [0x0f] = {.execute = do_nothing, .kind = INSTS_INTERNAL}, /* s_setprio */
    [0x10] = {.execute = s_sendmsg, .kind = INSTS_MESSAGE},
    [0x12] = {.execute = s_trap, .kind = INSTS_INTERNAL},
    [0x13] = {.execute = do_nothing, .kind = INSTS_INTERNAL}, /* s_icache_inv */
    [0x1c] = {.execute = s_set_gpr_idx_off, .kind = INSTS_SALU},
    [0x1d] = {.execute = s_set_gpr_idx_mode, .kind = INSTS_SALU},
};

bool decode_sopp(struct instruction *instruction, unsigned opcode, enum shader_architecture architecture)
{
    (void)architecture;
    if (opcode >= LENGTH(operations) || !operations[opcode].execute)
        return false;
    const struct control_operation *operation = &operations[opcode];
    instruction->operation = operation;
    instruction->execute = operation->execute;
    instruction->kind = operation->kind;
    instruction->steps = operation->kind != INSTS_INTERNAL;
    instruction->immediate = signed_field(instruction->bits, 0, 16);
    instruction->sources[0].kind = operation->condition;
    return true;
}
