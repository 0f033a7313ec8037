/* The forms in which a profile of instructions is written. docs/instruction-addresses.md describes them. */
#pragma once

#include "cli/extras/instructions/pc_profile.h"
#include "cli/render/printer.h"

void pc_write_text(const struct pc_profile *profile, const struct printer *printer, bool shows_all);
void pc_write_csv(const struct pc_profile *profile, struct text *out);
void pc_write_json(const struct pc_profile *profile, struct text *out);
