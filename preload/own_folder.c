#include "preload/own_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "writers/member_writer.h"

static char *expand_root(const struct recording *recording, int rank)
{
    OWNED char *rank_text = format_string("%d", rank == JOB_UNKNOWN ? 0 : rank);
    OWNED char *pid_text = format_string("%d", (int)recording->process.pid);
    const char *job = recording->setup->job.id;
    struct output_values values = {.job = *job ? job : "local",
                                   .host = recording->process.host,
                                   .rank = rank_text,
                                   .pid = pid_text,
                                   .final = true};
    return output_path_expand(recording->setup->output_pattern, &values, NULL);
}

/* mkdir fails on whatever has the name, a planted link too, so the folder is ours alone. */
static char *claim(const char *stem)
{
    enum { SUFFIX_LIMIT = 10000 };
    for (int suffix = 0;; suffix++) {
        OWNED char *path = suffix == 0 ? copy_string(stem) : format_string("%s.%d", stem, suffix);
        if (mkdir(path, 0777) == 0)
            return copy_string(path);
        if (errno != EEXIST || suffix == SUFFIX_LIMIT)
            return NULL;
    }
}

static bool make_empty(struct folder *folder, struct recording *recording)
{
    const struct process *process = &recording->process;
    pthread_mutex_lock(&recording->lock);
    int rank = (int)process->rank;
    pthread_mutex_unlock(&recording->lock);

    free(folder->root);
    folder->root = expand_root(recording, rank);
    OWNED char *stem = rank == JOB_UNKNOWN
                           ? format_string("%s/%s-%d", folder->root, process->host, (int)process->pid)
                           : format_string("%s/rank%d-%s-%d", folder->root, rank, process->host, (int)process->pid);
    folder->path = make_directories(folder->root) ? claim(stem) : NULL;
    return folder->path != NULL;
}

/* The open journal goes wherever its folder is moved. */
static void follow(struct folder *folder)
{
    if (access(folder->path, F_OK) == 0 || !held_file_is_intact(&folder->journal))
        return;
    OWNED char *link = format_string("/proc/thread-self/fd/%d", folder->journal.descriptor);
    char found[PATH_MAX];
    if (!realpath(link, found))
        return;
    free(folder->path);
    free(folder->root);
    folder->path = copy_string(dirname(found));
    folder->root = copy_string(dirname(found));
}

bool folder_reach(struct folder *folder, struct recording *recording)
{
    if (!folder->path)
        return make_empty(folder, recording);
    follow(folder);
    return true;
}

void folder_rename(struct folder *folder, struct recording *recording)
{
    struct folder renamed = {.journal = folder->journal};
    struct folder *unused = &renamed;
    if (folder->path && make_empty(&renamed, recording) && rename(folder->path, renamed.path) == 0)
        unused = folder;
    else if (renamed.path)
        rmdir(renamed.path);
    free(unused->root);
    free(unused->path);
    if (unused == folder)
        *folder = renamed;
}

char *folder_file(const struct folder *folder, const char *name)
{
    return format_string("%s/%s", folder->path, name);
}

static void list_problems(struct process *process, const struct problems *problems)
{
    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->items[i];
        string_list_add_once(problem->severity == PROBLEM_NOTE ? &process->notes : &process->warnings, problem->text);
        /* A note about a counter says that the default list has adapted, which leaves nothing missing. */
        if (problem->subject && problem->severity != PROBLEM_NOTE)
            *APPEND(process->uncounted, process->uncounted_count) = (struct uncounted){problem->subject, problem->text};
    }
}

static void describe(struct recording *recording, struct text *text)
{
    pthread_mutex_lock(&recording->lock);
    recording->process.dispatches = recording->dispatches;
    struct process process = recording->process;
    process.has_unseen_kernels = journal_has_doubt(recording->journal, DOUBT_UNSEEN_KERNELS);
    process.traced[RECORD_RANGE].is_traced = journal_owed(recording->journal, RECORD_RANGE) > 0;
    process.totals = run_totals_so_far(recording->totals);
    list_problems(&process, &recording->problems);
    list_problems(&process, &recording->last_words);
    json_put_struct(&(struct json_writer){.out = text, .indented_levels = 2}, NULL, process_members, &process);
    pthread_mutex_unlock(&recording->lock);
    string_list_destroy(&process.notes);
    string_list_destroy(&process.warnings);
    free(process.uncounted);
}

bool folder_save_info(struct folder *folder, struct recording *recording)
{
    if (!folder_reach(folder, recording))
        return false;
    SCOPED(text) text = {0};
    describe(recording, &text);
    OWNED char *path = folder_file(folder, PROCESS_FILE_NAME);
    bool saved = replace_file(path, text.bytes, text.length);
    int error = errno;
    /* An empty one needs neither space nor a descriptor, and tells readers that a process is unaccounted for. */
    if (!saved)
        mknod(path, S_IFREG | 0666, 0);
    errno = error;
    return saved;
}

/* -1 if it cannot be opened. */
static int journal_descriptor(struct folder *folder, const char *path)
{
    bool is_open = held_file_is_intact(&folder->journal) ||
                   held_file_take(&folder->journal, open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
    return is_open ? folder->journal.descriptor : -1;
}

void folder_save_journal(struct folder *folder, struct recording *recording)
{
    if (!folder_reach(folder, recording))
        return;
    OWNED char *path = folder_file(folder, JOURNAL_FILE_NAME);
    journal_save(recording->journal, path, journal_descriptor(folder, path));
}

void folder_let_go(struct folder *folder)
{
    if (folder->path)
        follow(folder);
    held_file_close(&folder->journal);
}

bool folder_conclude(struct folder *folder, struct recording *recording)
{
    folder_let_go(folder);
    bool saved = folder_save_info(folder, recording);
    bool lacks_room = !saved && (errno == ENOSPC || errno == EDQUOT);
    if (!folder_reach(folder, recording))
        return false;
    OWNED char *path = folder_file(folder, JOURNAL_FILE_NAME);
    if (!saved || process_rows_lost(&recording->process) > 0)
        journal_seal(recording->journal, journal_descriptor(folder, path));
    if (lacks_room)
        journal_shrink(journal_descriptor(folder, path));
    folder_let_go(folder);
    saved = saved || folder_save_info(folder, recording);
    if (saved && process_rows_lost(&recording->process) == 0) {
        journal_withdraw(recording->journal);
        unlink(path);
    }
    return saved;
}
