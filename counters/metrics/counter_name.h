/* The ways to spell a GPU column: NAME, NAME[3], NAME[*], and for raw events BLOCK:13, BLOCK[3]:13 and BLOCK[*]:13. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "counters/metrics/definitions.h"

enum channel_choice { CHANNELS_SUMMED, CHANNEL_ONE, CHANNELS_EACH };

struct counter_name {
    char base[NAME_LENGTH_LIMIT + 1]; /* for a raw event its block, in upper case */
    enum channel_choice channels;
    uint32_t channel;
    bool is_raw;
    uint32_t event;
};

/* Returns false for any other text. `base` then still holds the name that the text starts with, if any. */
bool counter_name_parse(const char *text, struct counter_name *name);

/* The caller frees the result. */
char *counter_name_format(const struct counter_name *name);
