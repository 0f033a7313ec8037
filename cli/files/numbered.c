#include "cli/files/numbered.h"

#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Above it, a number is the user's own, such as a date or a job's. */
enum { NUMBER_LIMIT = 99999 };

static uint64_t highest_number(const char *name)
{
    SCOPED(string_list) names = {0};
    OWNED char *folder = path_directory(name), *stem = format_string("%s.", path_name(name));
    directory_list(folder, &names);
    uint64_t highest = 0, number = 0;
    for (size_t i = 0; i < names.count; i++)
        if (strncmp(names.items[i], stem, strlen(stem)) == 0 && parse_decimal(names.items[i] + strlen(stem), &number) &&
            number > highest && number <= NUMBER_LIMIT)
            highest = number;
    return highest;
}

static char *create_next(const char *name, bool is_folder)
{
    for (uint64_t number = highest_number(name) + 1;; number++) {
        char *path = format_string("%s.%" PRIu64, name, number);
        int made = is_folder ? mkdir(path, ACCESSPERMS) : create_file(path);
        if (made >= 0 && !is_folder)
            close(made);
        if (made >= 0)
            return path;
        free(path);
        if (errno != EEXIST)
            return NULL;
    }
}

char *numbered_folder_create(const char *name)
{
    return create_next(name, true);
}

/* Onto an empty one that holds the place, since NFS cannot rename without replacing. */
char *numbered_move_aside(const char *name)
{
    struct stat status;
    char *path = lstat(name, &status) == 0 ? create_next(name, S_ISDIR(status.st_mode)) : NULL;
    if (!path || rename(name, path) == 0)
        return path;
    int error = errno;
    remove(path);
    free(path);
    errno = error;
    return NULL;
}
