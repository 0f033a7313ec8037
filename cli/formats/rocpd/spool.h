#pragma once

#include "cli/formats/formats.h"

/* Hands a whole temporary file to the sink, piece by piece. False, with errno, if it cannot be read. */
bool sink_append_file(struct record_sink *sink, int descriptor);

/* Adds the mistake. */
void sink_refuse_for_room(const struct record_sink *sink, const char *cause);
