/* Which pass a dispatch counts when the passes rotate. Each launch shape of a kernel goes through all passes by itself,
 * once in each round, and in an order that changes from round to round, so that no period of the program falls in step
 * with it. The order follows from the kernel's name and the shape alone, so runs repeat. Not thread-safe. */
#pragma once

#include <stdint.h>

enum { ROTATION_SETS = 2048, ROTATION_WAYS = 4 };

/* A place in the order that `seed` gives. */
struct rotor {
    uint64_t seed;
    uint32_t turn;
    uint32_t first_pass;
};

/* Of fixed size, since a program may give every launch a grid of its own. Start from {0}. */
struct rotation {
    struct rotor shapes[ROTATION_SETS][ROTATION_WAYS];
};

/* The pass that is due `ahead` turns from now. Any 2 * pass_count - 1 turns in a row hold every pass. */
uint32_t rotor_pass(const struct rotor *rotor, uint32_t ahead, uint32_t pass_count);

/* The rotor of a launch shape, valid until the next call. A shape that is new, or long unused, starts at the pass that
 * is due for its `kernel`, whose rotor turns with each dispatch. */
struct rotor *rotation_find(struct rotation *rotation, const struct rotor *kernel, uint64_t grid_size,
                            uint64_t workgroup_size, uint32_t pass_count);
