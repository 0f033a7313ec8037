#include "intercept/sdk/sdk_passes.h"

#include <inttypes.h>
#include <string.h>

#include "common/memory.h"

/* Above an event's number, these have the SDK add an accumulator behind that event, and give the accumulator's count.
 */
enum { ACCUMULATION_SHIFT = 32, ACCUMULATES = 1, ACCUMULATES_FINELY = 2 };

/* One instance of a counter, and where its samples go. Two events of a pass may be the same. */
struct wanted_instance {
    uint64_t counter;
    uint32_t instance;
    uint32_t first_sample, places, xccs;
    uint32_t ordered_instances; /* How many are read, if the values' coordinates are not to be believed; else 0. */
};

struct sdk_pass {
    struct source_pass shared; /* First, so that one pointer serves for both. */
    uint64_t configuration;
    struct wanted_instance *wanted; /* One for each event that the SDK has, sorted. */
    size_t event_count;
};

static unsigned accumulation_of(const struct pass_event *event)
{
    return strcmp(event->name, FINE_ACCUMULATOR) == 0 ? ACCUMULATES_FINELY : strcmp(event->name, ACCUMULATOR) == 0;
}

/* The SDK programs events in an order of its own, so an accumulator is told by the level that stands before it. */
static uint64_t number_for_sdk(const struct pass *pass, size_t index)
{
    const struct pass_event *event = &pass->events[index], *level = event;
    while (level > pass->events && (accumulation_of(level) || strcmp(level->block, event->block) != 0))
        level--;
    return (uint64_t)accumulation_of(event) << ACCUMULATION_SHIFT | level->id;
}

/* As the one before it, but for the instance. */
static bool is_same_event(const struct pass *pass, size_t index)
{
    return strcmp(pass->events[index].block, pass->events[index - 1].block) == 0 &&
           number_for_sdk(pass, index) == number_for_sdk(pass, index - 1);
}

static char *name_for_sdk(const struct pass *pass, size_t index)
{
    return format_string("PMCTAP_%s_%" PRIu64, pass->events[index].block, number_for_sdk(pass, index));
}

void sdk_passes_define(struct text *yaml, const struct plan *plan, const char *arch)
{
    if (yaml->length == 0)
        text_append(yaml, "rocprofiler-sdk:\n  counters-schema-version: 1\n  counters:\n");
    for (const struct pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        for (size_t i = 0; i < pass->event_count; i++) {
            if (i > 0 && is_same_event(pass, i))
                continue;
            OWNED char *name = name_for_sdk(pass, i);
            OWNED char *entry = format_string(
                "  - name: %s\n    description: An event of pmctap's\n    properties: []\n"
                "    definitions:\n    - architectures: [%s]\n      block: %s\n      event: %" PRIu64 "\n",
                name, arch, pass->events[i].block, number_for_sdk(pass, i));
            if (!strstr(text_string(yaml), entry))
                text_append(yaml, entry);
        }
    }
}

static bool find_counter(const struct sdk_plugin *plugin, const struct source_gpu *gpu, const struct pass *pass,
                         size_t index, struct sdk_counter *counter)
{
    const struct pass_event *event = &pass->events[index];
    OWNED char *name = name_for_sdk(pass, index);
    uint32_t node = (uint32_t)gpu->info.id;
    return plugin->find_counter(node, name, counter) ||
           (!accumulation_of(event) && plugin->find_counter(node, event->name, counter));
}

/* Of a block with an instance for each compute unit, the SDK reads only those that can exist on this GPU. The others
 * get no samples, so their cells are empty, and sums go without them. */
static bool is_absent_unit(const struct source_gpu *gpu, const struct pass_event *event,
                           const struct sdk_counter *counter)
{
    const struct device *model = &gpu->info.model;
    struct chip_block block;
    chip_find_block(&gpu->chip, event->block, &block);
    return event->instance >= counter->instances && !block.is_l2 &&
           (uint64_t)counter->instances * counter->places >= model->compute_units;
}

/* On later chips the SDK ends the process for it. */
static bool can_accumulate(const struct source_gpu *gpu)
{
    const char *arch = gpu->info.model.arch;
    return gpu->chip.has_gfx9_instructions || strncmp(arch, "gfx10", strlen("gfx10")) == 0 ||
           strncmp(arch, "gfx11", strlen("gfx11")) == 0;
}

