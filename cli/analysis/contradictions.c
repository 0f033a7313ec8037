/* Where a result contradicts itself or the chip's data, and what a reader is told of that. */
#include "cli/analysis/vocabulary_inside.h"
#include "cli/render/quantity.h"
#include "common/memory.h"

#include <math.h>

enum { GROUPS_LOOKED_AT = 256, NAMES_IN_A_NOTE = 3 };

/* In a kernel this long the counting window hardly matters, and the runs of two passes differ by less than the factor.
 */
#define LONG_KERNEL_NS 1e6
#define CLOCK_FACTOR 1.5

/* The lowest clock that the cycles of a long kernel imply, in MHz; or 0. */
static double implied_clock(const struct vocabulary *vocabulary, const struct device *device, uint32_t xccs,
                            struct group *const *groups, size_t count)
{
    size_t cycles = results_find_counter(vocabulary->results, WINDOW_COUNTER);
    double lowest = INFINITY;
    for (size_t i = 0; cycles != RESULTS_NONE && i < count; i++) {
        for (size_t j = 0; j < groups[i]->shape_count; j++) {
            const struct shape *shape = groups[i]->shapes[j];
            const struct tally *tally = shape->device == device && shape->counters ? &shape->counters[cycles] : NULL;
            if (tally && tally->count > 0 && tally->shortest_ns >= LONG_KERNEL_NS)
                lowest = fmin(lowest, (double)(1e3 * tally->sum / xccs / tally->duration_ns));
        }
    }
    return isfinite(lowest) ? lowest : 0;
}

void vocabulary_judge_clocks(struct vocabulary *vocabulary, struct group *const *groups, size_t count)
{
    for (size_t i = 0; i < vocabulary->description->device_count; i++) {
        const struct device *stated = &vocabulary->description->devices[i];
        struct chip *chip = &vocabulary->models[i].chip;
        double clock = implied_clock(vocabulary, stated, chip->device.xccs, groups, count);
        if (stated->clock_mhz == 0 || clock <= CLOCK_FACTOR * stated->clock_mhz)
            continue;
        string_list_take(&vocabulary->notes,
                         format_string("The counters imply a clock of %.0f MHz, and the description of %s says %u MHz "
                                       "at most; figures that need its clock or its cycles are left out",
                                       clock, device_name(stated), stated->clock_mhz));
        struct device trusted = *stated;
        trusted.clock_mhz = 0;
        device_describe_chip(&trusted, chip);
        chip->device.xccs = 0;
    }
}

static void note_mendings(const struct device *device, struct string_list *notes)
{
    const struct {
        enum device_mending mending;
        struct quantity value;
        const char *name;
    } figures[] = {
        {MENDED_XCCS, quantity(device->xccs, ""), "XCCs"},
        {MENDED_ENGINES, quantity(device->shader_engines, ""), "shader engines"},
        {MENDED_CHANNELS, quantity(device->l2_channels, ""), "L2 channels"},
        {MENDED_BANDWIDTH, quantity(device->memory_mb_per_s / 1e3, "GB/s"), "of memory bandwidth"},
        {DROPPED_CLOCK, {"an unknown"}, "clock"},
    };
    SCOPED(text) taken = {0};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (device->mendings & figures[i].mending)
            text_format(&taken, "%s%s %s", taken.length ? ", " : "", figures[i].value.text, figures[i].name);
    OWNED char *mended = format_string("The description of the GPU cannot be that of a %s; it is taken to have %s",
                                       device->arch, text_string(&taken));
    if (taken.length > 0)
        string_list_add_once(notes, mended);
    if (device->mendings & ASSUMED_BANDWIDTH)
        string_list_add_once(notes, "The description of the GPU lacks its peak bandwidth, so that is the data sheet's");
}

static bool is_ever_impossible(const struct metric *metric, struct group *const *groups, size_t count)
{
    for (size_t i = 0; i < count && i < GROUPS_LOOKED_AT; i++)
        if (metric_of_group(metric, groups[i]).is_impossible)
            return true;
    return false;
}

void vocabulary_add_notes(const struct vocabulary *vocabulary, struct group *const *groups, size_t count,
                          struct string_list *notes)
{
    for (size_t i = 0; i < vocabulary->description->device_count; i++)
        note_mendings(&vocabulary->description->devices[i], notes);
    for (size_t i = 0; i < vocabulary->notes.count; i++)
        string_list_add_once(notes, vocabulary->notes.items[i]);
    struct short_list impossible = {.limit = NAMES_IN_A_NOTE};
    const struct string_map *metrics = &vocabulary->metrics[FOR_TOTALS];
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = metrics->entries[i].pointer;
        if (metric->key && !metric->failure && is_ever_impossible(metric, groups, count))
            short_list_add(&impossible, metric->key);
    }
    OWNED char *keys = short_list_release(&impossible);
    if (impossible.count > 0)
        string_list_take(notes, format_string("Left out where they would pass 100%% or fall below 0: %s", keys));
}
