/* The counter registers of one XCC. Writes to others are ignored, and those read 0. A dispatch makes hundreds of these
 * accesses, so they are inline. */
#pragma once

#include "tests/vgpu/device/counters.h"

struct counter {
    struct model_counter what;
    uint32_t fingerprint; /* of all but the event and the grid */
    uint8_t slot;
    uint8_t wgp;          /* across the chip, for an RDNA SQ; otherwise NO_WGP */
    uint64_t programming; /* the one that last selected it */
    uint64_t origin;      /* while counting, the running total at which it stood at 0; otherwise its count */
    uint64_t sample;      /* what its registers read */
};

enum role { ROLE_NONE, ROLE_SELECT, ROLE_LOW, ROLE_HIGH };

/* The three fields of GRBM_GFX_INDEX, in lanes of 16 bits, so that one operation serves them all. */
typedef uint64_t index_lanes;

static inline index_lanes lanes_of(uint64_t engine, uint64_t array, uint64_t instance)
{
    return engine << 32 | array << 16 | instance;
}

/* A block that exists once along a field ignores that field. */
struct register_entry {
    index_lanes headroom; /* added to an index, takes each field that names no copy beyond 8 bits */
    index_lanes steps;    /* from one copy's counter to the next one's in their bank, in the reverse order of lanes */
    uint32_t broadcasts;  /* the bits of GRBM_GFX_INDEX with which a write reaches several copies */
    uint16_t first;
    uint16_t event_mask;
    uint8_t engines, arrays, instances;
    uint8_t role;
    bool miscounts;
};

/* Only the counters that were selected since counting last began take part, and the rest read 0. On the chip they would
 * go on counting their old events, which no profiler may rely on either. */
struct counter_bank {
    const struct counters *owner;
    const struct register_entry *registers; /* from COUNTER_REGISTERS on */
    uint32_t index;                         /* GRBM_GFX_INDEX */
    index_lanes place;                      /* its fields, with 0 for one that is broadcast */
    bool counting;
    bool programmed; /* counting has begun since the last SELECT */
    uint64_t programming;
    uint64_t sampled_when_idle; /* 1 + the dispatches so far, if none was running at the last sample; otherwise 0 */
    struct counter *counters;
    struct counter **selected;
    unsigned selected_count;
};

struct counter_bank *counters_bank(struct counters *counters, unsigned xcc);

/* The rare parts of a write. */
void counter_bank_control(struct counter_bank *bank, uint32_t value);
void counter_bank_broadcast(struct counter_bank *bank, const struct register_entry *entry, unsigned event);

static inline const struct register_entry *counter_bank_entry(const struct counter_bank *bank, uint32_t address)
{
    static const struct register_entry other = {.role = ROLE_NONE};
    bool known = address >= COUNTER_REGISTERS && address < COUNTER_REGISTERS_END;
    return known ? &bank->registers[address - COUNTER_REGISTERS] : &other;
}

/* Returns NULL for a copy that the chip lacks. */
static inline struct counter *counter_bank_find(const struct counter_bank *bank, const struct register_entry *entry,
                                                index_lanes place)
{
    const unsigned beyond = INDEX_FIELD_MASK + 1;
    if ((place + entry->headroom) & lanes_of(beyond, beyond, beyond))
        return NULL;
    /* The product's third lane is the sum of each field times its step. */
    return &bank->counters[entry->first + (uint16_t)(place * entry->steps >> 32)];
}

static inline void counter_bank_select(struct counter_bank *bank, struct counter *counter, unsigned event)
{
    if (bank->programmed) {
        bank->programmed = false;
        bank->programming++;
        bank->selected_count = 0;
    }
    if (!counter)
        return;
    if (counter->programming != bank->programming) {
        counter->programming = bank->programming;
        bank->selected[bank->selected_count++] = counter;
    }
    counter->what.event = event;
    counter->origin = counter->sample = 0;
}

static inline void counter_bank_write(struct counter_bank *bank, uint32_t address, uint32_t value)
{
    if (address == GRBM_GFX_INDEX) {
        bank->index = value;
        bank->place = lanes_of(value & INDEX_ALL_ENGINES ? 0 : value >> INDEX_ENGINE_SHIFT & INDEX_FIELD_MASK,
                               value & INDEX_ALL_ARRAYS ? 0 : value >> INDEX_ARRAY_SHIFT & INDEX_FIELD_MASK,
                               value & INDEX_ALL_INSTANCES ? 0 : value & INDEX_FIELD_MASK);
        return;
    }
    const struct register_entry *entry = counter_bank_entry(bank, address);
    if (address == CP_PERFMON_CNTL)
        counter_bank_control(bank, value);
    else if (entry->role == ROLE_SELECT && bank->index & entry->broadcasts)
        counter_bank_broadcast(bank, entry, value & entry->event_mask);
    else if (entry->role == ROLE_SELECT)
        counter_bank_select(bank, counter_bank_find(bank, entry, bank->place), value & entry->event_mask);
}

/* A read cannot be broadcast: it reaches the first copy. */
static inline uint32_t counter_bank_read(const struct counter_bank *bank, uint32_t address)
{
    const struct register_entry *entry = counter_bank_entry(bank, address);
    const struct counter *counter = entry->role >= ROLE_LOW ? counter_bank_find(bank, entry, bank->place) : NULL;
    if (!counter || counter->programming != bank->programming)
        return 0;
    uint64_t sample = counter->sample >> entry->miscounts;
    return entry->role == ROLE_LOW ? sample : sample >> 32;
}
