#include "cli/analysis/distribution.h"

#include "cli/files/scratch.h"
#include "cli/workers/sharing.h"
#include "common/memory.h"

#include <limits.h>
#include <math.h>
#include <unistd.h>

enum { LEAST_SLOTS = 4, LEAST_BLOCK_SLOTS = 32, MOST_BLOCK_SLOTS = 8192, SLOTS_OF_A_WIDE_VALUE = 3, MOST_BINS = 1024 };

/* In the file, a block is the place of the one before it, and then its slots. */
struct block_place {
    uint64_t offset, slot_count;
};

struct kept_values {
    struct value_store *store;
    /* A value that no double holds is a NaN, and then two doubles that add up to it. A run of equal values is a
     * negative NaN, their number and the value. */
    double *slots;
    size_t slot_count, capacity;
    struct block_place last_block;
    uint64_t first_count; /* the equal values that came before any other */
    long double first;
    const struct distribution **parts;
    size_t part_count;
};

void value_store_destroy(struct value_store *store)
{
    if (store->has_file)
        close(store->file);
}

bool value_store_write(struct value_store *store, const struct iovec *pieces, int count)
{
    if (!store->has_file && !store->lacks_room)
        store->has_file = (store->file = scratch_file_open()) >= 0;
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += pieces[i].iov_len;
    store->lacks_room = store->lacks_room || !store->has_file || !file_may_reach(store->file_size + size) ||
                        pwritev(store->file, pieces, count, (off_t)store->file_size) != (ssize_t)size;
    store->file_size += store->lacks_room ? 0 : size;
    return !store->lacks_room;
}

static bool write_block(struct kept_values *kept)
{
    struct block_place place = {kept->store->file_size, kept->slot_count};
    struct iovec block[] = {{&kept->last_block, sizeof kept->last_block},
                            {kept->slots, kept->slot_count * sizeof *kept->slots}};
    if (!value_store_write(kept->store, block, COUNT_OF(block)))
        return false;
    kept->last_block = place;
    kept->slot_count = 0;
    return true;
}

static void make_room(struct kept_values *kept)
{
    struct value_store *store = kept->store;
    bool is_full = kept->slot_count + SLOTS_OF_A_WIDE_VALUE > kept->capacity;
    bool may_grow = kept->capacity < (store->bytes < store->budget ? MOST_BLOCK_SLOTS : LEAST_BLOCK_SLOTS);
    if (is_full && (may_grow || !write_block(kept))) {
        size_t more = kept->capacity > 0 ? kept->capacity : LEAST_SLOTS;
        kept->slots = reallocate(kept->slots, kept->capacity += more, sizeof *kept->slots);
        store->bytes += more * sizeof *kept->slots;
    }
}

static void keep(struct kept_values *kept, long double value)
{
    make_room(kept);
    double rounded = (double)value;
    if (rounded != value) {
        kept->slots[kept->slot_count++] = NAN;
        kept->slots[kept->slot_count++] = (double)(value - rounded);
    }
    kept->slots[kept->slot_count++] = rounded;
}

static void widen(struct distribution *distribution, long double least, long double greatest, uint64_t count)
{
    if (distribution->count == 0 || least < distribution->least)
        distribution->least = least;
    if (distribution->count == 0 || greatest > distribution->greatest)
        distribution->greatest = greatest;
    distribution->count += count;
}

void distribution_add(struct distribution *distribution, long double value, struct value_store *store)
{
    if (!distribution->kept && distribution->count > 0 && value != distribution->least) {
        distribution->kept = allocate(1, sizeof *distribution->kept);
        *distribution->kept =
            (struct kept_values){store, .first_count = distribution->count, .first = distribution->least};
    }
    if (distribution->kept)
        keep(distribution->kept, value);
    widen(distribution, value, value, 1);
}

void distribution_include(struct distribution *whole, const struct distribution *part)
{
    if (part->count == 0)
        return;
    whole->kept = whole->kept ? whole->kept : allocate(1, sizeof *whole->kept);
    *APPEND(whole->kept->parts, whole->kept->part_count) = part;
    widen(whole, part->least, part->greatest, part->count);
}

/* `count` times `value`, and then the slots. */
struct values_part {
    long double value;
    uint64_t count;
    const double *slots;
    size_t slot_count;
};

