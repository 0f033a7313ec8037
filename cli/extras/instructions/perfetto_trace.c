/* A cycle-level trace as Chrome's JSON trace events: a process for each chipset, a track for each thread, and a slice
 * for each execution and stall. The format has no cycles, so one is drawn as a microsecond. */
#include "cli/extras/instructions/stall_trace.h"

#include "cli/formats/perfetto.h"
#include "common/string_map.h"

struct drawing {
    struct json_writer json;
    struct string_map chipsets;
    uint64_t processes[TRACE_THREAD_LIMIT]; /* of each thread, from 1 */
    struct text name;
};

static void put_name(struct drawing *drawing, const char *word, uint64_t number, uint64_t process, uint64_t track)
{
    drawing->name.length = 0;
    text_append(&drawing->name, word);
    text_append_decimal(&drawing->name, number);
    trace_event_put_name(&drawing->json, text_string(&drawing->name), process, track);
}

static void put_thread(struct drawing *drawing, const struct trace_span *span)
{
    bool is_new;
    const struct string_map_entry *chipset =
        string_map_insert(&drawing->chipsets, &span->chipset, sizeof span->chipset, &is_new);
    uint64_t process = (uint64_t)(chipset - drawing->chipsets.entries) + 1;
    drawing->processes[span->thread_index] = process;
    if (is_new)
        put_name(drawing, "Chipset ", span->chipset, process, 0);
    put_name(drawing, "Thread ", span->thread, process, span->thread_index + 1);
}

static void put_slice(struct drawing *drawing, const struct trace_span *span, const char *kind)
{
    drawing->name.length = 0;
    text_append_hex(&drawing->name, span->address);
    text_append_char(&drawing->name, ' ');
    text_append(&drawing->name, kind);
    trace_event_begin(&drawing->json, "X", text_string(&drawing->name), drawing->processes[span->thread_index],
                      span->thread_index + 1);
    json_put_string(&drawing->json, "cat", kind);
    json_put_count(&drawing->json, "ts", span->start);
    json_put_count(&drawing->json, "dur", span->cycles);
    json_put_end(&drawing->json);
}

bool stall_trace_export(const char *path, const struct settings *settings, struct output_file *output,
                        struct problems *problems)
{
    struct stall_trace *trace = stall_trace_open(path, settings, problems);
    if (!trace)
        return false;
    struct drawing drawing = {.json = {.out = &output->text, .indented_levels = 2}};
    json_put_object(&drawing.json, NULL);
    json_put_array(&drawing.json, "traceEvents");
    struct trace_span span;
    enum trace_status status;
    while ((status = stall_trace_next(trace, &span)) == TRACE_SPAN && output_file_flush(output)) {
        if (drawing.processes[span.thread_index] == 0)
            put_thread(&drawing, &span);
        if (span.cycles > 0)
            put_slice(&drawing, &span, stall_trace_kinds(trace)->items[span.kind]);
    }
    json_put_end(&drawing.json);
    json_put_object(&drawing.json, "otherData");
    json_put_string(&drawing.json, "time", "one microsecond stands for one cycle");
    json_put_end(&drawing.json);
    json_put_end(&drawing.json);
    string_map_destroy(&drawing.chipsets);
    text_destroy(&drawing.name);
    stall_trace_close(trace);
    return status == TRACE_END;
}
