/* Perfetto's own format: a stream of TracePacket messages, in the wire format of protocol buffers. */
#include "cli/formats/perfetto.h"

#include "common/memory.h"

#include <endian.h>

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2 };

/* The numbers of the fields, message by message. */
enum { TRACE_PACKET = 1 };
enum { PACKET_TIMESTAMP = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_TRACK = 60 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_PARENT = 5, TRACK_COUNTER = 8 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum {
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_TRACK = 11,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_REAL_VALUE = 44,
    EVENT_FLOW = 47,
};
enum { ANNOTATION_COUNT = 3, ANNOTATION_REAL = 5, ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };

enum event_type { SLICE_BEGIN = 1, SLICE_END = 2, COUNTER_VALUE = 4 };

/* A message follows its length, so each level is put together apart. */
struct pftrace_writer {
    struct text *out;
    struct text packet, message, part;
};

static void append_varint(struct text *out, uint64_t number)
{
    enum { BITS = 7, MORE = 1 << BITS };
    for (; number >= MORE; number >>= BITS)
        text_append_char(out, (char)(number | MORE));
    text_append_char(out, (char)number);
}

static void append_key(struct text *out, unsigned field, enum wire_type type)
{
    append_varint(out, field << 3 | type);
}

static void put_number(struct text *out, unsigned field, uint64_t number)
{
    append_key(out, field, WIRE_VARINT);
    append_varint(out, number);
}

static void put_fixed(struct text *out, unsigned field, const void *eight_bytes)
{
    uint64_t bits;
    memcpy(&bits, eight_bytes, sizeof bits);
    bits = htole64(bits);
    append_key(out, field, WIRE_FIXED64);
    text_append_bytes(out, (const char *)&bits, sizeof bits);
}

static void put_bytes(struct text *out, unsigned field, const char *bytes, size_t length)
{
    append_key(out, field, WIRE_BYTES);
    append_varint(out, length);
    text_append_bytes(out, bytes, length);
}

static void put_string(struct text *out, unsigned field, const char *string)
{
    put_bytes(out, field, string, strlen(string));
}

/* Empties `message`. */
static void put_message(struct text *out, unsigned field, struct text *message)
{
    put_bytes(out, field, message->bytes, message->length);
    message->length = 0;
}

static void end_packet(struct pftrace_writer *writer, unsigned field)
{
    put_number(&writer->packet, PACKET_SEQUENCE, 1);
    put_message(&writer->packet, field, &writer->message);
    put_message(writer->out, TRACE_PACKET, &writer->packet);
}

static void end_event(struct pftrace_writer *writer, enum event_type type, uint64_t track, uint64_t time_ns)
{
    put_number(&writer->message, EVENT_TYPE, type);
    put_number(&writer->message, EVENT_TRACK, track);
    put_number(&writer->packet, PACKET_TIMESTAMP, time_ns);
    end_packet(writer, PACKET_EVENT);
}

static uint64_t as_read(long double ns)
{
    return (uint64_t)ns;
}

static void *begin(struct text *out)
{
    struct pftrace_writer *writer = allocate(1, sizeof *writer);
    writer->out = out;
    return writer;
}

static void put_name(void *state, const char *name, uint64_t process, uint64_t track, bool is_counter)
{
    struct pftrace_writer *writer = state;
    put_number(&writer->message, TRACK_UUID, track > 0 ? track : process);
    if (track > 0) {
        put_string(&writer->message, TRACK_NAME, name);
        put_number(&writer->message, TRACK_PARENT, process);
    } else {
        put_number(&writer->part, PROCESS_PID, process);
        put_string(&writer->part, PROCESS_NAME, name);
    }
    if (track == 0 || is_counter)
        put_message(&writer->message, is_counter ? TRACK_COUNTER : TRACK_PROCESS, &writer->part);
    end_packet(writer, PACKET_TRACK);
}

static void put_annotation(struct pftrace_writer *writer, const struct drawn_argument *argument)
{
    put_string(&writer->part, ANNOTATION_NAME, argument->name);
    if (argument->text)
        put_string(&writer->part, ANNOTATION_TEXT, argument->text);
    else if (argument->cell.kind == CELL_COUNT)
        put_number(&writer->part, ANNOTATION_COUNT, argument->cell.count);
    else
        put_fixed(&writer->part, ANNOTATION_REAL, &argument->cell.real);
    put_message(&writer->message, EVENT_ANNOTATION, &writer->part);
}

static void put_slice(void *state, const struct drawn_event *slice)
{
    struct pftrace_writer *writer = state;
    put_string(&writer->message, EVENT_CATEGORY, slice->category);
    put_string(&writer->message, EVENT_NAME, slice->name);
    for (size_t i = 0; i < slice->argument_count; i++)
        put_annotation(writer, &slice->arguments[i]);
    if (slice->flow)
        put_fixed(&writer->message, EVENT_FLOW, &slice->flow);
    end_event(writer, SLICE_BEGIN, slice->track, slice->start_ns);
    end_event(writer, SLICE_END, slice->track, slice->start_ns + as_read(slice->duration_ns));
}

static void put_value(void *state, const struct drawn_event *value)
{
    struct pftrace_writer *writer = state;
    put_fixed(&writer->message, EVENT_REAL_VALUE, &(double){(double)cell_value(&value->arguments->cell)});
    end_event(writer, COUNTER_VALUE, value->track, value->start_ns);
}

static void end(void *state, const struct results_description *description)
{
    (void)description;
    OWNED struct pftrace_writer *writer = state;
    text_destroy(&writer->packet);
    text_destroy(&writer->message);
    text_destroy(&writer->part);
}

const struct trace_encoding pftrace_encoding = {as_read, begin, put_name, put_slice, put_value, end};
