/* Interrupts waves for samples of their program counters.
 *
 * Time is that of the cycle model, summed over the waves, so a dispatch gives the same samples on any host. The model
 * charges a wait to the access that causes it; a wave is seen waiting at the next s_waitcnt, as on the chip. */
#include "tests/vgpu/shader/wave.h"

#include <sys/param.h>

enum { SOPP_ENCODING = 0x17f, SOPP_BARRIER = 0x0a, SOPP_WAITCNT = 0x0c, SOPP_SLEEP = 0x0e };

void shader_sample_every(struct shader *shader, uint64_t cycles, shader_sampler *sampler)
{
    shader->sampler = sampler;
    shader->sample_steps = shader->steps_to_sample = MAX(cycles / CYCLES_PER_STEP, 1);
}

/* A fixed distance would meet the same instructions of a loop each time. */
static uint64_t next_distance(struct shader *shader)
{
    shader->sample_noise = shader->sample_noise * UINT64_C(6364136223846793005) + 1;
    const uint64_t spread = shader->sample_steps / 2;
    return shader->sample_steps - spread + (shader->sample_noise >> 32) % (2 * spread + 1);
}

static enum issue_type type_of(const struct instruction *instruction, bool jumped)
{
    switch (instruction->kind) {
    case INSTS_VALU:
        return instruction->detail >= MFMA_I8 && instruction->detail <= MFMA_F6F4 ? ISSUE_MATRIX : ISSUE_VALU;
    case INSTS_SALU:
    case INSTS_SMEM:
        return ISSUE_SCALAR;
    case INSTS_BRANCH:
        return jumped ? ISSUE_BRANCH_TAKEN : ISSUE_BRANCH_NOT_TAKEN;
    case INSTS_MESSAGE:
        return ISSUE_MESSAGE;
    case INSTS_LDS:
        return ISSUE_LDS;
    case FLAT_READS:
    case FLAT_WRITES:
    case FLAT_ATOMICS:
        return ISSUE_FLAT;
    case BUFFER_READS:
    case BUFFER_WRITES:
    case BUFFER_ATOMICS:
        return ISSUE_BUFFER;
    default:
        return ISSUE_OTHER;
    }
}

/* Any of `steps` may be the one that is sampled. */
static void spend(struct wave *wave, uint64_t steps, const struct shader_sample *sample)
{
    struct shader *shader = wave->shader;
    while (steps >= shader->steps_to_sample) {
        steps -= shader->steps_to_sample;
        shader->steps_to_sample = next_distance(shader);
        shader->sampler(shader->context, sample);
    }
    shader->steps_to_sample -= steps;
}

static struct shader_sample look_at(const struct wave *wave)
{
    const struct launch *launch = &wave->group->run->launch;
    const struct model_place *place = &wave->group->place;
    const uint64_t group = wave->serial / launch->kernel.waves_per_group;
    const uint32_t *counts = launch->group_counts;
    return (struct shader_sample){
        .dispatch = &launch->dispatch,
        .pc = wave->pc,
        .exec = wave_exec(wave),
        .group = {group % counts[0], group / counts[0] % counts[1], group / counts[0] / counts[1]},
        .wave_in_group = wave->serial % launch->kernel.waves_per_group,
        .waves = wave->group->waves_alive,
        .xcc = place->xcc,
        .shader_engine = place->shader_engine,
        .unit = place->instance};
}

static void execute_one(struct wave *wave)
{
    struct shader_sample sample = look_at(wave);
    const uint64_t waited = wave->wait_steps;
    if (wave_execute(wave, 1) == 0 || wave->state == WAVE_FAILED)
        return;
    const struct instruction *instruction = &wave->shader->decoded[sample.pc / sizeof(uint32_t) % DECODED_INSTRUCTIONS];
    const unsigned control =
        bit_field(instruction->bits, 23, 9) == SOPP_ENCODING ? bit_field(instruction->bits, 16, 7) : 0;
    wave->unseen_wait_steps += wave->wait_steps - waited;
    if (control == SOPP_WAITCNT || control == SOPP_SLEEP) {
        sample.stall = control == SOPP_WAITCNT ? STALL_WAITCNT : STALL_OTHER;
        spend(wave, wave->unseen_wait_steps, &sample);
        wave->unseen_wait_steps = 0;
    } else if (instruction->steps == 0) {
        sample.stall = control == SOPP_BARRIER ? STALL_BARRIER : STALL_INTERNAL;
        spend(wave, 1, &sample);
    } else {
        sample.type = type_of(instruction, wave->pc != sample.pc + instruction->bytes);
        sample.stall = STALL_PIPE;
        spend(wave, instruction->steps - 1, &sample);
        sample.issued = true;
        spend(wave, 1, &sample);
    }
}

uint32_t wave_execute_sampled(struct wave *wave, uint32_t limit)
{
    uint32_t executed = 0;
    for (; executed < limit && wave->state == WAVE_READY; executed++)
        execute_one(wave);
    return executed;
}
