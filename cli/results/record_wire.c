#include "cli/results/record_wire.h"

#include "common/memory.h"

/* A cell is a count of 32 bits, or one of these. All but the last are followed by the whole value. */
#define CODE_COUNT (UINT32_MAX - 2)
#define CODE_REAL (UINT32_MAX - 1)
#define CODE_EMPTY UINT32_MAX

/* The bits of `texts` are those of the fields that are not empty, from NUMBER_FIELD_COUNT on. */
struct record_head {
    uint64_t calls;
    double duration_ns;
    uint32_t kernel_index;
    uint16_t kind, texts;
    bool is_later_pass, has_duration, has_was_counted;
};

void wired_names_destroy(struct wired_names *names)
{
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        free(names->items[kind]);
    *names = (struct wired_names){.buffer = names->buffer};
}

static struct wired_name *name_at(struct wired_names *names, enum record_kind kind, size_t index)
{
    while (names->counts[kind] <= index)
        *APPEND(names->items[kind], names->counts[kind]) = (struct wired_name){0};
    return &names->items[kind][index];
}

static void take_name(struct wired_names *names, enum record_kind kind, size_t index, struct wire *wire)
{
    struct wired_name *name = name_at(names, kind, index);
    const char *text = wire_text(wire, NULL);
    struct string_map *all = &names->buffer->names[kind];
    bool is_new;
    const struct string_map_entry *entry = string_map_insert(all, text, strlen(text), &is_new);
    names->buffer->name_bytes += is_new ? entry->length + sizeof *entry : 0;
    *name = (struct wired_name){entry->key, entry - all->entries};
}

void wired_names_send_all(const struct record_buffer *buffer, struct wire *wire)
{
    for (const struct string_map *all = buffer->names; all < buffer->names + RECORD_KIND_COUNT; all++)
        for (size_t i = 0, count = wire_number(wire, all->count); i < count; i++)
            wire_text(wire, all->entries[i].key);
}

void wired_names_take_all(struct wired_names *names, struct wire *wire)
{
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        for (size_t i = 0, count = wire_number(wire, 0); i < count; i++)
            take_name(names, kind, i, wire);
}

static void send_cells(const struct cell *cells, size_t count, struct text *out)
{
    char *at = text_reserve(out, count * (sizeof(uint32_t) + sizeof(uint64_t)));
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        uint32_t code = cell->kind == CELL_EMPTY   ? CODE_EMPTY
                        : cell->kind == CELL_REAL  ? CODE_REAL
                        : cell->count < CODE_COUNT ? (uint32_t)cell->count
                                                   : CODE_COUNT;
        at = mempcpy(at, &code, sizeof code);
        if (code == CODE_COUNT || code == CODE_REAL)
            at = mempcpy(at, &cell->count, sizeof cell->count);
    }
    out->length = at - out->bytes;
}

static void take_cells(struct cell *cells, size_t count, struct wire *wire)
{
    const char *at = wire->at;
    for (struct cell *cell = cells; cell < cells + count; cell++) {
        uint32_t code;
        memcpy(&code, at, sizeof code);
        at += sizeof code;
        if (code < CODE_COUNT) {
            *cell = count_cell(code);
        } else if (code == CODE_EMPTY) {
            *cell = (struct cell){CELL_EMPTY};
        } else {
            cell->kind = code == CODE_REAL ? CELL_REAL : CELL_COUNT;
            memcpy(&cell->count, at, sizeof cell->count);
            at += sizeof cell->count;
        }
    }
    wire->at = at;
}

static const enum field timed_fields[] = {FIELD_DISPATCH_ID, FIELD_GPU_ID,   FIELD_PID,    FIELD_RANK,
                                          FIELD_DISPATCH_NS, FIELD_START_NS, FIELD_END_NS, FIELD_COMPLETE_NS};

struct timed_dispatch {
    uint64_t numbers[COUNT_OF(timed_fields)];
    double duration_ns;
    struct cell count;
    uint32_t kernel_index, process_index, counter;
    uint8_t filled; /* a bit for each of the numbers */
    bool has_duration, has_host;
};

