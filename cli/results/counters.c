#include "cli/results/counters.h"

#include "common/memory.h"
#include "common/string_map.h"
#include "counters/metrics/chip.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { CHANNEL_LIMIT = 4096, FEWEST_CHANNELS_OF_A_CHIP = 16 };
static const char sum_suffix[] = "_sum";

static struct result_counter *counter_named(struct results_description *description, struct string_map *by_name,
                                            const char *name, size_t length)
{
    bool added;
    struct string_map_entry *entry = string_map_insert(by_name, name, length, &added);
    if (added)
        *APPEND(description->counters, description->counter_count) =
            (struct result_counter){.name = copy_bytes(name, length), .total_columns = {RESULTS_NONE, RESULTS_NONE}};
    return &description->counters[entry - by_name->entries];
}

/* The length of NAME in NAME[3], or 0 for any other column. */
static size_t split_channel(const char *column, size_t *channel)
{
    if (fnmatch("?*[[]+([0-9])]", column, FNM_EXTMATCH) != 0)
        return 0;
    const char *bracket = strrchr(column, '[');
    *channel = strtoull(bracket + 1, NULL, 10);
    return *channel < CHANNEL_LIMIT ? bracket - column : 0;
}

static bool is_l2_counter(const char *name)
{
    return strncasecmp(name, "TCC_", strlen("TCC_")) == 0 || strncasecmp(name, "GL2C_", strlen("GL2C_")) == 0;
}

/* The fewest channels that make up the device's total, or 0 if that is unknown. */
static size_t channels_needed(const char *name, const struct device *device)
{
    struct chip chip;
    struct chip_block block;
    char block_name[BLOCK_NAME_SIZE] = "";
    strncat(block_name, name, strcspn(name, "_") < BLOCK_NAME_SIZE ? strcspn(name, "_") : 0);
    if (is_l2_counter(name) && device->l2_channels > 0)
        return device->l2_channels;
    if (!chip_describe(device->arch, &chip) || !chip_find_block(&chip, block_name, &block))
        return 0;
    return is_l2_counter(name) || block.instances < FEWEST_CHANNELS_OF_A_CHIP ? block.instances
                                                                              : FEWEST_CHANNELS_OF_A_CHIP;
}

struct channel_tally {
    size_t count, end;
};

static bool makes_total(const struct results_description *description, const char *name, struct channel_tally channels,
                        struct problems *problems)
{
    if (channels.count != channels.end)
        return false;
    bool is_known = false;
    for (size_t i = 0; i < description->device_count; i++) {
        size_t needed = channels_needed(name, &description->devices[i]);
        if (needed > 0 && channels.count >= needed)
            return true;
        is_known |= needed > 0;
    }
    if (is_known || channels.count < 2)
        return false;
    if (channels.count < FEWEST_CHANNELS_OF_A_CHIP)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "%s does not say how many channels its GPU has; a bare name is the sum of the %zu that it has",
                     description->path, channels.count);
    return true;
}

/* Leaves in each entry the number of channels if they make a total, and else 0. */
static void count_channels(const struct results_description *description, struct string_map *totals,
                           struct problems *problems)
{
    OWNED struct channel_tally *tallies = allocate(description->column_count, sizeof *tallies);
    for (size_t i = 0; i < description->column_count; i++) {
        size_t channel, length = split_channel(description->columns[i], &channel);
        if (length == 0 || description->is_blank[i])
            continue;
        const struct string_map_entry *entry = string_map_insert(totals, description->columns[i], length, NULL);
        struct channel_tally *tally = &tallies[entry - totals->entries];
        tally->count++;
        tally->end = channel < tally->end ? tally->end : channel + 1;
    }
    for (size_t i = 0; i < totals->count; i++)
        if (makes_total(description, totals->entries[i].key, tallies[i], problems))
            totals->entries[i].number = tallies[i].count;
}

static void add_column(struct results_description *description, struct string_map *by_name, size_t column,
                       const struct string_map *totals)
{
    const char *name = description->columns[column];
    size_t channel, stem = split_channel(name, &channel), length = strlen(name), suffix = strlen(sum_suffix);
    size_t channel_count = stem > 0 ? string_map_find(totals, name, stem)->number : 0;
    if (channel_count > 0) {
        struct result_counter *counter = counter_named(description, by_name, name, stem);
        if (!counter->channels)
            counter->channels = allocate(channel_count, sizeof *counter->channels);
        counter->channel_count = channel_count;
        counter->channels[channel] = column;
    } else if (length > suffix && strcasecmp(name + length - suffix, sum_suffix) == 0) {
        counter_named(description, by_name, name, length - suffix)->total_columns[1] = column;
    } else {
        counter_named(description, by_name, name, length)->total_columns[0] = column;
    }
}

void result_counters_find(struct results_description *description, struct problems *problems)
{
    SCOPED(string_map) totals = {0}, by_name = {0};
    count_channels(description, &totals, problems);
    for (size_t i = 0; i < description->column_count; i++)
        if (!description->is_blank[i])
            add_column(description, &by_name, i, &totals);
}

void result_counters_release(struct results_description *description)
{
    for (size_t i = 0; i < description->counter_count; i++) {
        free(description->counters[i].name);
        free(description->counters[i].channels);
    }
    free(description->counters);
}

static struct cell sum_slowly(const struct result_counter *counter, const struct cell *columns,
                              const struct device *device)
{
    long double sum = 0;
    size_t filled = 0;
    for (; filled < counter->channel_count && columns[counter->channels[filled]].kind != CELL_EMPTY; filled++)
        sum += cell_value(&columns[counter->channels[filled]]);
    /* A table of several GPU models has the channels of the largest. */
    bool is_whole = filled == counter->channel_count || (filled > 0 && device && filled == device->l2_channels);
    return is_whole ? exact_cell(sum) : (struct cell){.kind = CELL_EMPTY};
}

static struct cell total_of(const struct result_counter *counter, const struct cell *columns,
                            const struct device *device)
{
    for (size_t i = 0; i < COUNT_OF(counter->total_columns); i++)
        if (counter->total_columns[i] != RESULTS_NONE && columns[counter->total_columns[i]].kind != CELL_EMPTY)
            return columns[counter->total_columns[i]];
    if (counter->channel_count == 0)
        return (struct cell){.kind = CELL_EMPTY};
    uint64_t sum = 0;
    for (size_t i = 0; i < counter->channel_count; i++) {
        const struct cell *cell = &columns[counter->channels[i]];
        if (cell->kind != CELL_COUNT || __builtin_add_overflow(sum, cell->count, &sum))
            return sum_slowly(counter, columns, device);
    }
    return (struct cell){.kind = CELL_COUNT, .count = sum};
}

void result_counters_evaluate(const struct results_description *description, const struct cell *columns,
                              const struct device *device, struct cell *counters)
{
    for (size_t i = 0; i < description->counter_count; i++)
        counters[i] = total_of(&description->counters[i], columns, device);
}
