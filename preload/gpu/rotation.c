#include "preload/gpu/rotation.h"

#include "common/string_map.h"

#include <string.h>

static uint64_t draw(uint64_t seed, uint64_t one, uint64_t other)
{
    const uint64_t words[] = {seed, one, other};
    return hash_bytes(words, sizeof words);
}

/* Follows one of `count` cards through a Fisher-Yates shuffle, which spares keeping the deck. */
static uint32_t shuffled(uint64_t seed, uint32_t place, uint32_t count)
{
    for (uint32_t last = 1; last < count; last++) {
        uint32_t other = (uint32_t)(draw(seed, last, 0) % (last + 1));
        place = place == last ? other : place == other ? last : place;
    }
    return place;
}

/* As many rounds as there are passes make a shuffled Latin square: each pass comes once at each place of a round. So
 * calls that alternate are shared out evenly, not just by chance. The very first round is in order, so that a kernel
 * which runs once counts the first pass. */
uint32_t rotor_pass(const struct rotor *rotor, uint32_t ahead, uint32_t pass_count)
{
    uint32_t turn = rotor->turn + ahead, round = turn / pass_count, square = round / pass_count;
    uint64_t rounds_seed = draw(rotor->seed, square, 0), places_seed = draw(rotor->seed, square, 1);
    uint32_t shift = shuffled(rounds_seed, round % pass_count, pass_count), place = turn % pass_count;
    if (square == 0)
        shift += pass_count - shuffled(rounds_seed, 0, pass_count);
    else
        place = shuffled(places_seed, place, pass_count);
    return (rotor->first_pass + shift + place) % pass_count;
}

struct rotor *rotation_find(struct rotation *rotation, const struct rotor *kernel, uint64_t grid_size,
                            uint64_t workgroup_size, uint32_t pass_count)
{
    uint64_t seed = draw(kernel->seed, grid_size, workgroup_size);
    /* The most recently used comes first. */
    struct rotor *set = rotation->shapes[seed % ROTATION_SETS];
    size_t way = 0;
    while (way < ROTATION_WAYS - 1 && set[way].seed != seed)
        way++;
    struct rotor shape = set[way];
    if (shape.seed != seed)
        shape = (struct rotor){.seed = seed, .first_pass = rotor_pass(kernel, 0, pass_count)};
    memmove(&set[1], &set[0], way * sizeof *set);
    set[0] = shape;
    return &set[0];
}
