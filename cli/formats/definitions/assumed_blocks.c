#include "cli/formats/definitions/assumed_blocks.h"

#include "common/memory.h"
#include "counters/metrics/formula.h"

enum { ASSUMED_SLOTS = 2 };

static bool ask(void *context, const char *name, struct chip_block *block)
{
    struct chip chip = *(const struct chip *)context;
    chip.ask_block = NULL;
    if (chip_find_block(&chip, name, block))
        return true;
    bool is_known_chip = chip_is_known(chip.arch);
    for (unsigned i = 0; chip_known_arch(i); i++) {
        chip_describe(chip_known_arch(i), &chip);
        if (chip_find_block(&chip, name, block)) {
            block->instances = block->instances > 1 ? INSTANCE_LIMIT : 1;
            return !is_known_chip;
        }
    }
    *block = (struct chip_block){.slots = ASSUMED_SLOTS, .instances = INSTANCE_LIMIT};
    return chip_is_block_name(name);
}

void chip_assume_blocks(struct chip *chip)
{
    chip->ask_block = ask;
    chip->ask_context = chip;
}

void chip_assume_size(struct chip *chip)
{
    uint32_t *figures[] = {&chip->compute_units, &chip->simd_per_cu, &chip->shader_engines, &chip->wave_size,
                           &chip->max_waves_per_cu};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        *figures[i] = *figures[i] ? *figures[i] : 2;
}
