#include "cli/files/output_file.h"

#include "cli/files/authorship.h"
#include "cli/files/process_folders.h"
#include "common/memory.h"
#include "common/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BATCH_BYTES = 256 << 10, DECIMAL = 10 };

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGBUS,  SIGUSR1,
                                    SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};

/* Changed only while signals are blocked. */
static struct string_list unfinished;

static void remove_and_die(int number)
{
    for (size_t i = 0; i < unfinished.count; i++)
        unlink(unfinished.items[i]);
    raise(number);
}

static void catch_fatal_signals(void)
{
    struct sigaction ours = {.sa_handler = remove_and_die, .sa_flags = SA_RESETHAND}, found;
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (sigaction(fatal_signals[i], NULL, &found) == 0 && found.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &ours, NULL);
}

static sigset_t block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    return before;
}

/* Like replacement_begin and replacement_end. In between, a signal that ends the process removes the file first. */
static bool temporary_begin(struct replacement *replacement, const char *path)
{
    temporary_remove_abandoned(path);
    catch_fatal_signals();
    sigset_t mask = block_signals();
    bool has_begun = replacement_begin(replacement, path);
    if (has_begun) {
        /* Shows a pmctap on another node that the file is in use. */
        flock(replacement->descriptor, LOCK_EX | LOCK_NB);
        string_list_add(&unfinished, replacement->temporary_path);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return has_begun;
}

static bool temporary_end(struct replacement *replacement, bool keep)
{
    sigset_t mask = block_signals();
    char **entry = &unfinished.items[string_list_find(&unfinished, replacement->temporary_path)];
    free(*entry);
    *entry = unfinished.items[--unfinished.count];
    unfinished.items[unfinished.count] = NULL;
    bool is_placed = replacement_end(replacement, keep);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return is_placed;
}

static bool is_abandoned(int folder, const char *name, pid_t writer)
{
    if (kill(writer, 0) == 0 || errno != ESRCH)
        return false;
    int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_free = flock(file, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    close(file);
    return is_free;
}

void temporary_remove_abandoned(const char *path)
{
    OWNED char *place = path_directory(path);
    DIR *folder = opendir(place);
    if (!folder)
        return;
    size_t length = strlen(path_name(path));
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strncmp(name, path_name(path), length) == 0 &&
            fnmatch(".+([0-9])-+([0-9]).tmp", name + length, FNM_EXTMATCH) == 0 &&
            is_abandoned(dirfd(folder), name, (pid_t)strtol(name + length + 1, NULL, DECIMAL)))
            unlinkat(dirfd(folder), name, 0);
    }
    closedir(folder);
}

/* The only links that are followed. Any other is replaced, whatever it leads to. */
static bool names_own_descriptor(const char *path)
{
    return strcmp(path, "/dev/stderr") == 0 || fnmatch("/dev/fd/*", path, FNM_PATHNAME) == 0 ||
           fnmatch("/proc/self/fd/*", path, FNM_PATHNAME) == 0;
}

static bool is_special(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode);
}

bool is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool output_file_open(struct output_file *file, const char *path, bool is_for_people, struct problems *problems)
{
    *file = (struct output_file){.descriptor = -1, .is_for_people = is_for_people};
    if (is_standard_output(path)) {
        path = "standard output";
        file->descriptor = dup(STDOUT_FILENO);
    } else if (names_own_descriptor(path)) {
        file->descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    } else if (is_for_people && is_special(path)) {
        file->descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    } else if (temporary_begin(&file->replacement, path)) {
        file->replaces = true;
        file->descriptor = file->replacement.descriptor;
    }
    if (file->descriptor < 0) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot write %s: %s", path, strerror(errno));
        return false;
    }
    file->path = copy_string(path);
    return true;
}

static void write_text(struct output_file *file)
{
    if (!file->error && write_all(file->descriptor, file->text.bytes, file->text.length) < file->text.length)
        file->error = errno;
    file->text.length = 0;
}

bool output_file_flush(struct output_file *file)
{
    if (file->text.length >= BATCH_BYTES)
        write_text(file);
    return !file->error;
}

bool output_file_write(struct output_file *file, const void *bytes, size_t length)
{
    write_text(file);
    if (!file->error && write_all(file->descriptor, bytes, length) < length)
        file->error = errno;
    return !file->error;
}

static bool may_take_its_place(const struct output_file *file, struct problems *problems)
{
    if (!file->replaces || !file->is_for_people)
        return true;
    if (is_place_of_results(file->path))
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s would replace a part of a run's results; choose another name",
                     file->path);
    else if (!authorship_allows_replacing(file->path, FILE_FOR_PEOPLE))
        problems_add(
            problems, PROBLEM_MISTAKE, NULL,
            "will not replace %s: it holds results, or is not as pmctap wrote it; remove it, or choose another name",
            file->path);
    else
        return true;
    return false;
}

bool output_file_close(struct output_file *file, bool keep, struct problems *problems)
{
    if (keep)
        write_text(file);
    bool wanted = keep && !file->error && may_take_its_place(file, problems);
    if (wanted && file->replaces)
        authorship_mark(file->descriptor, file->is_for_people ? FILE_FOR_PEOPLE : FILE_OF_RESULTS);
    bool closed = file->replaces ? temporary_end(&file->replacement, wanted) : close(file->descriptor) == 0;
    if (wanted && !closed)
        file->error = errno;
    if (file->error)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot write %s: %s", file->path, strerror(file->error));
    text_destroy(&file->text);
    free(file->path);
    return wanted && closed;
}

struct output_file *output_set_open(struct output_set *set, const char *name, struct problems *problems)
{
    OWNED char *path = path_join(set->folder, name);
    struct output_file *file = allocate(1, sizeof *file);
    if (output_file_open(file, path, false, problems))
        return *APPEND(set->files, set->count) = file;
    free(file);
    return NULL;
}

bool output_set_close(struct output_set *set, bool keep, struct problems *problems)
{
    for (size_t i = 0; keep && i < set->count; i++) {
        write_text(set->files[i]);
        keep = !set->files[i]->error;
    }
    for (size_t i = 0; i < set->count; i++) {
        keep = output_file_close(set->files[i], keep, problems);
        free(set->files[i]);
    }
    free(set->files);
    return keep;
}
