#include "cli/files/temporary_files.h"

#include "common/memory.h"
#include "common/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { DECIMAL = 10 };

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGBUS,  SIGUSR1,
                                    SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};

/* Changed only while signals are blocked. */
static struct unfinished {
    struct unfinished *next;
    const char *path;
} * unfinished;

static void remove_and_die(int number)
{
    for (const struct unfinished *file = unfinished; file; file = file->next)
        unlink(file->path);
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

bool temporary_begin(struct replacement *replacement, const char *path)
{
    temporary_remove_abandoned(path);
    catch_fatal_signals();
    sigset_t mask = block_signals();
    bool has_begun = replacement_begin(replacement, path);
    if (has_begun) {
        /* Shows a pmctap on another node that the file is in use. */
        flock(replacement->descriptor, LOCK_EX | LOCK_NB);
        struct unfinished *file = allocate(1, sizeof *file);
        *file = (struct unfinished){unfinished, replacement->temporary_path};
        unfinished = file;
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return has_begun;
}

bool temporary_end(struct replacement *replacement, bool keep)
{
    sigset_t mask = block_signals();
    struct unfinished **link = &unfinished;
    while ((*link)->path != replacement->temporary_path)
        link = &(*link)->next;
    struct unfinished *file = *link;
    *link = file->next;
    free(file);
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
    char *place = path_directory(path);
    DIR *folder = opendir(place);
    free(place);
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
