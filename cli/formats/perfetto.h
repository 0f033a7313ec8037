/* Traces for ui.perfetto.dev. perfetto.c lays records out on tracks, and an encoding writes what it has drawn.
 * Processes and tracks are numbered from 1, and a track of 0 stands for the whole process. */
#pragma once

#include "record/result.h"
#include "writers/json.h"

/* A number, or with `text` a string. */
struct drawn_argument {
    const char *name, *text;
    struct cell cell;
};

/* A slice, or the value that a counter's track has from `start_ns` on, which is its one argument. */
struct drawn_event {
    const char *category, *name;
    uint64_t process, track;
    uint64_t start_ns;
    double duration_ns;
    uint64_t flow; /* shared by a call and all that it caused; or 0 */
    bool starts_flow;
    const struct drawn_argument *arguments;
    size_t argument_count;
};

struct trace_encoding {
    /* The whole nanoseconds that a viewer will make of a start or a duration. */
    uint64_t (*as_read)(long double ns);
    void *(*begin)(struct text *out);
    void (*name)(void *state, const char *name, uint64_t process, uint64_t track, bool is_counter);
    void (*slice)(void *state, const struct drawn_event *slice);
    void (*value)(void *state, const struct drawn_event *value);
    /* Frees the state. */
    void (*end)(void *state, const struct results_description *description);
};

/* Chrome's JSON trace events, and Perfetto's own protocol buffers. */
extern const struct trace_encoding trace_events_encoding, pftrace_encoding;

/* Opens a JSON event, for the caller to add to and end. `phase` is "X" for a slice and "C" for a counter. */
void trace_event_begin(struct json_writer *json, const char *phase, const char *name, uint64_t process, uint64_t track);

/* A whole one, which names that track or process. */
void trace_event_put_name(struct json_writer *json, const char *name, uint64_t process, uint64_t track);
