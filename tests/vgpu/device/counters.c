#include "tests/vgpu/device/counters.h"

#include "tests/vgpu/device/counter_bank.h"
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

struct load {
    uint64_t dispatches;
    uint64_t grid;
    uint64_t waves;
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

static unsigned headroom_of(unsigned copies)
{
    return copies > 1 ? INDEX_FIELD_MASK + 1 - copies : 0;
}

static struct register_entry shape_of(const struct counter_block *block, const struct virtual_chip *chip)
{
    unsigned engines = block_engines(block, chip), arrays = block_arrays(block, chip), slots = block->slots;
    unsigned instances =
        block->place == IN_WGP ? block_wgps(block, chip) * INDEX_WGP_STEP : block_instances(block, chip);
    return (struct register_entry){
        .headroom = lanes_of(headroom_of(engines), headroom_of(arrays), headroom_of(instances)),
        .steps = lanes_of(instances > 1 ? slots : 0, arrays > 1 ? instances * slots : 0,
                          engines > 1 ? arrays * instances * slots : 0),
        .broadcasts = (engines > 1 ? INDEX_ALL_ENGINES : 0) | (arrays > 1 ? INDEX_ALL_ARRAYS : 0) |
                      (instances > 1 ? INDEX_ALL_INSTANCES : 0),
        .event_mask = block->event_mask,
        .engines = engines,
        .arrays = arrays,
        .instances = instances};
}

static unsigned copies_of(const struct register_entry *entry)
{
    return entry->engines * entry->arrays * entry->instances;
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
        first += copies_of(&entry) * block->slots;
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
        for (unsigned i = 0; i < copies_of(&shape) * block->slots; i++, counter++) {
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
                                      .registers = counters->registers,
                                      .index = INDEX_ALL,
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
static inline uint64_t running_total(const struct counters *counters, const struct counter *counter,
                                     const struct load *load)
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

static inline uint64_t count_of(const struct counter_bank *bank, const struct counter *counter)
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

void counter_bank_control(struct counter_bank *bank, uint32_t value)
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

void counter_bank_broadcast(struct counter_bank *bank, const struct register_entry *entry, unsigned event)
{
    unsigned engines = bank->index & INDEX_ALL_ENGINES ? entry->engines : 1;
    unsigned arrays = bank->index & INDEX_ALL_ARRAYS ? entry->arrays : 1;
    unsigned instances = bank->index & INDEX_ALL_INSTANCES ? entry->instances : 1;
    for (unsigned engine = 0; engine < engines; engine++) {
        for (unsigned array = 0; array < arrays; array++) {
            for (unsigned instance = 0; instance < instances; instance++) {
                index_lanes place = bank->place | lanes_of(engine, array, instance);
                counter_bank_select(bank, counter_bank_find(bank, entry, place), event);
            }
        }
    }
}