bool distribution_in_parts(const struct distribution *distribution,
                           void (*send)(void *context, const struct values_part *part), void *context)
{
    const struct kept_values *kept = distribution->kept;
    if (!kept) {
        if (distribution->count > 0)
            send(context, &(struct values_part){distribution->least, .count = distribution->count});
        return true;
    }
    send(context, &(struct values_part){kept->first, kept->first_count, kept->slots, kept->slot_count});
    OWNED double *slots = kept->last_block.slot_count > 0 ? allocate(kept->capacity, sizeof *slots) : NULL;
    for (struct block_place place = kept->last_block, earlier; place.slot_count > 0; place = earlier) {
        struct iovec block[] = {{&earlier, sizeof earlier}, {slots, place.slot_count * sizeof *slots}};
        if (preadv(kept->store->file, block, COUNT_OF(block), (off_t)place.offset) !=
            (ssize_t)(block[0].iov_len + block[1].iov_len))
            return false;
        send(context, &(struct values_part){.slots = slots, .slot_count = place.slot_count});
    }
    return true;
}

struct equal_values {
    double value;
    uint64_t count;
};

/* The value that starts at `*at`, which it passes. */
static long double read_slots(const double *slots, size_t *at, uint64_t *count)
{
    const double *slot = &slots[*at];
    bool is_run = isnan(*slot) && signbit(*slot);
    *at += isnan(*slot) ? SLOTS_OF_A_WIDE_VALUE : 1;
    *count = is_run ? (uint64_t)slot[1] : 1;
    return is_run ? slot[2] : isnan(*slot) ? (long double)slot[1] + slot[2] : *slot;
}

static size_t put_run(double *slots, struct equal_values run)
{
    if (run.count > SLOTS_OF_A_WIDE_VALUE) {
        memcpy(slots, (double[]){-NAN, (double)run.count, run.value}, SLOTS_OF_A_WIDE_VALUE * sizeof *slots);
        return SLOTS_OF_A_WIDE_VALUE;
    }
    for (size_t i = 0; i < run.count; i++)
        slots[i] = run.value;
    return run.count;
}

/* Clocks tick, so most times of a kernel come again and again. Returns how many slots `packed` needs, or 0 if some are
 * no plain values. */
static size_t pack_runs(const double *slots, size_t count, double *packed)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    unsigned shift = __builtin_clzll(count) - 1;
    size_t last = UINT64_MAX >> shift, length = 0;
    OWNED struct equal_values *table = allocate(last + 1, sizeof *table);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &slots[i], sizeof bits);
        if (isnan(slots[i]))
            return 0;
        size_t at = (bits ^ bits >> (sizeof(uint32_t) * CHAR_BIT)) * golden_ratio >> shift;
        while (table[at].count > 0 && table[at].value != slots[i])
            at = (at + 1) & last;
        table[at] = (struct equal_values){slots[i], table[at].count + 1};
    }
    for (size_t at = 0; at <= last; at++)
        length += put_run(packed + length, table[at]);
    return length;
}

void distribution_send_part(const struct values_part *part, struct wire *wire)
{
    struct values_part sent = *part;
    OWNED double *packed = part->slot_count > LEAST_BLOCK_SLOTS ? allocate(part->slot_count, sizeof *packed) : NULL;
    size_t length = packed ? pack_runs(part->slots, part->slot_count, packed) : 0;
    if (length > 0)
        sent = (struct values_part){part->value, part->count, packed, length};
    WIRE(wire, sent);
    wire_bytes(wire, (double *)sent.slots, sent.slot_count * sizeof *sent.slots);
}

static void add_run(struct distribution *distribution, long double value, uint64_t count, struct value_store *store)
{
    if (count == 0)
        return;
    distribution_add(distribution, value, store);
    struct kept_values *kept = distribution->kept;
    if (kept && count > 1 && (double)value == value) {
        make_room(kept);
        kept->slot_count += put_run(kept->slots + kept->slot_count, (struct equal_values){(double)value, count - 1});
    } else {
        for (uint64_t i = 1; kept && i < count; i++)
            keep(kept, value);
    }
    distribution->count += count - 1;
}

