#include "cli/workers/shared_files.h"

#include "cli/workers/progress.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A client of NFS may write back whole pages, so no two processes write to one block. The command gets the ends,
 * and with the last byte it knows the size. */
enum { BLOCK_BYTES = 64 << 10 };
/* For longer writes Linux clears huge pages, which can cost more than the rows did. */
enum { BATCH_BYTES = 256 << 10 };

#define AT_END UINT64_MAX
#define HELD_AT_END (UINT64_MAX - 1)

/* A reply is a series of these, each followed by its bytes unless they are held. */
struct file_extent {
    uint64_t file, offset, length, rows;
};

static bool write_at(int file, const char *bytes, size_t length, uint64_t offset)
{
    bool ok = lseek(file, (off_t)offset, SEEK_SET) >= 0;
    for (size_t done = 0, batch; ok && done < length; done += batch) {
        batch = length - done < BATCH_BYTES ? length - done : BATCH_BYTES;
        ok = write_all(file, bytes + done, batch) == batch;
    }
    return ok;
}

static void send_extent(struct held_rows *held, struct file_extent extent, size_t from)
{
    WIRE(&held->reply->wire, extent);
    if (extent.offset != HELD_AT_END && extent.length > 0)
        wire_bytes(&held->reply->wire, held->texts[extent.file].bytes + from, extent.length);
}

static bool write_blocks(const char *path, const char *bytes, size_t length, uint64_t offset)
{
    int file = file_may_reach(offset + length) ? open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    bool is_written = write_at(file, bytes, length, offset);
    return close(file) == 0 && is_written;
}

static void place_text(struct held_rows *held, size_t file, const char *path, uint64_t offset)
{
    struct text *text = &held->texts[file];
    size_t head = -offset % BLOCK_BYTES;
    size_t middle = text->length > head ? (text->length - head - 1) / BLOCK_BYTES * BLOCK_BYTES : 0;
    size_t done = middle > 0 && write_blocks(path, text->bytes + head, middle, offset + head) ? head + middle : 0;
    if (done > 0)
        send_extent(held, (struct file_extent){file, offset, .length = head}, 0);
    send_extent(held, (struct file_extent){file, offset + done, .length = text->length - done}, done);
    text->length = held->sent[file] = 0;
}

bool held_rows_begin(struct held_rows *held, struct wire *request, struct reply *reply)
{
    held->reply = reply;
    held->count = wire_number(request, 0);
    if (!held->texts) {
        held->most_bytes = share_bytes_held();
        held->texts = allocate(held->count, sizeof *held->texts);
        held->sent = allocate(held->count, sizeof *held->sent);
    }
    for (size_t i = 0; i < held->count; i++) {
        const char *path = wire_text(request, NULL);
        place_text(held, i, path, wire_number(request, 0) + held->sent[i]);
    }
    return wire_has_more(request);
}

static void announce(struct held_rows *held, uint64_t offset)
{
    for (size_t i = 0; i < held->count; i++, held->rows = 0)
        send_extent(held, (struct file_extent){i, offset, held->texts[i].length, held->rows}, 0);
}

void held_rows_count(struct held_rows *held)
{
    size_t bytes = 0;
    for (size_t i = 0; i < held->count; i++)
        bytes += held->texts[i].length;
    held->rows++;
    if (bytes < held->most_bytes)
        return;
    announce(held, AT_END);
    for (size_t i = 0; i < held->count; i++) {
        held->sent[i] += held->texts[i].length;
        held->texts[i].length = 0;
    }
    reply_may_end_piece(held->reply);
}

void held_rows_end(struct held_rows *held)
{
    announce(held, HELD_AT_END);
}

void held_rows_destroy(struct held_rows *held)
{
    for (size_t i = 0; i < held->count; i++)
        text_destroy(&held->texts[i]);
    free(held->texts);
    free(held->sent);
}

struct file_sharing {
    struct shared_files *files;
    const struct shared_work *work;
    uint64_t *ends;
    size_t asked, taken; /* shares, and replies */
    bool has_asked_all;
};

static void set_up(void *context, struct wire *setup)
{
    const struct shared_work *work = ((struct file_sharing *)context)->work;
    work->set_up(work->context, setup);
}

/* The files now end where the last share of that worker starts. Requests go on until each share has been told so. */
static bool ask(void *context, struct wire *request)
{
    struct file_sharing *state = context;
    for (size_t i = 0, count = wire_number(request, state->files->count); i < count; i++) {
        wire_text(request, state->files->items[i]->replacement.temporary_path);
        wire_number(request, state->ends[i]);
    }
    size_t length = request->out->length;
    state->has_asked_all = state->has_asked_all || !state->work->ask(state->work->context, request);
    if (state->has_asked_all)
        request->out->length = length;
    state->asked += !state->has_asked_all;
    return state->taken < state->asked;
}

static bool take_extent(struct file_sharing *state, struct wire *wire)
{
    struct file_extent extent = {0};
    WIRE(wire, extent);
    struct output_file *file = state->files->items[extent.file];
    bool is_new = extent.offset >= HELD_AT_END;
    uint64_t offset = is_new ? state->ends[extent.file] : extent.offset;
    state->ends[extent.file] += is_new ? extent.length : 0;
    state->files->rows += extent.rows;
    progress_add(extent.rows);
    if (extent.offset != HELD_AT_END &&
        !write_at(file->descriptor, wire_skip(wire, extent.length), extent.length, offset))
        file->error = errno;
    return !file->error;
}

bool shared_files_write(struct shared_files *files, const struct shared_work *work, struct problems *problems)
{
    OWNED uint64_t *ends = allocate(files->count, sizeof *ends);
    for (size_t i = 0; i < files->count; i++) {
        output_file_write(files->items[i], "", 0);
        ends[i] = lseek(files->items[i]->descriptor, 0, SEEK_CUR);
    }
    struct file_sharing state = {files, work, .ends = ends};
    struct sharing *sharing = sharing_begin(&(struct shared_work){work->task, &state, set_up, .ask = ask}, problems);
    if (!sharing)
        return false;
    bool ok = true;
    for (struct wire *wire; ok && (wire = sharing_next(sharing));) {
        state.taken += sharing_has_new_share(sharing);
        while (ok && wire_has_more(wire))
            ok = take_extent(&state, wire);
    }
    files->is_whole = sharing_end(sharing) && ok;
    return true;
}
