#include "common/paths.h"

#include "common/ascii.h"
#include "common/memory.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static int compare_naturally(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* Not scandir, whose own opendir passes by any preloaded library that provides folders. */
bool directory_list(const char *path, struct string_list *names)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    size_t first = names->count;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            string_list_add(names, entry->d_name);
    closedir(folder);
    if (names->count > first)
        qsort(names->items + first, names->count - first, sizeof *names->items, compare_naturally);
    return true;
}

char *path_join(const char *directory, const char *name)
{
    size_t length = strlen(directory);
    return format_string("%s%s%s", directory, length > 0 && directory[length - 1] == '/' ? "" : "/", name);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_directory(const char *path)
{
    size_t length = path_name(path) - path;
    return length > 0 ? copy_bytes(path, length) : copy_string(".");
}

bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_regular_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool directory_has_file(const char *directory, const char *name)
{
    OWNED char *path = path_join(directory, name);
    return is_regular_file(path);
}

bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path);
    return length > strlen(extension) && ascii_compare(path + length - strlen(extension), extension) == 0;
}

char *user_configuration_path(const char *name)
{
    const char *own = secure_getenv("XDG_CONFIG_HOME");
    const char *home = secure_getenv("HOME");
    if (own && *own == '/')
        return format_string("%s/pmctap/%s", own, name);
    return home && *home == '/' ? format_string("%s/.config/pmctap/%s", home, name) : NULL;
}
