#include "tests/vgpu/device/counters.h"

#include "tests/vgpu/device/host.h"

/* What a dispatch adds to a counter in fingerprint mode, for each unit of these. */
enum {
    FINGERPRINT_GRID = 100000000,
    FINGERPRINT_BLOCK = 1000000,
    FINGERPRINT_EVENT = 1000,
    FINGERPRINT_ENGINE = 100,
    FINGERPRINT_XCC = 16,
};

struct counter {
    struct model_counter what;
    uint32_t fingerprint; /* of all but the event and the grid */
    uint8_t slot;
    uint64_t programming; /* the one that last selected it */
    uint64_t origin;      /* while counting, the running total at which it stood at 0; otherwise its count */
    uint64_t sample;      /* what its registers read */
};

enum role { ROLE_NONE, ROLE_SELECT, ROLE_LOW, ROLE_HIGH };

/* The counter for an engine and instance is number first + (engine * instances + instance) * slots of its bank. */
struct register_entry {
    uint8_t role;
    uint8_t engines;
    uint8_t instances;
    uint8_t slots;
    bool miscounts;
    uint16_t first;
    uint16_t event_mask;
};

struct load {
    uint64_t dispatches;
    uint64_t grid;
};

/* Only the counters that were selected since counting last began take part, and the rest read 0. On the chip they would
 * go on counting their old events, which no profiler may rely on either. */
struct counter_bank {
    const struct counters *owner;

    /* GRBM_GFX_INDEX, taken apart. A field that is broadcast is 0. */
    unsigned engine, instance;
    bool all_engines, all_instances;

    bool counting;
    bool programmed; /* counting has begun since the last SELECT */
    uint64_t programming;
    uint64_t sampled_when_idle; /* 1 + the dispatches so far, if none was running at the last sample; otherwise 0 */
    struct counter *counters;
    struct counter **selected;
    unsigned selected_count;
};

struct counters {
    const struct model *model;
    struct load begun;
    struct load ended;
    struct counter_bank banks[MODEL_XCC_LIMIT];
    struct register_entry registers[COUNTER_REGISTERS_END - COUNTER_REGISTERS];
};

/* Returns the number of counters in a bank. */
static unsigned map_registers(struct counters *counters, const struct virtual_chip *chip, uint32_t miscounted)
{
    unsigned first = 0;
    for (const struct counter_block *block = counter_blocks; block < counter_blocks + MODEL_BLOCK_COUNT; block++) {
        struct register_entry entry = {.engines = block_engines(block, chip),
                                       .instances = block_instances(block, chip),
                                       .slots = block->slots,
                                       .miscounts = miscounted >> (block - counter_blocks) & 1,
                                       .event_mask = block->event_mask};
        for (unsigned slot = 0; slot < block->slots; slot++) {
            const unsigned addresses[] = {[ROLE_SELECT] = block->select[slot],
                                          [ROLE_LOW] = block->low[slot],
                                          [ROLE_HIGH] = block->low[slot] + block->high_from_low};
            entry.first = first + slot;
            for (entry.role = ROLE_SELECT; entry.role <= ROLE_HIGH; entry.role++)
                counters->registers[addresses[entry.role] - COUNTER_REGISTERS] = entry;
        }
        first += entry.engines * entry.instances * entry.slots;
    }
    return first;
}

static void name_counters(struct counter *counter, const struct virtual_chip *chip, unsigned xcc)
{
    for (enum model_block code = 0; code < MODEL_BLOCK_COUNT; code++) {
        const struct counter_block *block = &counter_blocks[code];
        unsigned instances = block_instances(block, chip);
        for (unsigned i = 0; i < block_engines(block, chip) * instances * block->slots; i++, counter++) {
            unsigned engine = i / block->slots / instances;
            unsigned instance = i / block->slots % instances;
            counter->what =
                (struct model_counter){.block = code, .xcc = xcc, .shader_engine = engine, .instance = instance};
            counter->slot = i % block->slots;
            counter->fingerprint =
                (code + 1) * FINGERPRINT_BLOCK + engine * FINGERPRINT_ENGINE + xcc * FINGERPRINT_XCC + instance;
        }
    }
}

struct counters *counters_create(const struct virtual_chip *chip, const struct model *model, uint32_t miscounted)
{
    struct counters *counters = host_allocate(sizeof *counters);
    counters->model = model;
    unsigned count = map_registers(counters, chip, miscounted);
    for (unsigned xcc = 0; xcc < chip->xccs; xcc++) {
        struct counter_bank *bank = &counters->banks[xcc];
        *bank = (struct counter_bank){.owner = counters,
                                      .all_engines = true,
                                      .all_instances = true,
                                      .programming = 1,
                                      .counters = host_allocate(count * sizeof *bank->counters),
                                      .selected = host_allocate(count * sizeof *bank->selected)};
        name_counters(bank->counters, chip, xcc);
    }
    return counters;
}

struct counter_bank *counters_bank(struct counters *counters, unsigned xcc)
{
    return &counters->banks[xcc];
}

void counters_kernel_began(struct counters *counters, uint64_t grid)
{
    counters->begun.dispatches++;
    counters->begun.grid += grid;
}

void counters_kernel_ended(struct counters *counters, uint64_t grid)
{
    counters->ended.dispatches++;
    counters->ended.grid += grid;
}

/* Fingerprints run from the kernels that had ended at the start to those that have begun at the end, so that every
 * kernel that was on the GPU in between shows. */