/* Gives each event its samples, and lists the distinct counters. Returns their number. */
static size_t lay_out(const struct sdk_plugin *plugin, const struct source_gpu *gpu, const struct pass *pass,
                      struct sdk_pass *made, struct sdk_counter *counters)
{
    struct sdk_counter counter = {0};
    bool is_found = false;
    size_t count = 0;
    for (size_t i = 0; i < pass->event_count; i++) {
        const struct pass_event *event = &pass->events[i];
        bool is_new = i == 0 || !is_same_event(pass, i), is_safe = !accumulation_of(event) || can_accumulate(gpu);
        if (is_new)
            is_found = is_safe && find_counter(plugin, gpu, pass, i, &counter);
        if (!is_safe)
            intercept_callbacks.warn(
                "what needs %s is empty: rocprofiler-sdk cannot add levels up on %s; use --backend "
                "direct",
                event->name, gpu->info.model.arch);
        else if (is_new && !is_found)
            intercept_callbacks.warn("what needs %s is empty: rocprofiler-sdk lacks it on %s, and takes no definitions "
                                     "once another client has started it; run without that profiler",
                                     event->name, gpu->info.model.arch);
        if (is_found) {
            size_t known = 0;
            while (known < count && counters[known].id != counter.id)
                known++;
            counters[known] = counter;
            count += known == count;
        }
        if (is_found && !is_absent_unit(gpu, event, &counter)) {
            /* On RDNA, aqlprofile names the dimensions in another order than it reads them. */
            uint32_t ordered = gpu->chip.has_wave32_registers ? counter.instances : 0;
            made->wanted[made->event_count++] = (struct wanted_instance){
                counter.id, event->instance, made->shared.sample_count, counter.places, counter.xccs, ordered};
            made->shared.sample_count += counter.places;
        }
        made->shared.first_sample[i + 1] = made->shared.sample_count;
    }
    return count;
}

static int compare_wanted(const void *one, const void *other)
{
    const struct wanted_instance *left = one, *right = other;
    if (left->counter != right->counter)
        return left->counter < right->counter ? -1 : 1;
    return (left->instance > right->instance) - (left->instance < right->instance);
}

const struct source_pass *sdk_pass_create(const struct sdk_plugin *plugin, const struct source_gpu *gpu,
                                          const struct pass *pass, char **why)
{
    struct sdk_pass *made = allocate(1, sizeof *made);
    made->shared.first_sample = allocate(pass->event_count + 1, sizeof *made->shared.first_sample);
    made->wanted = allocate(pass->event_count, sizeof *made->wanted);
    OWNED struct sdk_counter *counters = allocate(pass->event_count, sizeof *counters);
    size_t count = lay_out(plugin, gpu, pass, made, counters);
    const char *refusal =
        count == 0 ? "it has none of them"
                   : plugin->make_configuration((uint32_t)gpu->info.id, counters, count, &made->configuration);
    if (refusal)
        *why = format_string("rocprofiler-sdk refuses these counters together (%s); ask for fewer at once", refusal);
    qsort(made->wanted, made->event_count, sizeof *made->wanted, compare_wanted);
    if (!refusal)
        return &made->shared;
    free(made->shared.first_sample);
    free(made->wanted);
    free(made);
    return NULL;
}

uint64_t sdk_pass_configuration(const struct source_pass *pass)
{
    return ((const struct sdk_pass *)pass)->configuration;
}

/* The first for that counter and instance, or else for a later one. */
static const struct wanted_instance *first_from(const struct sdk_pass *pass, uint64_t counter, uint32_t instance)
{
    const struct wanted_instance key = {.counter = counter, .instance = instance};
    size_t low = 0;
    for (size_t high = pass->event_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_wanted(&pass->wanted[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return &pass->wanted[low];
}

struct placing {
    const struct sdk_pass *pass;
    uint64_t *samples;
    bool *is_placed;
    uint32_t placed;
};

static bool place_value(struct placing *placing, struct sdk_value value)
{
    const struct wanted_instance *end = placing->pass->wanted + placing->pass->event_count;
    for (const struct wanted_instance *wanted = first_from(placing->pass, value.counter, value.instance);
         wanted < end && wanted->counter == value.counter && wanted->instance == value.instance; wanted++) {
        uint32_t sample = wanted->first_sample + value.place;
        if (value.place >= wanted->places || placing->is_placed[sample] || !(value.count >= 0 && value.count < 0x1p64))
            return false;
        placing->is_placed[sample] = true;
        placing->samples[sample] = (uint64_t)value.count;
        placing->placed++;
    }
    return true;
}

/* The values of one counter are read XCC by XCC, and within one instance by instance. */
static bool place_counter(struct placing *placing, const struct sdk_value *values, size_t count)
{
    const struct wanted_instance *shape = first_from(placing->pass, values->counter, 0);
    if (shape == placing->pass->wanted + placing->pass->event_count || shape->counter != values->counter)
        return true;
    uint32_t instances = shape->ordered_instances, per_xcc = shape->places / shape->xccs;
    bool is_right = instances == 0 || count == (size_t)instances * shape->places;
    for (uint32_t i = 0; i < count && is_right; i++) {
        struct sdk_value value = values[i];
        if (instances > 0) {
            value.instance = i / per_xcc % instances;
            value.place = i / per_xcc / instances * per_xcc + i % per_xcc;
        }
        is_right = place_value(placing, value);
    }
    return is_right;
}

bool sdk_pass_place(const struct source_pass *pass, const struct sdk_value *values, size_t count, uint64_t *samples)
{
    OWNED bool *is_placed = allocate(pass->sample_count, sizeof *is_placed);
    struct placing placing = {.pass = (const struct sdk_pass *)pass, .is_placed = is_placed};
    placing.samples = samples;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && values[end].counter == values[first].counter)
            end++;
        if (!place_counter(&placing, &values[first], end - first))
            return false;
    }
    return placing.placed == pass->sample_count;
}
