/* Chrome's JSON trace events. */
#include "cli/formats/perfetto.h"

#include "common/memory.h"

#include <inttypes.h>
#include <math.h>

#define NS_PER_US 1000.0

void trace_event_begin(struct json_writer *json, const char *phase, const char *name, uint64_t process, uint64_t track)
{
    json_put_object(json, NULL);
    json_put_string(json, "ph", phase);
    json_put_string(json, "name", name);
    json_put_count(json, "pid", process);
    if (track > 0)
        json_put_count(json, "tid", track);
}

void trace_event_put_name(struct json_writer *json, const char *name, uint64_t process, uint64_t track)
{
    trace_event_begin(json, "M", track > 0 ? "thread_name" : "process_name", process, track);
    json_put_object(json, "args");
    json_put_string(json, "name", name);
    json_put_end(json);
    json_put_end(json);
}

/* Microseconds in a double lose nanoseconds once a machine has been up for some months. */
static uint64_t as_read(long double ns)
{
    double us = (double)ns / NS_PER_US;
    return us == trunc(us) ? (uint64_t)us * (uint64_t)NS_PER_US : (uint64_t)llround(us * NS_PER_US);
}

static void *begin(struct text *out)
{
    struct json_writer *json = allocate(1, sizeof *json);
    *json = (struct json_writer){.out = out, .indented_levels = 2};
    json_put_object(json, NULL);
    json_put_array(json, "traceEvents");
    return json;
}

/* A viewer makes a counter's track by itself, and names it after the event and the argument. */
static void put_name(void *json, const char *name, uint64_t process, uint64_t track, bool is_counter)
{
    if (!is_counter)
        trace_event_put_name(json, name, process, track);
}

static void end_with_arguments(struct json_writer *json, const struct drawn_event *event)
{
    json_put_object(json, "args");
    for (size_t i = 0; i < event->argument_count; i++) {
        const struct drawn_argument *argument = &event->arguments[i];
        if (argument->text)
            json_put_string(json, argument->name, argument->text);
        else if (argument->cell.kind == CELL_COUNT)
            json_put_count(json, argument->name, argument->cell.count);
        else
            json_put_real(json, argument->name, argument->cell.real);
    }
    json_put_end(json);
    json_put_end(json);
}

static void put_slice(void *json, const struct drawn_event *slice)
{
    trace_event_begin(json, "X", slice->name, slice->process, slice->track);
    json_put_string(json, "cat", slice->category);
    json_put_real(json, "ts", slice->start_ns / NS_PER_US);
    json_put_real(json, "dur", slice->duration_ns / NS_PER_US);
    /* Unlike flow events of their own, these let one call lead to many slices, as a graph's launch does. */
    if (slice->flow) {
        OWNED char *id = format_string("0x%" PRIx64, slice->flow);
        json_put_string(json, "bind_id", id);
        json_put_bool(json, slice->starts_flow ? "flow_out" : "flow_in", true);
    }
    end_with_arguments(json, slice);
}

static void put_value(void *json, const struct drawn_event *value)
{
    trace_event_begin(json, "C", value->name, value->process, 0);
    json_put_real(json, "ts", value->start_ns / NS_PER_US);
    end_with_arguments(json, value);
}

static void end(void *state, const struct results_description *description)
{
    OWNED struct json_writer *json = state;
    json_put_end(json);
    json_put_string(json, "displayTimeUnit", "ns");
    json_put_object(json, "otherData");
    json_put_string(json, "command", description->command);
    json_put_array(json, "gpus");
    for (size_t i = 0; i < description->device_count; i++)
        json_put_string(json, NULL, description->devices[i].product);
    json_put_end(json);
    SCOPED(string_list) missing = {0};
    gaps_describe(&description->missing, &missing);
    json_put_strings(json, "missing", &missing);
    json_put_end(json);
    json_put_end(json);
}

const struct trace_encoding trace_events_encoding = {as_read, begin, put_name, put_slice, put_value, end};
