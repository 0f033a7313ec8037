/* Files that define counters and metrics: rocprof's XML, rocprofiler-sdk's two YAML layouts, and pmctap's own form. */
#pragma once

#include "common/problems.h"
#include "counters/metrics/definitions.h"

void definition_file_read(struct definitions *definitions, const char *path, struct problems *problems);

/* The same for a text from text_file.h. The form follows from the ending of `path`, or else from the text. */
void definition_file_parse(struct definitions *definitions, const char *text, const char *path,
                           struct problems *problems);
