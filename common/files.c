#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/paths.h"

size_t write_all(int descriptor, const void *bytes, size_t length)
{
    size_t done = 0;
    while (done < length) {
        ssize_t written = write(descriptor, (const char *)bytes + done, length - done);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            break;
        done += (size_t)written;
    }
    return done;
}

static int read_descriptor(int descriptor, size_t limit, struct text *content)
{
    enum { CHUNK = 16384 };
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && (size_t)status.st_size > limit)
        return EFBIG;
    for (size_t total = 0; total <= limit;) {
        ssize_t got = read(descriptor, text_reserve(content, CHUNK), CHUNK);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return errno;
        content->length += got > 0 ? (size_t)got : 0;
        total += got > 0 ? (size_t)got : 0;
    }
    return EFBIG;
}

bool read_file(const char *path, size_t limit, struct text *content)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    int error = read_descriptor(descriptor, limit, content);
    close(descriptor);
    errno = error;
    return error == 0;
}

static bool make_directory(const char *path)
{
    if (mkdir(path, 0777) == 0)
        return true;
    int error = errno;
    bool exists = is_directory(path);
    errno = error == EEXIST ? ENOTDIR : error;
    return exists;
}

bool is_planted_link(const char *path)
{
    /* With a slash or a dot after it, lstat would follow the link. */
    OWNED char *name = copy_string(path);
    size_t length = strlen(name);
    while (length > 1 && (name[length - 1] == '/' || (name[length - 1] == '.' && name[length - 2] == '/')))
        name[--length] = '\0';
    struct stat link, folder;
    return lstat(name, &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid != geteuid() && link.st_uid != 0 &&
           !(stat(dirname(name), &folder) == 0 && folder.st_uid == link.st_uid);
}

const char *directory_failure(int error)
{
    return error == ELOOP ? "it is a symbolic link that another user made, or one that loops" : strerror(error);
}

bool make_directories(const char *path)
{
    if (is_planted_link(path)) {
        errno = ELOOP;
        return false;
    }
    if (make_directory(path))
        return true;
    if (errno != ENOENT || !*path)
        return false;
    char *parents = copy_string(path);
    bool made = true;
    for (char *slash = strchr(parents + 1, '/'); slash && made; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        made = make_directory(parents);
        *slash = '/';
    }
    int error = errno;
    free(parents);
    errno = error;
    return made && make_directory(path);
}

int create_file(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

bool replacement_begin(struct replacement *replacement, const char *path)
{
    enum { ATTEMPTS = 1000 };
    for (int attempt = 0;; attempt++) {
        char *temporary_path = format_string("%s.%d-%d.tmp", path, (int)getpid(), attempt);
        int descriptor = create_file(temporary_path);
        if (descriptor >= 0) {
            *replacement = (struct replacement){descriptor, copy_string(path), temporary_path};
            return true;
        }
        int error = errno;
        free(temporary_path);
        errno = error;
        if (error != EEXIST || attempt == ATTEMPTS)
            return false;
    }
}

bool replacement_end(struct replacement *replacement, bool keep)
{
    int error = errno;
    bool closed = replacement->descriptor < 0 || close(replacement->descriptor) == 0;
    bool placed = keep && closed && rename(replacement->temporary_path, replacement->path) == 0;
    if (keep)
        error = errno;
    if (!placed)
        unlink(replacement->temporary_path);
    free(replacement->path);
    free(replacement->temporary_path);
    *replacement = (struct replacement){.descriptor = -1};
    errno = error;
    return placed;
}

bool replace_file(const char *path, const void *bytes, size_t length)
{
    struct replacement replacement;
    return replacement_begin(&replacement, path) &&
           replacement_end(&replacement, write_all(replacement.descriptor, bytes, length) == length);
}

char *absolute_path(const char *path)
{
    OWNED char *directory = path[0] == '/' ? NULL : getcwd(NULL, 0);
    return directory ? path_join(directory, path) : copy_string(path);
}
