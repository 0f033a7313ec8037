/* A folder of results, read whole and then merged. Form feeds part its files, each of which starts with a line that has
 * its name. */
#include "cli/extras/instructions/pc_profile.h"
#include "cli/files/scratch.h"
#include "cli/results/merge/merging.h"
#include "cli/results/results.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/settings.h"
#include "record/pc_samples.h"
#include "writers/journal_page.h"

#include <sys/stat.h>
#include <unistd.h>

/* A name that could lead out of the folder is dropped. */
static void put_file(const char *folder, const char *start, const char *end)
{
    const char *line_end = memchr(start, '\n', end - start);
    OWNED char *name = copy_bytes(start, line_end ? line_end - start : 0);
    if (!line_end || !*name || strstr(name, ".."))
        return;
    OWNED char *path = format_string("%s/%s", folder, name);
    OWNED char *directory = path_directory(path);
    mkdir(directory, S_IRWXU);
    int file = create_file(path);
    if (file < 0)
        return;
    write_all(file, line_end + 1, end - line_end - 1);
    /* Only a journal of the right size is read, and that is more than an input has. */
    if (strcmp(path_name(path), JOURNAL_FILE_NAME) == 0 && ftruncate(file, sizeof(struct journal_page)) != 0)
        abort();
    close(file);
}

static void read_records(const char *folder)
{
    struct results *results = results_open(folder, NULL, NULL);
    if (results)
        results_want(results, ALL_KINDS);
    for (const struct record *record; results && results_next(results, &record) == RESULTS_RECORD;) {
    }
    results_close(results);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED char *folder = scratch_folder_create("/dev/shm", "fuzz-");
    if (!folder)
        abort();
    for (const char *start = (const char *)data, *end = start + size, *cut; start < end; start = cut + 1) {
        cut = memchr(start, '\f', end - start);
        cut = cut ? cut : end;
        put_file(folder, start, cut);
    }
    read_records(folder);
    if (memmem(data, size, SAMPLES_FILE_NAME, strlen(SAMPLES_FILE_NAME))) {
        SCOPED(pc_profile) profile = {0};
        pc_profile_read(&profile, folder, &(struct settings){0}, NULL);
    } else {
        SCOPED(merge_summary) summary = {0};
        merge_folder(folder, MERGE_JOIN, &summary);
    }
    scratch_folder_remove(folder);
    return 0;
}
