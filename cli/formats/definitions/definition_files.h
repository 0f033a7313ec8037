/* Files that define counters and metrics: rocprof's XML, rocprofiler-sdk's two YAML layouts, and pmctap's own form. */
#pragma once

#include "common/problems.h"
#include "counters/metrics/definitions.h"

void definition_file_read(struct definitions *definitions, const char *path, struct problems *problems);

/* The same for a text from text_file.h. The form follows from the ending of `path`, or else from the text. */
void definition_file_parse(struct definitions *definitions, const char *text, const char *path,
                           struct problems *problems);

/* The rest is for the readers of ROCm's files. */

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
