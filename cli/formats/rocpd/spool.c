#include "cli/formats/rocpd/spool.h"

#include "cli/files/scratch.h"

#include <unistd.h>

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
