#include "tests/vgpu/aqlprofile/commands.h"

#include <string.h>

enum { EVENT_COMPUTE_PARTIAL_FLUSH = 0x407, SQ_ALL_STAGES = 0x7f, CACHE_LINE_SHIFT = 8, ACQUIRE_POLL_INTERVAL = 0x10 };
#define SQ_ALL_UNITS UINT32_C(0xffffffff)
#define ACQUIRE_ALL_CACHES UINT32_C(0x28c40000)

static void emit(struct command_stream *stream, enum pm4_opcode opcode, const uint32_t *body, size_t size)
{
    uint32_t dwords = 1 + size / sizeof *body;
    if (stream->dwords) {
        stream->dwords[stream->count] = PM4_HEADER(opcode, dwords);
        memcpy(&stream->dwords[stream->count + 1], body, size);
    }
    stream->count += dwords;
}

static void set_register(struct command_stream *stream, uint32_t address, uint32_t value)
{
    const uint32_t body[] = {address - UCONFIG_REGISTERS, value};
    emit(stream, PM4_SET_UCONFIG_REG, body, sizeof body);
}

static void copy_register(struct command_stream *stream, uint32_t address, uint64_t target)
{
    const uint32_t control = PM4_COPY_REGISTER | PM4_COPY_TO_MEMORY << PM4_COPY_TARGET_SHIFT | PM4_COPY_STREAMING;
    const uint32_t body[] = {control, address, 0, target, target >> 32};
    emit(stream, PM4_COPY_DATA, body, sizeof body);
}

void commands_wait_idle(struct command_stream *stream)
{
    const uint32_t body[] = {EVENT_COMPUTE_PARTIAL_FLUSH};
    emit(stream, PM4_EVENT_WRITE, body, sizeof body);
}

void commands_enable(struct command_stream *stream, bool enable)
{
    const uint32_t body[] = {COMPUTE_PERFCOUNT_ENABLE - SH_REGISTERS, enable};
    emit(stream, PM4_SET_SH_REG, body, sizeof body);
}

/* AMD's library selects an event in all instances of a WGP's block at once, whichever one was asked for. */
static uint32_t index_for_selecting(const struct placed_event *event)
{
    if (event->block->instances == 1 || event->block->place == IN_WGP)
        return INDEX_ALL;
    return INDEX_ALL_ENGINES | INDEX_ALL_ARRAYS | event->instance;
}

/* `place` counts WGPs first, then arrays, then engines. */
static uint32_t index_for_reading(const struct placed_event *event, const struct virtual_chip *chip, unsigned place)
{
    const struct counter_block *block = event->block;
    unsigned wgps = block_wgps(block, chip);
    unsigned arrays = block_arrays(block, chip);
    return place / wgps / arrays << INDEX_ENGINE_SHIFT | place / wgps % arrays << INDEX_ARRAY_SHIFT |
           (place % wgps * INDEX_WGP_STEP + event->instance);
}

void commands_start(struct command_stream *stream, const struct event_set *set)
{
    commands_wait_idle(stream);
    set_register(stream, GRBM_GFX_INDEX, INDEX_ALL);
    set_register(stream, RLC_PERFMON_CLK_CNTL, 1);
    set_register(stream, CP_PERFMON_CNTL, PERFMON_RESET);
    set_register(stream, SQ_PERFCOUNTER_MASK, SQ_ALL_UNITS);
    set_register(stream, SQ_PERFCOUNTER_CTRL, SQ_ALL_STAGES);
    for (const struct placed_event *event = set->events; event < set->events + set->count; event++) {
        set_register(stream, GRBM_GFX_INDEX, index_for_selecting(event));
        set_register(stream, event->block->select[event->slot], event->event & event->block->event_mask);
    }
    set_register(stream, GRBM_GFX_INDEX, INDEX_ALL);
    commands_enable(stream, true);
    set_register(stream, CP_PERFMON_CNTL, PERFMON_RESET);
    set_register(stream, CP_PERFMON_CNTL, PERFMON_COUNT);
    commands_wait_idle(stream);
}

void commands_stop(struct command_stream *stream)
{
    set_register(stream, GRBM_GFX_INDEX, INDEX_ALL);
    set_register(stream, CP_PERFMON_CNTL, PERFMON_STOP);
    set_register(stream, RLC_PERFMON_CLK_CNTL, 0);
    commands_wait_idle(stream);
}

/* Returns the address after the last sample. */
static uint64_t read_one_xcc(struct command_stream *stream, const struct event_set *set, uint64_t output)
{
    commands_wait_idle(stream);
    for (const struct placed_event *event = set->events; event < set->events + set->count; event++) {
        const struct counter_block *block = event->block;
        for (unsigned place = 0; place < block_places(block, set->chip); place++) {
            set_register(stream, GRBM_GFX_INDEX, index_for_reading(event, set->chip, place));
            copy_register(stream, block->low[event->slot], output);
            if (block->high_from_low)
                copy_register(stream, block->low[event->slot] + block->high_from_low, output + sizeof(uint32_t));
            output += sizeof(uint64_t);
        }
    }
    set_register(stream, GRBM_GFX_INDEX, INDEX_ALL);
    return output;
}

uint32_t commands_read(struct command_stream *stream, const struct event_set *set, uint64_t output)
{
    struct command_stream one_xcc = {0};
    read_one_xcc(&one_xcc, set, 0);

    set_register(stream, CP_PERFMON_CNTL, PERFMON_COUNT | PERFMON_SAMPLE);
    uint64_t end = output;
    for (unsigned xcc = 0; xcc < set->chip->xccs; xcc++) {
        /* Every XCC runs the whole buffer, so each is told which part is its own. */
        const uint32_t predicate[] = {UINT32_C(1) << (PM4_PRED_EXEC_XCC_SHIFT + xcc) | one_xcc.count};
        if (set->chip->xccs > 1)
            emit(stream, PM4_PRED_EXEC, predicate, sizeof predicate);
        end = read_one_xcc(stream, set, end);
    }

    uint64_t first_line = output >> CACHE_LINE_SHIFT;
    uint32_t lines = (end >> CACHE_LINE_SHIFT) - first_line + 1;
    const uint32_t flush[] = {ACQUIRE_ALL_CACHES, lines, 0, first_line, first_line >> 32, ACQUIRE_POLL_INTERVAL};
    emit(stream, PM4_ACQUIRE_MEM, flush, sizeof flush);
    return end - output;
}
