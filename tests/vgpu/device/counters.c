#include "tests/vgpu/device/counters.h"

#include "tests/vgpu/device/host.h"

/* What a dispatch adds to a counter in fingerprint mode, for each unit of these. */
enum {
    FINGERPRINT_GRID = 100000000,
    FINGERPRINT_BLOCK = 1000000,
    FINGERPRINT_EVENT = 1000,
    FINGERPRINT_ENGINE = 100,
    FINGERPRINT_ARRAY = 50,
    FINGERPRINT_XCC = 16,
};

enum { EVENT_SQ_WAVES = 4, NO_WGP = UINT8_MAX };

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

/* The counter for the fields of GRBM_GFX_INDEX is, in its bank, number
 * first + ((engine * arrays + array) * instances + instance) * slots. */
struct register_entry {
    uint8_t role;
    uint8_t engines;
    uint8_t arrays;
    uint8_t instances;
    uint8_t slots;
    bool miscounts;
    uint16_t first;
    uint16_t event_mask;
};

struct load {
    uint64_t dispatches;
    uint64_t grid;
    uint64_t waves;
};

/* Only the counters that were selected since counting last began take part, and the rest read 0. On the chip they would
 * go on counting their old events, which no profiler may rely on either. */
struct counter_bank {
    const struct counters *owner;

    /* GRBM_GFX_INDEX, taken apart. A field that is broadcast is 0. */
    unsigned engine, array, instance;
    bool all_engines, all_arrays, all_instances;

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
    bool fingerprint;
    unsigned wgps;
    struct load begun;
    struct load ended;
    struct counter_bank banks[MODEL_XCC_LIMIT];
    struct register_entry registers[COUNTER_REGISTERS_END - COUNTER_REGISTERS];
};

static struct register_entry shape_of(const struct counter_block *block, const struct virtual_chip *chip)
{
    return (struct register_entry){.engines = block_engines(block, chip),
                                   .arrays = block_arrays(block, chip),
                                   .instances = block->place == IN_WGP ? block_wgps(block, chip) * INDEX_WGP_STEP
                                                                       : block_instances(block, chip),
                                   .slots = block->slots,
                                   .event_mask = block->event_mask};
}

/* Returns the number of counters in a bank. */
static unsigned map_registers(struct counters *counters, const struct virtual_chip *chip, uint32_t miscounted)
{
    unsigned first = 0;
    for (unsigned code = 0; code < BLOCK_COUNT; code++) {
        const struct counter_block *block = chip_block(chip, code);
        if (!block)
            continue;
        struct register_entry entry = shape_of(block, chip);
        entry.miscounts = miscounted >> code & 1;
        for (unsigned slot = 0; slot < block->slots; slot++) {
            const unsigned addresses[] = {[ROLE_SELECT] = block->select[slot],
                                          [ROLE_LOW] = block->low[slot],
                                          [ROLE_HIGH] = block->low[slot] + block->high_from_low};
            entry.first = first + slot;
            for (entry.role = ROLE_SELECT; entry.role <= (block->high_from_low ? ROLE_HIGH : ROLE_LOW); entry.role++)
                counters->registers[addresses[entry.role] - COUNTER_REGISTERS] = entry;
        }
        first += entry.engines * entry.arrays * entry.instances * entry.slots;
    }
    return first;
}

static void name_counters(struct counter *counter, const struct virtual_chip *chip, unsigned xcc)
{
    for (unsigned code = 0; code < BLOCK_COUNT; code++) {
        const struct counter_block *block = chip_block(chip, code);
        if (!block)
            continue;
        struct register_entry shape = shape_of(block, chip);
        unsigned copies = shape.engines * shape.arrays * shape.instances;
        for (unsigned i = 0; i < copies * block->slots; i++, counter++) {
            unsigned copy = i / block->slots;
            unsigned engine = copy / shape.instances / shape.arrays;
            unsigned array = copy / shape.instances % shape.arrays;
            unsigned instance = copy % shape.instances;
            counter->what =
                (struct model_counter){.block = code, .xcc = xcc, .shader_engine = engine, .instance = instance};
            counter->slot = i % block->slots;
            counter->wgp = code == MODEL_SQ && block->place == IN_WGP ? copy / INDEX_WGP_STEP : NO_WGP;
            counter->fingerprint = (code + 1) * FINGERPRINT_BLOCK + engine * FINGERPRINT_ENGINE +
                                   array * FINGERPRINT_ARRAY + xcc * FINGERPRINT_XCC + instance;
        }
    }
}

