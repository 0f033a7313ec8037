#include "cli/formats/csv/window.h"

#include "cli/formats/csv/split.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

/* Small enough to stay in the cache, and for the hundreds of files that a replay's join holds open. */
enum { FIRST_CAPACITY = 64 << 10 };

void window_set_padding(struct window *window, char padding)
{
    window->padding = padding;
    memset(window->bytes + window->length, padding, SPLIT_PADDING);
}

static bool cannot_read(const struct window *window, const char *cause, struct problems *problems)
{
    problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot read %s: %s", window->path, cause);
    return false;
}

bool window_open(struct window *window, const char *path, struct problems *problems)
{
    *window = (struct window){.path = copy_string(path), .capacity = FIRST_CAPACITY, .padding = '\n'};
    window->bytes = reallocate(NULL, window->capacity + SPLIT_PADDING, 1);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || !(window->file = gzdopen(descriptor, "rb")))
        return cannot_read(window, strerror(errno), problems);
    window->inode = status.st_ino;
    return window_read_more(window, problems);
}

void window_open_bytes(struct window *window, const char *name, const void *bytes, size_t length)
{
    *window = (struct window){.path = copy_string(name), .length = length, .capacity = length, .ended = true};
    window->bytes = allocate(length + SPLIT_PADDING, 1);
    if (length > 0)
        memcpy(window->bytes, bytes, length);
    window_set_padding(window, '\n');
}

void window_close(struct window *window)
{
    if (window->file)
        gzclose(window->file);
    free(window->bytes);
    free(window->path);
}

bool window_read_more(struct window *window, struct problems *problems)
{
    window->length -= window->at;
    memmove(window->bytes, window->bytes + window->at, window->length);
    window->offset += window->at;
    window->at = 0;
    if (window->length > window->capacity / 2) {
        window->capacity *= 2;
        window->bytes = reallocate(window->bytes, window->capacity + SPLIT_PADDING, 1);
    }

    size_t wanted = window->capacity - window->length;
    int got = gzread(window->file, window->bytes + window->length, wanted);
    int cause = errno, status = Z_OK;
    gzerror(window->file, &status);
    window->length += got > 0 ? got : 0;
    window->ended = got < (int)wanted;
    window->cut_short = status == Z_BUF_ERROR;
    window_set_padding(window, window->padding);
    if (got < 0 && !window->cut_short)
        return cannot_read(window, status == Z_ERRNO ? strerror(cause) : "its compressed data is damaged", problems);
    return true;
}

bool window_seek(struct window *window, uint64_t offset, struct problems *problems)
{
    if (offset >= window->offset && offset - window->offset <= window->length) {
        window->at = offset - window->offset;
        return true;
    }
    if (!window->file || gzseek(window->file, offset, SEEK_SET) < 0)
        return cannot_read(window, "it has to be read twice, so it cannot be a pipe; save it to a file", problems);
    window->offset = offset;
    window->at = window->length = 0;
    return window_read_more(window, problems);
}
