/* The PM4 sequences that program, read and stop counters. */
#pragma once

#include "tests/vgpu/registers.h"

/* With `dwords` NULL, commands are only measured. */
struct command_stream {
    uint32_t *dwords;
    uint32_t count;
};

struct placed_event {
    const struct counter_block *block;
    unsigned instance;
    unsigned slot;
    unsigned event;
};

struct event_set {
    const struct virtual_chip *chip;
    struct placed_event *events;
    uint32_t count;
};

void commands_start(struct command_stream *stream, const struct event_set *set);
void commands_stop(struct command_stream *stream);

/* Copies 64-bit samples to `output`: XCC by XCC, event by event, place by place. The high half is left as it was
 * for a counter of 32 bits. Returns their size in bytes. */
uint32_t commands_read(struct command_stream *stream, const struct event_set *set, uint64_t output);

void commands_enable(struct command_stream *stream, bool enable);
void commands_wait_idle(struct command_stream *stream);
