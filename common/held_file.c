#include "common/held_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HIGH_NUMBERS_START = 512 };

bool held_file_watch(struct held_file *file, int descriptor)
{
    struct stat status;
    bool is_open = descriptor >= 0 && fstat(descriptor, &status) == 0;
    *file = is_open ? (struct held_file){true, descriptor, status.st_dev, status.st_ino} : (struct held_file){0};
    return is_open;
}

bool held_file_take(struct held_file *file, int descriptor)
{
    if (!held_file_watch(file, descriptor)) {
        int error = errno;
        if (descriptor >= 0 && error != EBADF)
            close(descriptor);
        errno = error;
        return false;
    }
    int high = fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_NUMBERS_START);
    if (high >= 0) {
        close(descriptor);
        file->descriptor = high;
    }
    return true;
}

bool held_file_is_intact(const struct held_file *file)
{
    struct stat status;
    return file->is_held && fstat(file->descriptor, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

void held_file_close(struct held_file *file)
{
    if (held_file_is_intact(file))
        close(file->descriptor);
    *file = (struct held_file){0};
}