static uint64_t running_total(const struct counters *counters, const struct counter *counter, const struct load *load)
{
    if (counters->model)
        return model_total(counters->model, &counter->what);
    return load->grid * FINGERPRINT_GRID +
           load->dispatches * (counter->fingerprint + counter->what.event * FINGERPRINT_EVENT);
}

static uint64_t count_of(const struct counter_bank *bank, const struct counter *counter)
{
    return bank->counting ? running_total(bank->owner, counter, &bank->owner->begun) - counter->origin
                          : counter->origin;
}

static void begin_counting(struct counter_bank *bank)
{
    for (unsigned i = 0; i < bank->selected_count; i++) {
        struct counter *counter = bank->selected[i];
        bool follows_one = counter->slot > 0 && counter[-1].programming == bank->programming;
        counter->what.previous_event = follows_one ? counter[-1].what.event : 0;
        counter->origin = running_total(bank->owner, counter, &bank->owner->ended) - counter->origin;
    }
    bank->counting = bank->programmed = true;
    bank->sampled_when_idle = 0;
}

static void stop_counting(struct counter_bank *bank)
{
    bool samples_are_current = bank->sampled_when_idle == 1 + bank->owner->begun.dispatches;
    for (unsigned i = 0; i < bank->selected_count; i++) {
        struct counter *counter = bank->selected[i];
        counter->origin = samples_are_current ? counter->sample : count_of(bank, counter);
    }
    bank->counting = false;
}

static void take_samples(struct counter_bank *bank)
{
    const struct counters *counters = bank->owner;
    for (unsigned i = 0; i < bank->selected_count; i++)
        bank->selected[i]->sample = count_of(bank, bank->selected[i]);
    bank->sampled_when_idle =
        counters->begun.dispatches == counters->ended.dispatches ? 1 + counters->begun.dispatches : 0;
}

static void reset(struct counter_bank *bank)
{
    for (unsigned i = 0; i < bank->selected_count; i++)
        bank->selected[i]->origin = bank->selected[i]->sample = 0;
    bank->counting = false;
}

/* Not inlined, so that the writes that come by the hundred stay short. */
__attribute__((noinline)) static void control(struct counter_bank *bank, uint32_t value)
{
    unsigned state = value & PERFMON_STATE_MASK;
    if (state == PERFMON_RESET)
        reset(bank);
    else if (state == PERFMON_COUNT && !bank->counting)
        begin_counting(bank);
    else if (state == PERFMON_STOP && bank->counting)
        stop_counting(bank);
    if (value & PERFMON_SAMPLE)
        take_samples(bank);
}

/* A block that exists once ignores its field of GRBM_GFX_INDEX. Returns NULL for a copy that the chip lacks. */
static struct counter *counter_at(const struct counter_bank *bank, const struct register_entry *entry, unsigned engine,
                                  unsigned instance)
{
    engine = entry->engines > 1 ? engine : 0;
    instance = entry->instances > 1 ? instance : 0;
    if (engine >= entry->engines || instance >= entry->instances)
        return NULL;
    return &bank->counters[entry->first + (engine * entry->instances + instance) * entry->slots];
}

static void select_event(struct counter_bank *bank, const struct register_entry *entry, unsigned event)
{
    if (bank->programmed) {
        bank->programmed = false;
        bank->programming++;
        bank->selected_count = 0;
    }
    unsigned engines = bank->all_engines ? entry->engines : 1;
    unsigned instances = bank->all_instances ? entry->instances : 1;
    for (unsigned engine = 0; engine < engines; engine++) {
        for (unsigned instance = 0; instance < instances; instance++) {
            struct counter *counter = counter_at(bank, entry, bank->engine + engine, bank->instance + instance);
            if (!counter)
                continue;
            counter->what.event = event;
            counter->origin = counter->sample = 0;
            if (counter->programming != bank->programming)
                bank->selected[bank->selected_count++] = counter;
            counter->programming = bank->programming;
        }
    }
}

static void set_index(struct counter_bank *bank, uint32_t index)
{
    bank->all_engines = index & INDEX_ALL_ENGINES;
    bank->all_instances = index & INDEX_ALL_INSTANCES;
    bank->engine = bank->all_engines ? 0 : index >> INDEX_ENGINE_SHIFT & INDEX_FIELD_MASK;
    bank->instance = bank->all_instances ? 0 : index & INDEX_FIELD_MASK;
}

static const struct register_entry *entry_of(const struct counter_bank *bank, uint32_t address)
{
    static const struct register_entry other = {.role = ROLE_NONE};
    bool known = address >= COUNTER_REGISTERS && address < COUNTER_REGISTERS_END;
    return known ? &bank->owner->registers[address - COUNTER_REGISTERS] : &other;
}

void counter_bank_write(struct counter_bank *bank, uint32_t address, uint32_t value)
{
    if (address == GRBM_GFX_INDEX) {
        set_index(bank, value);
    } else if (address == CP_PERFMON_CNTL) {
        control(bank, value);
    } else {
        const struct register_entry *entry = entry_of(bank, address);
        if (entry->role == ROLE_SELECT)
            select_event(bank, entry, value & entry->event_mask);
    }
}

/* A read cannot be broadcast: it reaches the first copy. */
uint32_t counter_bank_read(const struct counter_bank *bank, uint32_t address)
{
    const struct register_entry *entry = entry_of(bank, address);
    if (entry->role < ROLE_LOW)
        return 0;
    const struct counter *counter = counter_at(bank, entry, bank->engine, bank->instance);
    if (!counter || counter->programming != bank->programming)
        return 0;
    uint64_t sample = entry->miscounts ? counter->sample / 2 : counter->sample;
    return entry->role == ROLE_LOW ? sample : sample >> 32;
}
