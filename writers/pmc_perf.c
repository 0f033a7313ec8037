#include "writers/pmc_perf.h"

#include "writers/csv.h"

unsigned pmc_perf_own_columns(const struct submission *dispatch)
{
    return (dispatch->region ? OWN_REGION : 0) | (dispatch->call_site ? OWN_CALL_SITE : 0) |
           (dispatch->flags ? OWN_FLAGS : 0);
}

void pmc_perf_append_header(struct text *out, const struct string_list *counters, unsigned own_columns)
{
    text_append(out, "Dispatch_ID,Kernel_Name,GPU_ID,queue-id,queue-index,pid,tid,Grid_Size,Workgroup_Size,"
                     "LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,wave_size,sig,obj");
    for (size_t i = 0; i < counters->count; i++) {
        text_append_char(out, ',');
        csv_append_text(out, counters->items[i]);
    }
    text_append(out, ",DispatchNs,Start_Timestamp,End_Timestamp,CompleteNs");
    text_append(out, own_columns & OWN_REGION ? ",Region" : "");
    text_append(out, own_columns & OWN_CALL_SITE ? ",Call_Site" : "");
    text_append(out, own_columns & OWN_FLAGS ? ",Flags\n" : "\n");
}

static void append_numbers(struct text *out, const uint64_t *numbers, size_t count, bool are_known)
{
    char *end = text_reserve(out, count * (DECIMAL_DIGITS_MAX + 1));
    for (size_t i = 0; i < count; i++) {
        *end++ = ',';
        if (are_known)
            end = format_decimal(end, numbers[i]);
    }
    out->length = (size_t)(end - out->bytes);
}

#define APPEND_NUMBERS(out, are_known, ...)                                                                            \
    append_numbers((out), (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), \
                   (are_known))

static void append_text(struct text *out, const char *string)
{
    text_append_char(out, ',');
    if (string)
        csv_append_text(out, string);
}

static void append_flags(struct text *out, unsigned flags)
{
    /* In the order of their bits. */
    static const char *const names[] = {"overlapped", "shared-gpu",     "other-tool",   "power-level",
                                        "overflow",   "disabled-units", "waves-differ", "clock-skew"};
    text_append_char(out, ',');
    for (const char *const *name = names; flags != 0; name++, flags >>= 1) {
        text_append(out, flags & 1 ? *name : "");
        text_append(out, (flags & 1) && flags > 1 ? "|" : "");
    }
}

static void append_own_columns(struct text *out, const struct submission *dispatch, unsigned own_columns)
{
    if (own_columns & OWN_REGION)
        append_text(out, dispatch->region ? dispatch->region->path : NULL);
    if (own_columns & OWN_CALL_SITE)
        append_text(out, dispatch->call_site);
    if (own_columns & OWN_FLAGS)
        append_flags(out, dispatch->flags);
}

void pmc_perf_append_row(struct text *out, const struct pmc_perf_row *row)
{
    const struct measurement *record = row->record;
    const struct submission *dispatch = &record->dispatch;
    const struct kernel_registers *registers = &dispatch->registers;
    text_append_decimal(out, dispatch->id);
    append_text(out, dispatch->kernel->name);
    APPEND_NUMBERS(out, true, dispatch->gpu_id, dispatch->queue_id, dispatch->queue_index, row->pid, dispatch->tid,
                   dispatch->grid_size, dispatch->workgroup_size, dispatch->lds_bytes, dispatch->scratch_bytes);
    APPEND_NUMBERS(out, registers->wave_size != 0, registers->arch_vgprs, registers->accum_vgprs, registers->sgprs,
                   registers->wave_size);
    text_append_char(out, ',');
    text_append_hex(out, dispatch->signal);
    text_append_char(out, ',');
    text_append_hex(out, dispatch->object);
    for (size_t i = 0; i < row->counter_count; i++) {
        text_append_char(out, ',');
        csv_append_cell(out, &row->cells[row->order[i]]);
    }
    APPEND_NUMBERS(out, true, dispatch->dispatch_ns);
    APPEND_NUMBERS(out, record->end_ns != 0, record->start_ns, record->end_ns);
    APPEND_NUMBERS(out, true, record->complete_ns);
    append_own_columns(out, dispatch, row->own_columns);
    text_append_char(out, '\n');
}