void times_send(const struct record *dispatch, const bool *is_gpu_counter, size_t counter_count, struct wire *wire)
{
    struct timed_dispatch timed = {.duration_ns = dispatch->duration_ns,
                                   .kernel_index = dispatch->kernel_index,
                                   .process_index = dispatch->process_index,
                                   .has_duration = dispatch->has_duration,
                                   .has_host = *dispatch->host != '\0'};
    for (size_t i = 0; i < COUNT_OF(timed_fields); i++) {
        timed.numbers[i] = dispatch->numbers[timed_fields[i]].count;
        timed.filled |= (dispatch->numbers[timed_fields[i]].kind != CELL_EMPTY) << i;
    }
    for (size_t i = 0; i < counter_count && timed.count.kind == CELL_EMPTY; i++)
        if (is_gpu_counter[i])
            timed.count = dispatch->counters[timed.counter = i];
    WIRE(wire, timed);
    if (timed.has_host)
        wire_text(wire, dispatch->host);
}

struct cell *times_take(struct record *dispatch, struct cell *counters, const struct wired_names *names,
                        struct wire *wire)
{
    struct timed_dispatch timed;
    memcpy(&timed, wire_skip(wire, sizeof timed), sizeof timed);
    for (size_t i = 0; i < COUNT_OF(timed_fields); i++)
        dispatch->numbers[timed_fields[i]] =
            (struct cell){timed.filled >> i & 1 ? CELL_COUNT : CELL_EMPTY, .count = timed.numbers[i]};
    const struct wired_name *name = &names->items[RECORD_KERNEL][timed.kernel_index];
    dispatch->kernel = name->kernel;
    dispatch->kernel_index = name->kernel_index;
    dispatch->process_index = timed.process_index;
    dispatch->has_duration = timed.has_duration;
    dispatch->duration_ns = timed.duration_ns;
    dispatch->host = timed.has_host ? wire_text(wire, NULL) : "";
    counters[timed.counter] = timed.count;
    return &counters[timed.counter];
}

static unsigned text_bit(enum field field)
{
    return 1U << (field - NUMBER_FIELD_COUNT);
}

void record_send(const struct record *record, size_t column_count, struct wired_names *names, struct wire *wire)
{
    struct wired_name *name = name_at(names, record->kind, record->kernel_index);
    struct record_head head = {record->calls,         record->duration_ns,  record->kernel_index,       record->kind, 0,
                               record->is_later_pass, record->has_duration, record->was_counted != NULL};
    for (enum field field = NUMBER_FIELD_COUNT; field < RECORD_FIELD_COUNT; field++)
        head.texts |= (field == FIELD_KERNEL ? !name->kernel : *record_text(record, field)) ? text_bit(field) : 0;
    name->kernel = record->kernel;
    WIRE(wire, head);
    for (enum field field = NUMBER_FIELD_COUNT; field < RECORD_FIELD_COUNT; field++)
        if (head.texts & text_bit(field))
            wire_text(wire, record_text(record, field));
    send_cells(record->numbers, NUMBER_FIELD_COUNT, wire->out);
    send_cells(record->columns, column_count, wire->out);
    wire_bytes(wire, (bool *)record->was_counted, head.has_was_counted ? column_count : 0);
}

void record_take(struct record *record, struct cell *columns, size_t column_count, struct wired_names *names,
                 struct wire *wire)
{
    struct record_head head;
    memcpy(&head, wire_skip(wire, sizeof head), sizeof head);
    for (enum field field = NUMBER_FIELD_COUNT; field < RECORD_FIELD_COUNT; field++) {
        if (field != FIELD_KERNEL)
            record_set_text(record, field, head.texts & text_bit(field) ? wire_text(wire, NULL) : "");
        else if (head.texts & text_bit(field))
            take_name(names, head.kind, head.kernel_index, wire);
    }
    const struct wired_name *name = &names->items[head.kind][head.kernel_index];
    record->kind = head.kind;
    record->kernel = name->kernel;
    record->kernel_index = name->kernel_index;
    record->calls = head.calls;
    record->duration_ns = head.duration_ns;
    record->is_later_pass = head.is_later_pass;
    record->has_duration = head.has_duration;
    take_cells(record->numbers, NUMBER_FIELD_COUNT, wire);
    take_cells(columns, column_count, wire);
    record->was_counted = head.has_was_counted ? (const bool *)wire_skip(wire, column_count) : NULL;
}
