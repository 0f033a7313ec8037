/* Fetches, counts and executes one wave's instructions. */
#include "tests/vgpu/shader/wave.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

enum { FETCH_BYTES = 32 };

const struct shader_mapping *shader_find_mapping(struct shader *shader, uint64_t address, uint64_t bytes, bool writing)
{
    struct shader_mapping *mapping = shader->mappings;
    const struct shader_mapping *end = mapping + MIN(shader->mappings_found, REMEMBERED_MAPPINGS);
    while (mapping < end && !mapping_holds(mapping, address, 1))
        mapping++;
    if (mapping == end) {
        struct shader_mapping found;
        if (!shader->translate(shader->context, address, &found))
            return NULL;
        mapping = &shader->mappings[shader->mappings_found++ % REMEMBERED_MAPPINGS];
        *mapping = found;
    }
    return mapping_holds(mapping, address, bytes) && (mapping->writable || !writing) ? mapping : NULL;
}

void run_fail(struct shader_run *run, enum shader_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run->failure.text, sizeof run->failure.text, format, arguments);
    va_end(arguments);
    run->status = status;
}

void run_fault(struct shader_run *run, uint64_t address, bool writing)
{
    run->failure.address = address;
    run->failure.writing = writing;
    run_fail(run, SHADER_MEMORY_FAULT, "memory fault %s 0x%" PRIx64, writing ? "writing" : "reading", address);
}

void wave_fault(struct wave *wave, uint64_t address, bool writing)
{
    run_fault(wave->group->run, address, writing);
    wave->state = WAVE_FAILED;
}

/* For a pc that has left the mapping `code`, or is in its last word. */
static bool fetch_slowly(struct wave *wave, struct shader_mapping *code, uint64_t *bits)
{
    const struct shader_mapping *mapping = shader_find_mapping(wave->shader, wave->pc, sizeof(uint32_t), false);
    if (!mapping) {
        wave_fault(wave, wave->pc, false);
        return false;
    }
    *code = *mapping;
    *bits = 0;
    if (mapping_holds(code, wave->pc, sizeof *bits))
        memcpy(bits, mapping_host(code, wave->pc), sizeof *bits);
    else
        memcpy(bits, mapping_host(code, wave->pc), sizeof(uint32_t));
    return true;
}

static void refuse_instruction(struct wave *wave, uint64_t bits)
{
    char description[64];
    instruction_describe(bits, description, sizeof description);
    run_fail(wave->group->run, SHADER_UNKNOWN_INSTRUCTION, "unknown instruction %s at pc 0x%" PRIx64, description,
             wave->pc);
    wave->state = WAVE_FAILED;
}

/* Comparing the bits makes a cached instruction right whatever was loaded at its address since. */
static const struct instruction *fetch(struct wave *wave, struct shader_mapping *code)
{
    uint64_t bits;
    if (mapping_holds(code, wave->pc, sizeof bits))
        memcpy(&bits, mapping_host(code, wave->pc), sizeof bits);
    else if (!fetch_slowly(wave, code, &bits))
        return NULL;

    struct shader *shader = wave->shader;
    struct instruction *instruction = &shader->decoded[wave->pc / sizeof(uint32_t) % DECODED_INSTRUCTIONS];
    if ((instruction->bits == bits && instruction->execute) ||
        instruction_decode(bits, shader->architecture, instruction))
        return instruction;
    refuse_instruction(wave, bits);
    return NULL;
}

static void count(struct wave *wave, struct tally *engine, const struct instruction *instruction)
{
    const uint64_t last_block = (wave->pc + instruction->bytes - 1) / FETCH_BYTES;
    const uint64_t first_block = wave->pc / FETCH_BYTES;
    engine->of[INSTRUCTION_FETCHES] += (first_block != wave->fetched_block) + (last_block != first_block);
    wave->fetched_block = last_block;

    wave->issue_steps += instruction->steps;
    engine->of[instruction->kind]++;
    engine->of[instruction->detail]++;
    if (instruction->kind == INSTS_VALU) {
        const uint64_t exec = wave_exec(wave);
        engine->of[VALU_STEPS] += instruction->steps;
        engine->of[VALU_LANE_STEPS] +=
            instruction->steps * (exec == EVERY_LANE ? WAVE_SIZE : __builtin_popcountll(exec));
    }
}

uint32_t wave_execute(struct wave *wave, uint32_t limit)
{
    struct tally *engine = wave->group->place.engine;
    struct shader_mapping code = {0};
    uint64_t pc = wave->pc;
    uint32_t executed = 0;

    for (; executed < limit && wave->state == WAVE_READY; executed++) {
        pc = wave->pc;
        const struct instruction *instruction = fetch(wave, &code);
        if (!instruction)
            break;
        count(wave, engine, instruction);
        wave->pc += instruction->bytes;
        instruction->execute(wave, instruction);
    }
    if (wave->state == WAVE_FAILED)
        wave->group->run->failure.pc = pc;
    return executed;
}
