/* What the readers of ROCm's definition files share. */
#pragma once

#include "common/problems.h"
#include "counters/metrics/definitions.h"

/* One counter or metric as such a file gives it. Whatever the file leaves out is NULL. */
struct foreign_definition {
    const char *name, *block, *event, *formula, *description;
};

/* Copies it in, with the chips, file, line and dialect of `place`. Returns false, with a problem, if it is unusable. */
bool foreign_definition_add(struct definitions *definitions, const struct foreign_definition *foreign,
                            const struct definition *place, struct problems *problems);

void xml_definitions_parse(struct definitions *definitions, const char *text, const char *path,
                           struct problems *problems);
/* Returns whether it has the layout of ROCm 7 and later. */
bool yaml_definitions_parse(struct definitions *definitions, const char *text, const char *path,
                            struct problems *problems);
