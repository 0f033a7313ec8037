#include "cli/launch/replayed_input.h"

#include "cli/files/scratch.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 * 1024 };

struct replayed_input {
    bool is_file;
    off_t start; /* of a file */

    int recording;
    int recording_error; /* once set, this run still gets its input, but no other can */
    off_t recorded;
    bool source_ended;

    /* This run's pipe. Holding its reading end too means that writing never fails, whatever the program closes. */
    int reading_end;
    int writing_end;
    off_t taken; /* how much of the recording has been through `chunk` */
    size_t chunk_length;
    size_t chunk_sent;
    char chunk[CHUNK_SIZE];
};

static void close_once(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

struct replayed_input *replayed_input_create(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return NULL;
    struct replayed_input *input = allocate(1, sizeof *input);
    input->recording = input->reading_end = input->writing_end = -1;
    input->is_file = S_ISREG(status.st_mode);
    input->start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    return input;
}

void replayed_input_destroy(struct replayed_input *input)
{
    if (input)
        close_once(&input->recording);
    free(input);
}

static bool open_pipe(struct replayed_input *input)
{
    int ends[2];
    errno = input->recording_error;
    if (errno != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    input->reading_end = ends[0];
    input->writing_end = ends[1];
    fcntl(input->writing_end, F_SETFL, O_NONBLOCK);
    input->taken = 0;
    input->chunk_length = input->chunk_sent = 0;
    return true;
}

bool replayed_input_begin_run(struct replayed_input *input, struct problems *problems)
{
    bool is_ready = !input || (input->is_file ? lseek(STDIN_FILENO, input->start, SEEK_SET) >= 0 : open_pipe(input));
    if (!is_ready)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "cannot give the program its standard input again: %s; redirect it from a file, or set TMPDIR to "
                     "a folder with room for it",
                     strerror(errno));
    return is_ready;
}

void replayed_input_attach(const struct replayed_input *input)
{
    if (input && !input->is_file)
        dup2(input->reading_end, STDIN_FILENO);
}

static bool needs_source(const struct replayed_input *input)
{
    return input->chunk_sent == input->chunk_length && input->taken == input->recorded && !input->source_ended;
}

struct pollfd replayed_input_wait(const struct replayed_input *input)
{
    if (!input || input->writing_end < 0)
        return (struct pollfd){.fd = -1};
    if (needs_source(input))
        return (struct pollfd){.fd = STDIN_FILENO, .events = POLLIN};
    return (struct pollfd){.fd = input->writing_end, .events = POLLOUT};
}

static void record_chunk(struct replayed_input *input)
{
    if (input->recording < 0 && !input->recording_error) {
        input->recording = scratch_file_open();
        input->recording_error = input->recording < 0 ? errno : 0;
    }
    if (input->recording_error)
        return;
    ssize_t written = pwrite(input->recording, input->chunk, input->chunk_length, input->recorded);
    if (written == (ssize_t)input->chunk_length)
        input->taken = input->recorded += written;
    else
        input->recording_error = written < 0 ? errno : ENOSPC;
}

static void read_source(struct replayed_input *input)
{
    ssize_t length = read(STDIN_FILENO, input->chunk, sizeof input->chunk);
    if (length > 0) {
        input->chunk_length = (size_t)length;
        input->chunk_sent = 0;
        record_chunk(input);
    } else if (length == 0 || (errno != EAGAIN && errno != EINTR)) {
        input->source_ended = true;
    }
}

/* At the recording's end, so is the program's input. */
static void read_recording(struct replayed_input *input)
{
    off_t left = input->recorded - input->taken;
    size_t wanted = left < CHUNK_SIZE ? (size_t)left : CHUNK_SIZE;
    ssize_t length = wanted ? pread(input->recording, input->chunk, wanted, input->taken) : 0;
    if (length <= 0) {
        close_once(&input->writing_end);
        return;
    }
    input->taken += length;
    input->chunk_length = (size_t)length;
    input->chunk_sent = 0;
}

void replayed_input_advance(struct replayed_input *input)
{
    if (needs_source(input)) {
        read_source(input);
    } else if (input->chunk_sent == input->chunk_length) {
        read_recording(input);
    } else {
        ssize_t sent =
            write(input->writing_end, input->chunk + input->chunk_sent, input->chunk_length - input->chunk_sent);
        input->chunk_sent += sent > 0 ? (size_t)sent : 0;
    }
}

void replayed_input_end_run(struct replayed_input *input)
{
    if (!input)
        return;
    close_once(&input->reading_end);
    close_once(&input->writing_end);
}
