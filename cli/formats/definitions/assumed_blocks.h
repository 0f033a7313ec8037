/* The command has no aqlprofile to ask about a chip or block that the built-in tables lack. */
#pragma once

#include "counters/metrics/chip.h"

/* Makes `chip` assume modest figures for those, so that the library, which can ask, gets to judge them. The chip, or
 * any copy of it, is usable for as long as `chip` stays where it is. */
void chip_assume_blocks(struct chip *chip);

/* Makes up the figures that are unknown, for formulas whose values nobody sees. A device brings its own. */
void chip_assume_size(struct chip *chip);
