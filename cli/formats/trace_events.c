#include "cli/formats/trace_events.h"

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
