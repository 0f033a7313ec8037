/* Builds the model of a chip, and reads its counters. */
#include "tests/vgpu/model/state.h"

#include <stdlib.h>

static const struct design mi100 = {
    .l1_bytes = 16 << 10,
    .l1_line_shift = 6,
    .l2_bytes = 8 << 20,
    .l2_line_shift = 6,
    .channels = 32,
    .channel_shift = 8,
    .scalar_caches = 6,
    .waves_per_simd = 10,
    .registers_per_lane = 256,
};

static const struct design mi200 = {
    .l1_bytes = 16 << 10,
    .l1_line_shift = 6,
    .l2_bytes = 8 << 20,
    .l2_line_shift = 7,
    .channels = 32,
    .channel_shift = 7,
    .scalar_caches = 8,
    .waves_per_simd = 8,
    .registers_per_lane = 512,
};

static const struct design mi300 = {
    .l1_bytes = 32 << 10,
    .l1_line_shift = 7,
    .l2_bytes = 4 << 20,
    .l2_line_shift = 7,
    .channels = 16,
    .channel_shift = 7,
    .scalar_caches = 8,
    .waves_per_simd = 8,
    .registers_per_lane = 512,
    .reads_whole_lines = true,
    .forwards_atomics = true,
};

static const struct design *const designs[SHADER_ARCHITECTURE_COUNT] = {
    [SHADER_GFX908] = &mi100, [SHADER_GFX90A] = &mi200, [SHADER_GFX940] = &mi300, [SHADER_GFX950] = &mi300};

static bool within_limits(const struct model_chip *chip)
{
    return chip->architecture < SHADER_ARCHITECTURE_COUNT && chip->xccs >= 1 && chip->xccs <= MODEL_XCC_LIMIT &&
           chip->shader_engines >= 1 && chip->shader_engines <= MODEL_ENGINE_LIMIT && chip->compute_units >= 1 &&
           chip->compute_units <= chip->shader_engines * MODEL_UNITS_PER_ENGINE_LIMIT;
}

static struct cache take_sets(struct cache_set **free_sets, unsigned count)
{
    const struct cache cache = {.sets = *free_sets, .set_count = count};
    *free_sets += count;
    return cache;
}

static unsigned scalar_cache_of(const struct design *design, unsigned instance)
{
    return instance * design->scalar_caches / MODEL_UNITS_PER_ENGINE_LIMIT;
}

static bool lay_out(struct model *model)
{
    const struct design *design = model->design;
    const unsigned xccs = model->chip.xccs;
    const unsigned engines = xccs * model->chip.shader_engines;
    const unsigned l2_sets = (design->l2_bytes >> design->l2_line_shift) / CACHE_WAYS;
    const unsigned l1_sets = (design->l1_bytes >> design->l1_line_shift) / CACHE_WAYS;
    const unsigned scalar_sets = SCALAR_CACHE_BYTES / SCALAR_LINE_BYTES / CACHE_WAYS;

    model->units = calloc(model->unit_count, sizeof *model->units);
    model->sets = calloc(xccs * l2_sets + model->unit_count * (l1_sets + scalar_sets), sizeof *model->sets);
    if (!model->units || !model->sets)
        return false;

    struct cache_set *free_sets = model->sets;
    for (unsigned index = 0; index < model->unit_count; index++) {
        struct model_unit *unit = &model->units[index];
        unit->xcc = index % xccs;
        unit->shader_engine = index / xccs % model->chip.shader_engines;
        unit->instance = index / xccs / model->chip.shader_engines;
        unit->l1 = take_sets(&free_sets, l1_sets);
        const bool shares = unit->instance > 0 &&
                            scalar_cache_of(design, unit->instance) == scalar_cache_of(design, unit->instance - 1);
        unit->scalar_cache = shares ? model->units[index - engines].scalar_cache : take_sets(&free_sets, scalar_sets);
    }
    for (unsigned xcc = 0; xcc < xccs; xcc++)
        model->xccs[xcc].l2 = take_sets(&free_sets, l2_sets);
    return true;
}

struct model *model_create(const struct model_chip *chip)
{
    struct model *model = within_limits(chip) ? calloc(1, sizeof *model) : NULL;
    if (!model)
        return NULL;
    model->chip = *chip;
    model->design = designs[chip->architecture];
    model->unit_count = chip->xccs * chip->compute_units;
    if (!lay_out(model)) {
        model_destroy(model);
        return NULL;
    }
    for (const struct event *event = model_events; event < model_events + model_event_count; event++)
        if (event->numbers[chip->architecture] != EVENT_ABSENT)
            model->events[event->block][event->numbers[chip->architecture]] = event;
    return model;
}

void model_destroy(struct model *model)
{
    if (!model)
        return;
    free(model->sets);
    free(model->units);
    free(model);
}

/* Returns NULL for a unit that the chip lacks. */
static const struct tally *find_tally(const struct model *model, const struct model_counter *counter)
{
    const struct model_chip *chip = &model->chip;
    if (counter->xcc >= chip->xccs)
        return NULL;
    const struct model_xcc *xcc = &model->xccs[counter->xcc];
    const bool has_engine = counter->shader_engine < chip->shader_engines;

    switch (counter->block) {
    case MODEL_TCC:
        return counter->instance < model->design->channels ? &xcc->channels[counter->instance] : NULL;
    case MODEL_SQ:
    case MODEL_SPI:
        return has_engine ? &xcc->engines[counter->shader_engine] : NULL;
    case MODEL_TA:
    case MODEL_TD:
    case MODEL_TCP: {
        const uint64_t unit = (uint64_t)counter->instance * chip->shader_engines + counter->shader_engine;
        return has_engine && unit < chip->compute_units ? &model->units[unit * chip->xccs + counter->xcc].tally : NULL;
    }
    default:
        return &model->device;
    }
}

static const struct event *find_event(const struct model *model, enum model_block block, unsigned number)
{
    return block < MODEL_BLOCK_COUNT && number < EVENT_NUMBER_LIMIT ? model->events[block][number] : NULL;
}

static uint64_t add_terms(const struct model *model, const struct tally *tally, const struct event *event)
{
    if (event->terms[0] == CLOCK)
        return model->device.of[CLOCK];
    uint64_t sum = 0;
    for (const uint8_t *term = event->terms; *term != NO_QUANTITY; term++)
        sum += tally->of[*term];
    return sum * event->factor;
}

uint64_t model_total(const struct model *model, const struct model_counter *counter)
{
    const struct event *event = find_event(model, counter->block, counter->event);
    const struct tally *tally = find_tally(model, counter);
    if (!event || !tally || event->kind == EVENT_LEVEL)
        return 0;
    if (event->kind == EVENT_COUNT)
        return add_terms(model, tally, event);

    const struct event *level = find_event(model, counter->block, counter->previous_event);
    return level && level->kind == EVENT_LEVEL ? add_terms(model, tally, level) / event->factor : 0;
}
