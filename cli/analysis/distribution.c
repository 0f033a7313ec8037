#include "cli/analysis/distribution.h"

#include "common/memory.h"

#include <math.h>
#include <string.h>

enum { FEW_BINS = 15 };

/* The values whose keys are equal but for the dropped bits. Which bits those are depends only on the set of values. */
struct distribution_bin {
    uint64_t key;
    uint64_t count;
    long double least, greatest;
};

/* The bits of a double, turned so that they sort as the numbers do. */
static uint64_t key_of(long double value)
{
    const uint64_t sign = UINT64_C(1) << 63;
    double rounded = (double)value + 0.0;
    uint64_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits & sign ? ~bits : bits | sign;
}

static void absorb(struct distribution_bin *bin, const struct distribution_bin *other)
{
    bin->count += other->count;
    bin->least = other->least < bin->least ? other->least : bin->least;
    bin->greatest = other->greatest > bin->greatest ? other->greatest : bin->greatest;
}

static void drop_a_bit(struct distribution *distribution)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < distribution->bin_count; i++) {
        struct distribution_bin bin = distribution->bins[i];
        bin.key >>= 1;
        if (kept > 0 && distribution->bins[kept - 1].key == bin.key)
            absorb(&distribution->bins[kept - 1], &bin);
        else
            distribution->bins[kept++] = bin;
    }
    distribution->bin_count = kept;
    distribution->dropped_bits++;
}

static uint32_t find_place(const struct distribution *distribution, uint64_t key)
{
    uint32_t first = 0, count = distribution->bin_count;
    for (; count > 1; count -= count / 2)
        first += distribution->bins[first + count / 2 - 1].key < key ? count / 2 : 0;
    return first + (count == 1 && distribution->bins[first].key < key);
}

static size_t add_bin(struct distribution *distribution, struct distribution_bin bin, bool may_grow)
{
    distribution->count += bin.count;
    bin.key = key_of(bin.least) >> distribution->dropped_bits;
    uint32_t place = find_place(distribution, bin.key);
    if (place < distribution->bin_count && distribution->bins[place].key == bin.key) {
        absorb(&distribution->bins[place], &bin);
        return 0;
    }
    uint32_t old_capacity = distribution->capacity;
    if (distribution->bin_count == old_capacity) {
        distribution->capacity =
            2 * old_capacity < DISTRIBUTION_BIN_LIMIT ? 2 * old_capacity + 1 : DISTRIBUTION_BIN_LIMIT + 1;
        distribution->bins = reallocate(distribution->bins, distribution->capacity, sizeof bin);
    }
    memmove(&distribution->bins[place + 1], &distribution->bins[place],
            (distribution->bin_count++ - place) * sizeof bin);
    distribution->bins[place] = bin;
    uint32_t limit =
        may_grow || distribution->capacity < FEW_BINS ? DISTRIBUTION_BIN_LIMIT : distribution->capacity - 1U;
    distribution->is_coarse |= limit < DISTRIBUTION_BIN_LIMIT && distribution->bin_count > limit;
    while (distribution->bin_count > limit)
        drop_a_bit(distribution);
    return (distribution->capacity - old_capacity) * sizeof bin;
}

size_t distribution_add(struct distribution *distribution, long double value, bool may_grow)
{
    return add_bin(distribution, (struct distribution_bin){.count = 1, .least = value, .greatest = value}, may_grow);
}

void distribution_add_all(struct distribution *distribution, const struct distribution *more)
{
    distribution->is_coarse |= more->is_coarse;
    while (distribution->dropped_bits < more->dropped_bits)
        drop_a_bit(distribution);
    for (uint32_t i = 0; i < more->bin_count; i++)
        add_bin(distribution, more->bins[i], true);
}

/* The value at `position`, from 0, if all were sorted. */
static long double value_at(const struct distribution *distribution, uint64_t position)
{
    const struct distribution_bin *bin = distribution->bins;
    for (; position >= bin->count; bin++)
        position -= bin->count;
    return bin->count == 1 ? bin->least : bin->least + (bin->greatest - bin->least) * position / (bin->count - 1);
}

long double distribution_quantile(const struct distribution *distribution, double fraction)
{
    long double position = (long double)fraction * (distribution->count - 1);
    long double below = value_at(distribution, (uint64_t)floorl(position));
    return below + (value_at(distribution, (uint64_t)ceill(position)) - below) * (position - floorl(position));
}

void distribution_destroy(struct distribution *distribution)
{
    free(distribution->bins);
    *distribution = (struct distribution){0};
}
