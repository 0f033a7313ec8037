/* Chrome's JSON trace events, which ui.perfetto.dev opens. Processes and tracks are numbered from 1, and a track of 0
 * stands for the whole process. */
#pragma once

#include "writers/json.h"

/* Opens an event, for the caller to add to and end. `phase` is "X" for a slice and "C" for a counter. */
void trace_event_begin(struct json_writer *json, const char *phase, const char *name, uint64_t process, uint64_t track);

/* A whole event, which names that track or process. */
void trace_event_put_name(struct json_writer *json, const char *name, uint64_t process, uint64_t track);
