#include "preload/sample_files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "writers/sample_rows.h"

static bool write_code(struct sample_batch *batch, const struct folder *folder)
{
    for (; batch->code_count > 0; batch->code_count--) {
        struct sampled_code *code = &batch->code[batch->code_count - 1];
        OWNED char *name = format_string(CODE_FILE_NAME, code->number);
        OWNED char *path = folder_file(folder, name);
        /* A file that has been cut short since it was loaded will never be whole. */
        if (!replace_file(path, (const char *)code->mapping + code->skipped, code->size) && errno != EFAULT)
            return false;
        sampled_code_unmap(code);
    }
    return true;
}

/* In parts, since a backlog's text could be more than is left when memory is short. */
static bool write_rows(int file, const struct sample_batch *batch, bool needs_header)
{
    enum { PART_ROWS = 1024 };
    SCOPED(text) rows = {0};
    text_append(&rows, needs_header ? SAMPLES_HEADER "\n" : "");
    for (size_t first = 0; first < batch->sum_count || rows.length > 0; first += PART_ROWS) {
        for (size_t i = first; i < batch->sum_count && i < first + PART_ROWS; i++)
            sample_row_append(&rows, &batch->sums[i]);
        if (write_all(file, rows.bytes, rows.length) != rows.length)
            return false;
        rows.length = 0;
    }
    return true;
}

/* All of them or none, so that the file ends with a whole dispatch. */
static bool append_rows(struct sample_files *files, const struct folder *folder)
{
    OWNED char *path = folder_file(folder, SAMPLES_FILE_NAME);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file < 0)
        return false;
    bool ok = lseek(file, files->size, SEEK_SET) >= 0 && write_rows(file, &files->waiting, files->size == 0);
    int error = errno;
    files->size = ok ? lseek(file, 0, SEEK_CUR) : files->size;
    ok = ftruncate(file, files->size) == 0 && ok;
    close(file);
    errno = error;
    return ok;
}

static bool note_batch(struct sample_batch *batch, struct recording *recording)
{
    struct process_sampling *sampling = &recording->process.sampling;
    bool has_news = !sampling->is_on || batch->gpu_count > 0 || batch->problems.count > 0;
    pthread_mutex_lock(&recording->lock);
    sampling->is_on = true;
    sampling->invalid += batch->invalid;
    for (size_t i = 0; i < batch->gpu_count; i++)
        *APPEND(sampling->gpus, sampling->gpu_count) = batch->gpus[i];
    pthread_mutex_unlock(&recording->lock);
    free(batch->gpus);
    if (batch->problems.count > 0)
        recording_report(recording, &batch->problems);
    return has_news;
}

static bool write_batch(struct sample_files *files, struct folder *folder, struct recording *recording)
{
    struct sample_batch *batch = &files->waiting;
    bool is_empty = batch->code_count == 0 && batch->sum_count == 0;
    if (!is_empty && !(folder_reach(folder, recording) && write_code(batch, folder) && append_rows(files, folder))) {
        files->error = errno ? errno : EIO;
        return false;
    }
    pthread_mutex_lock(&recording->lock);
    for (size_t i = 0; i < batch->sum_count; i++)
        recording->process.sampling.written += batch->sums[i].samples;
    pthread_mutex_unlock(&recording->lock);
    free(batch->sums);
    free(batch->code);
    *files = (struct sample_files){.size = files->size};
    return true;
}

bool sample_files_write(struct sample_files *files, struct sample_batch (*take)(void), struct folder *folder,
                        struct recording *recording)
{
    if (!settings_flag(&recording->setup->settings, SETTING_PC_SAMPLING) ||
        (files->error && !write_batch(files, folder, recording)))
        return false;
    files->waiting = take();
    bool has_news = note_batch(&files->waiting, recording);
    write_batch(files, folder, recording);
    return has_news;
}

void sample_files_explain(const struct sample_files *files, const struct folder *folder, struct problems *problems)
{
    if (files->error)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "PC samples cannot be written to %s: %s; give --output (PMCTAP_OUTPUT) another folder",
                     folder->root, strerror(files->error));
}
