#include "cli/results/runs/file_marks.h"

#include "cli/workers/sharing.h"
#include "common/memory.h"

#include <fcntl.h>
#include <unistd.h>

enum { MARKS_OF_A_SHARE = 64, FEWEST_MARKS = 16, LINE_PIECE_BYTES = 4096, MOST_READINGS = 3 };
#define GZIP_MARK "\x1f\x8b"

uint64_t file_find_line(const char *path, uint64_t offset)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return UINT64_MAX;
    char bytes[LINE_PIECE_BYTES] = "";
    ssize_t length = pread(file, bytes, strlen(GZIP_MARK), 0);
    length = strcmp(bytes, GZIP_MARK) == 0 ? 0 : length;
    uint64_t line = UINT64_MAX;
    for (uint64_t at = offset - 1; length > 0 && line == UINT64_MAX; at += length) {
        length = pread(file, bytes, sizeof bytes, (off_t)at);
        const char *end = length > 0 ? memchr(bytes, '\n', length) : NULL;
        line = end ? at + (end - bytes) + 1 : line;
    }
    bool has_line = line < UINT64_MAX && pread(file, bytes, 1, (off_t)line) == 1;
    close(file);
    return has_line ? line : UINT64_MAX;
}

void file_mark_row(struct process_file *file, const struct process_table *row, uint64_t greatest_id_before)
{
    static uint64_t distance;
    distance = file->mark_count == 0 ? share_bytes() / MARKS_OF_A_SHARE : distance;
    struct table_place place = table_place(row->table);
    if (file->mark_count == 0 || place.offset - file->marks[file->mark_count - 1].place.offset > distance)
        *APPEND(file->marks, file->mark_count) = (struct file_mark){place, file->rows, greatest_id_before, UINT64_MAX};
    struct file_mark *mark = &file->marks[file->mark_count - 1];
    mark->least_id = row->dispatch_id < mark->least_id ? row->dispatch_id : mark->least_id;
}

bool process_can_be_cut(const struct process *process)
{
    bool has_marks = false, lacks_marks = false;
    for (const struct process_file *file = process->files; file < process->files + process->file_count; file++) {
        has_marks |= file->mark_count > 0;
        lacks_marks |= file->mark_count == 0 && file->rows > 0;
    }
    return has_marks && !lacks_marks;
}

/* The first mark with a `member` above `id`, or their number. Both ids rise from mark to mark. */
static size_t find_above(const struct process_file *file, size_t member, uint64_t id)
{
    size_t first = 0;
    for (size_t end = file->mark_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (*(const uint64_t *)((const char *)&file->marks[middle] + member) > id)
            end = middle;
        else
            first = middle + 1;
    }
    return first;
}

/* Passes take turns, so each file gives its part of a share. */
static uint64_t choose_last_id(const struct process *process, uint64_t first_id)
{
    uint64_t last_id = UINT64_MAX;
    for (const struct process_file *file = process->files; file < process->files + process->file_count; file++) {
        size_t end = find_above(file, offsetof(struct file_mark, least_id), first_id) + FEWEST_MARKS +
                     MARKS_OF_A_SHARE / process->file_count;
        if (end < file->mark_count && file->marks[end].least_id - 1 < last_id)
            last_id = file->marks[end].least_id - 1;
    }
    return last_id;
}

struct process process_cut(const struct process *process, uint64_t first_id)
{
    static struct file_mark no_mark;
    struct process part = *process;
    part.is_cut = true;
    part.first_id = first_id;
    part.last_id = choose_last_id(process, first_id);
    part.files = allocate(part.file_count, sizeof *part.files);
    for (size_t i = 0; i < part.file_count; i++) {
        const struct process_file *file = &process->files[i];
        size_t after =
            first_id == 0 ? 1 : find_above(file, offsetof(struct file_mark, greatest_id_before), first_id - 1);
        size_t end = find_above(file, offsetof(struct file_mark, least_id), part.last_id);
        part.files[i] = *file;
        part.files[i].marks = file->mark_count > 0 ? &file->marks[after - 1] : &no_mark;
        uint64_t rows_until = end < file->mark_count ? file->marks[end].rows_before : file->rows;
        part.files[i].rows = end >= after ? rows_until - part.files[i].marks->rows_before : 0;
    }
    return part;
}

static bool is_cheap_to_cut(const struct process *process)
{
    uint64_t rows = 0, rows_read = 0, first_id = 0;
    for (size_t i = 0; i < process->file_count; i++)
        rows += process->files[i].rows;
    do {
        struct process part = process_cut(process, first_id);
        for (size_t i = 0; i < part.file_count; i++)
            rows_read += part.files[i].rows;
        first_id = part.last_id + 1;
        free(part.files);
    } while (first_id > 0);
    return rows_read <= MOST_READINGS * rows;
}

void process_finish_marks(struct process *process)
{
    for (struct process_file *file = process->files; file < process->files + process->file_count; file++)
        for (size_t i = file->mark_count; i-- > 1;)
            if (file->marks[i].least_id < file->marks[i - 1].least_id)
                file->marks[i - 1].least_id = file->marks[i].least_id;
    if (process_can_be_cut(process) && !is_cheap_to_cut(process))
        for (size_t i = 0; i < process->file_count; i++)
            process->files[i].mark_count = 0;
}