/* As distribution_add() for the plain values from `at` on, for one that keeps its values. Returns where those end. */
static size_t add_plain_values(struct distribution *distribution, const double *slots, size_t at, size_t count)
{
    struct kept_values *kept = distribution->kept;
    double least = slots[at], greatest = least;
    size_t first = at;
    for (; at < count && !isnan(slots[at]); at++) {
        if (kept->slot_count + SLOTS_OF_A_WIDE_VALUE > kept->capacity)
            make_room(kept);
        double value = kept->slots[kept->slot_count++] = slots[at];
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    widen(distribution, least, greatest, at - first);
    return at;
}

void distribution_take_part(struct distribution *distribution, struct wire *wire, struct value_store *store)
{
    struct values_part part = {0};
    WIRE(wire, part);
    add_run(distribution, part.value, part.count, store);
    OWNED double *slots = allocate(part.slot_count, sizeof *slots);
    wire_bytes(wire, slots, part.slot_count * sizeof *slots);
    for (size_t at = 0; at < part.slot_count;) {
        if (distribution->kept && !isnan(slots[at])) {
            at = add_plain_values(distribution, slots, at, part.slot_count);
            continue;
        }
        uint64_t count;
        long double value = read_slots(slots, &at, &count);
        add_run(distribution, value, count, store);
    }
}

/* Of the values within a range. Each bin has only its count and its two ends. */
struct histogram {
    long double least, greatest, bins_per_unit;
    struct distribution *bins;
    size_t bin_count;
};

static void count_value(struct histogram *histogram, long double value, uint64_t count)
{
    if (count == 0 || value < histogram->least || value > histogram->greatest)
        return;
    double place = value > histogram->least ? (double)((value - histogram->least) * histogram->bins_per_unit) : 0;
    size_t last = histogram->bin_count - 1;
    widen(&histogram->bins[place < (double)last ? (size_t)place : last], value, value, count);
}

static void count_part(void *histogram, const struct values_part *part)
{
    count_value(histogram, part->value, part->count);
    for (size_t at = 0; at < part->slot_count;) {
        uint64_t count;
        long double value = read_slots(part->slots, &at, &count);
        count_value(histogram, value, count);
    }
}

/* Sets the value at `position`, from 0, if all were sorted, and with `wants_next` the one after it. Each round reads
 * them all, and keeps the one bin that has the first. */
static bool find_values(const struct distribution *distribution, uint64_t position, bool wants_next,
                        long double found[2])
{
    struct distribution range = *distribution;
    while (range.least < range.greatest && range.count > 2 && (position > 0 || wants_next) &&
           position < range.count - 1) {
        const struct kept_values *kept = distribution->kept;
        size_t bin_count = range.count < MOST_BINS ? range.count : MOST_BINS;
        OWNED struct distribution *bins = allocate(bin_count, sizeof *bins);
        struct histogram histogram = {range.least, range.greatest, bin_count / (range.greatest - range.least), bins,
                                      bin_count};
        bool is_read = distribution_in_parts(distribution, count_part, &histogram);
        for (size_t i = 0; i < kept->part_count; i++)
            is_read &= distribution_in_parts(kept->parts[i], count_part, &histogram);
        if (!is_read)
            return false;
        const struct distribution *bin = bins;
        for (; position >= bin->count && bin < bins + bin_count - 1; bin++)
            position -= bin->count;
        range = *bin;
        for (const struct distribution *above = bins + bin_count - 1; above > bin; above--)
            found[1] = above->count > 0 ? above->least : found[1];
    }
    found[0] = position == 0 ? range.least : range.greatest;
    found[1] = position < range.count - 1 ? range.greatest : found[1];
    return true;
}

long double distribution_quantile(const struct distribution *distribution, double fraction)
{
    long double position = (long double)fraction * (distribution->count - 1), whole = floorl(position), found[2] = {0};
    if (!find_values(distribution, (uint64_t)whole, position > whole, found))
        return NAN;
    return position > whole ? found[0] + (found[1] - found[0]) * (position - whole) : found[0];
}

void distribution_destroy(struct distribution *distribution)
{
    if (distribution->kept) {
        free(distribution->kept->slots);
        free(distribution->kept->parts);
    }
    free(distribution->kept);
    *distribution = (struct distribution){0};
}
