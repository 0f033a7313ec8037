/* The tags of a set-associative cache that evicts the least recently used line. It holds no data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CACHE_WAYS = 16 };

struct cache_line {
    uint64_t number : 56;
    uint64_t dirty_sectors : 4;
    uint64_t fetched : 1;
};

struct cache_set {
    uint64_t epoch;
    unsigned used;
    struct cache_line lines[CACHE_WAYS]; /* the most recently used first */
};

struct cache {
    struct cache_set *sets; /* all zero at first */
    unsigned set_count;     /* a power of two */
};

struct cache_outcome {
    struct cache_line *line;
    bool hit, evicted;
    struct cache_line victim;
};

/* Finds the line or makes room for it. Lines from another `epoch` are gone, which empties a cache at no cost. */
static inline struct cache_outcome cache_touch(const struct cache *cache, uint64_t epoch, uint64_t number)
{
    struct cache_set *set = &cache->sets[number & (cache->set_count - 1)];
    if (set->epoch != epoch) {
        set->epoch = epoch;
        set->used = 0;
    }

    /* Lines move back by one as the search passes them, so the front is free when it ends. */
    struct cache_line carried = {.number = number};
    for (unsigned way = 0; way < set->used; way++) {
        const struct cache_line line = set->lines[way];
        set->lines[way] = carried;
        if (line.number == number) {
            set->lines[0] = line;
            return (struct cache_outcome){.line = set->lines, .hit = true};
        }
        carried = line;
    }
    if (set->used == CACHE_WAYS)
        return (struct cache_outcome){.line = set->lines, .evicted = true, .victim = carried};
    set->lines[set->used++] = carried;
    return (struct cache_outcome){.line = set->lines};
}
