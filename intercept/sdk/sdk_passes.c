#include "intercept/sdk/sdk_passes.h"

#include <inttypes.h>
#include <string.h>

#include "common/memory.h"
#include "common/string_list.h"

/* Above an event's number, these have the SDK add an accumulator behind that event, and give the accumulator's count.
 */
enum { ACCUMULATION_SHIFT = 32, ACCUMULATES = 1, ACCUMULATES_FINELY = 2 };

/* One instance of a counter, and where its samples go. Two events of a pass may be the same. */
struct wanted_instance {
    uint64_t counter;
    uint32_t instance;
    uint32_t first_sample, places;
};

struct sdk_pass {
    struct source_pass shared; /* First, so that one pointer serves for both. */
    uint64_t configuration;
    struct wanted_instance *wanted; /* One for each event, sorted. */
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

static char *name_for_sdk(const struct pass *pass, size_t index)
{
    return format_string("PMCTAP_%s_%" PRIu64, pass->events[index].block, number_for_sdk(pass, index));
}

static void define_plan(const struct sdk_plugin *plugin, const struct plan *plan, const char *arch, bool keeps_own)
{
    SCOPED(text) yaml = {0};
    SCOPED(string_list) names = {0};
    text_append(&yaml, "rocprofiler-sdk:\n  counters-schema-version: 1\n  counters:\n");
    for (const struct pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        for (size_t i = 0; i < pass->event_count; i++) {
            OWNED char *name = name_for_sdk(pass, i);
            if (string_list_add_once(&names, name))
                text_format(&yaml,
                            "  - name: %s\n    description: An event of pmctap's\n    properties: []\n"
                            "    definitions:\n    - architectures: [%s]\n      block: %s\n      event: %" PRIu64 "\n",
                            name, arch, pass->events[i].block, number_for_sdk(pass, i));
        }
    }
    plugin->define(text_string(&yaml), keeps_own);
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

/* Gives each event its samples, and lists the distinct counters. Returns NULL, or what is wrong. */
static char *lay_out(const struct sdk_plugin *plugin, const struct source_gpu *gpu, const struct pass *pass,
                     struct sdk_pass *made, struct sdk_counter *counters, size_t *count)
{
    struct sdk_counter counter = {0};
    for (size_t i = 0; i < pass->event_count; i++) {
        const struct pass_event *event = &pass->events[i];
        bool is_same = i > 0 && strcmp(event->block, event[-1].block) == 0 &&
                       number_for_sdk(pass, i) == number_for_sdk(pass, i - 1);
        if (!is_same && !find_counter(plugin, gpu, pass, i, &counter))
            return format_string("rocprofiler-sdk has no %s on %s, and takes no new definitions by now; leave it out, "
                                 "or use --backend direct",
                                 event->name, gpu->info.model.arch);
        struct chip_block block = {0};
        gpu->source->describe_block(gpu, event->block, &block);
        if (counter.instances != block.instances)
            return format_string("rocprofiler-sdk has %u instances of %s on %s, and pmctap expects %u; use "
                                 "--backend direct, or a newer pmctap",
                                 counter.instances, event->block, gpu->info.model.arch, block.instances);
        size_t known = 0;
        while (known < *count && counters[known].id != counter.id)
            known++;
        counters[known] = counter;
        *count += known == *count;
        made->wanted[i] =
            (struct wanted_instance){counter.id, event->instance, made->shared.sample_count, counter.places};
        made->shared.first_sample[i + 1] = made->shared.sample_count += counter.places;
    }
    return NULL;
}

static int compare_wanted(const void *one, const void *other)
{
    const struct wanted_instance *left = one, *right = other;
    if (left->counter != right->counter)
        return left->counter < right->counter ? -1 : 1;
    return (left->instance > right->instance) - (left->instance < right->instance);
}

const struct source_pass *sdk_pass_create(const struct sdk_plugin *plugin, const struct source_gpu *gpu,
                                          const struct pass *pass, bool keeps_own, char **why)
{
    define_plan(plugin, pass->plan, gpu->info.model.arch, keeps_own);
    struct sdk_pass *made = allocate(1, sizeof *made);
    made->shared.first_sample = allocate(pass->event_count + 1, sizeof *made->shared.first_sample);
    made->wanted = allocate(pass->event_count, sizeof *made->wanted);
    made->event_count = pass->event_count;
    OWNED struct sdk_counter *counters = allocate(pass->event_count, sizeof *counters);
    size_t count = 0;
    *why = lay_out(plugin, gpu, pass, made, counters, &count);
    const char *refusal =
        *why ? NULL : plugin->make_configuration((uint32_t)gpu->info.id, counters, count, &made->configuration);
    if (refusal)
        *why = format_string("rocprofiler-sdk refuses these counters together (%s); ask for fewer at once", refusal);
    qsort(made->wanted, made->event_count, sizeof *made->wanted, compare_wanted);
    if (!*why)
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

bool sdk_pass_place(const struct source_pass *pass, const struct sdk_value *values, size_t count, uint64_t *samples)
{
    const struct sdk_pass *own = (const struct sdk_pass *)pass;
    const struct wanted_instance *end = own->wanted + own->event_count;
    OWNED bool *is_placed = allocate(pass->sample_count, sizeof *is_placed);
    uint32_t placed = 0;
    for (const struct sdk_value *value = values; value < values + count; value++) {
        const struct wanted_instance key = {.counter = value->counter, .instance = value->instance};
        const struct wanted_instance *wanted = bsearch(&key, own->wanted, own->event_count, sizeof key, compare_wanted);
        while (wanted && wanted > own->wanted && compare_wanted(wanted - 1, &key) == 0)
            wanted--;
        for (; wanted && wanted < end && compare_wanted(wanted, &key) == 0; wanted++, placed++) {
            uint32_t sample = wanted->first_sample + value->place;
            if (value->place >= wanted->places || is_placed[sample] || !(value->count >= 0 && value->count < 0x1p64))
                return false;
            is_placed[sample] = true;
            samples[sample] = (uint64_t)value->count;
        }
    }
    return placed == pass->sample_count;
}
