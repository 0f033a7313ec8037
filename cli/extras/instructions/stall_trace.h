/* Reads a cycle-level trace of executed instructions and stalls, whose records look like
 *
 *     Event(v): 3 0 934 COP_STALL Chipset: 0 Thread: 0 PC: 0xc2 COPs: 0x10
 *
 * with or without line breaks, and with any text around them. Memory does not grow with the records. */
#pragma once

#include "cli/files/output_file.h"
#include "common/settings.h"
#include "common/string_list.h"

#include <stdint.h>

enum { TRACE_KIND_LIMIT = 16, TRACE_THREAD_LIMIT = 4096 };

/* Events of other names get the numbers after these. */
enum trace_kind { TRACE_EXECUTE, TRACE_INSTRUCTION_STALL, TRACE_BUS_STALL, TRACE_COPROCESSOR_STALL, TRACE_DONE };

/* A record, and the cycles until its thread's next one. A thread's last record has none. */
struct trace_span {
    uint64_t chipset, thread;
    size_t thread_index; /* counts the distinct threads of all chipsets from 0 */
    size_t kind;
    uint64_t address;
    uint64_t start, cycles;
};

enum trace_status { TRACE_SPAN, TRACE_END, TRACE_FAILED };

struct stall_trace;

/* Whether the regular file has such a record near its start. */
bool is_stall_trace(const char *path);

/* As Chrome's JSON trace events. */
bool stall_trace_export(const char *path, const struct settings *settings, struct output_file *output,
                        struct problems *problems);

/* NULL on failure, or if `settings` select anything. `problems` must outlive the trace. */
struct stall_trace *stall_trace_open(const char *path, const struct settings *settings, struct problems *problems);
void stall_trace_close(struct stall_trace *trace);

/* Each thread's spans come in order. A trace without a whole record fails. */
enum trace_status stall_trace_next(struct stall_trace *trace, struct trace_span *span);

/* The names of the kinds so far: "execute", "bus_stall", and so on. */
const struct string_list *stall_trace_kinds(const struct stall_trace *trace);
