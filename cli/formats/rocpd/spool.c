#include "cli/formats/rocpd/spool.h"

#include "cli/files/scratch.h"
#include "common/files.h"

#include <errno.h>
#include <unistd.h>

struct json_writer spooled_array_add(struct spooled_array *array)
{
    enum { SPILL_BYTES = 256 << 10 };
    if (array->text.length >= SPILL_BYTES) {
        if (!array->has_file)
            array->has_file = (array->file = scratch_file_open()) >= 0;
        if (!array->has_file || write_all(array->file, array->text.bytes, array->text.length) < array->text.length)
            array->error = errno;
        array->text.length = 0;
    }
    if (array->count++ > 0)
        text_append_char(&array->text, ',');
    struct json_writer json = {.out = &array->text};
    json_put_object(&json, NULL);
    return json;
}

bool spooled_array_drain(struct spooled_array *array, struct record_sink *sink)
{
    int error = array->has_file && !sink_append_file(sink, array->file) ? errno : array->error;
    text_append_bytes(sink->out, array->text.bytes, array->text.length);
    spooled_array_destroy(array);
    errno = error;
    return error == 0;
}

void spooled_array_destroy(struct spooled_array *array)
{
    text_destroy(&array->text);
    if (array->has_file)
        close(array->file);
    *array = (struct spooled_array){0};
}

bool sink_append_file(struct record_sink *sink, int descriptor)
{
    enum { PIECE_BYTES = 256 << 10 };
    for (off_t at = 0;;) {
        ssize_t got = pread(descriptor, text_reserve(sink->out, PIECE_BYTES), PIECE_BYTES, at);
        if (got <= 0)
            return got == 0;
        sink->out->length += got;
        at += got;
        if (sink->flush)
            sink->flush(sink);
    }
}

void sink_refuse_for_room(const struct record_sink *sink, const char *cause)
{
    problems_add(sink->problems, PROBLEM_MISTAKE, NULL,
                 "cannot put the export together in %s: %s; set TMPDIR to a folder with room for it", scratch_place(),
                 cause);
}
