#include "cli/files/scratch.h"

#include "common/memory.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

const char *scratch_place(void)
{
    const char *place = getenv("TMPDIR");
    return place && *place ? place : "/tmp";
}

int scratch_file_open(void)
{
    OWNED char *path = format_string("%s/pmctap-XXXXXX", scratch_place());
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}

char *scratch_folder_create(const char *place, const char *prefix)
{
    OWNED char *path = format_string("%s/%sXXXXXX", place, prefix);
    return mkdtemp(path) ? realpath(path, NULL) : NULL;
}

void scratch_folder_publish(const char *path)
{
    mode_t mask = umask(0);
    umask(mask);
    struct stat status;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return;
    if (fstat(folder, &status) == 0)
        fchmod(folder, (status.st_mode & S_ISGID) | (ACCESSPERMS & ~mask));
    close(folder);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void scratch_folder_remove(const char *path)
{
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