struct counters *counters_create(const struct virtual_chip *chip, const struct setup *setup, const struct model *model)
{
    struct counters *counters = host_allocate(sizeof *counters);
    counters->model = model;
    counters->fingerprint = setup->fingerprint;
    counters->wgps = block_places(chip_block(chip, MODEL_SQ), chip);
    unsigned count = map_registers(counters, chip, setup->miscounted);
    for (unsigned xcc = 0; xcc < chip->xccs; xcc++) {
        struct counter_bank *bank = &counters->banks[xcc];
        *bank = (struct counter_bank){.owner = counters,
                                      .all_engines = true,
                                      .all_arrays = true,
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

static void add_kernel(struct load *load, const struct kernel_size *size)
{
    load->dispatches++;
    load->grid += size->grid;
    load->waves += size->waves;
}

void counters_kernel_began(struct counters *counters, const struct kernel_size *size)
{
    add_kernel(&counters->begun, size);
}

void counters_kernel_ended(struct counters *counters, const struct kernel_size *size)
{
    add_kernel(&counters->ended, size);
}

/* Without the model, a count runs from the kernels that had ended at the start to those that have begun at the end, so
 * that every kernel that was on the GPU in between shows. */
static uint64_t running_total(const struct counters *counters, const struct counter *counter, const struct load *load)
{
    if (counters->model)
        return model_total(counters->model, &counter->what);
    if (counters->fingerprint)
        return load->grid * FINGERPRINT_GRID +
               load->dispatches * (counter->fingerprint + counter->what.event * FINGERPRINT_EVENT);
    /* All that is known of a kernel on RDNA is its waves, which go to the WGPs in turn. */
    if (counter->wgp == NO_WGP || counter->what.event != EVENT_SQ_WAVES)
        return 0;
    return (load->waves + counters->wgps - 1 - counter->wgp) / counters->wgps;
}

static uint64_t count_of(const struct counter_bank *bank, const struct counter *counter)
{
    return bank->counting ? running_total(bank->owner, counter, &bank->owner->begun) - counter->origin
                          : counter->origin;
}

bool counters_are_running(struct counters *counters)
{
    return counters_bank(counters, 0)->counting;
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
                                  unsigned array, unsigned instance)
{
    engine = entry->engines > 1 ? engine : 0;
    array = entry->arrays > 1 ? array : 0;
    instance = entry->instances > 1 ? instance : 0;
    if (engine >= entry->engines || array >= entry->arrays || instance >= entry->instances)
        return NULL;
    return &bank->counters[entry->first +
                           ((engine * entry->arrays + array) * entry->instances + instance) * entry->slots];
}

static void select_in(struct counter_bank *bank, struct counter *counter, unsigned event)
{
    if (!counter)
        return;
    counter->what.event = event;
    counter->origin = counter->sample = 0;
    if (counter->programming != bank->programming)
        bank->selected[bank->selected_count++] = counter;
    counter->programming = bank->programming;
}

static void select_event(struct counter_bank *bank, const struct register_entry *entry, unsigned event)
{
    if (bank->programmed) {
        bank->programmed = false;
        bank->programming++;
        bank->selected_count = 0;
    }
    unsigned engines_end = bank->all_engines ? entry->engines : bank->engine + 1;
    unsigned arrays_end = bank->all_arrays ? entry->arrays : bank->array + 1;
    unsigned instances_end = bank->all_instances ? entry->instances : bank->instance + 1;
    for (unsigned engine = bank->engine; engine < engines_end; engine++) {
        for (unsigned array = bank->array; array < arrays_end; array++) {
            for (unsigned instance = bank->instance; instance < instances_end; instance++)
                select_in(bank, counter_at(bank, entry, engine, array, instance), event);
        }
    }
}

static void set_index(struct counter_bank *bank, uint32_t index)
{
    bank->all_engines = index & INDEX_ALL_ENGINES;
    bank->all_arrays = index & INDEX_ALL_ARRAYS;
    bank->all_instances = index & INDEX_ALL_INSTANCES;
    bank->engine = bank->all_engines ? 0 : index >> INDEX_ENGINE_SHIFT & INDEX_FIELD_MASK;
    bank->array = bank->all_arrays ? 0 : index >> INDEX_ARRAY_SHIFT & INDEX_FIELD_MASK;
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
    const struct counter *counter = counter_at(bank, entry, bank->engine, bank->array, bank->instance);
    if (!counter || counter->programming != bank->programming)
        return 0;
    uint64_t sample = entry->miscounts ? counter->sample / 2 : counter->sample;
    return entry->role == ROLE_LOW ? sample : sample >> 32;
}
