#include "common/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/settings.h"

enum { LINE_SIZE = 128 };

const char *sysfs_root(void)
{
    return settings_variable(SETTING_SYSFS_ROOT);
}

static bool read_line(const char *path, char line[LINE_SIZE])
{
    line[0] = '\0';
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, line, LINE_SIZE - 1);
    int cause = errno;
    close(file);
    errno = cause;
    line[length < 0 ? 0 : length] = '\0';
    line[strcspn(line, "\n")] = '\0';
    return length >= 0;
}

bool sysfs_number(const char *path, uint64_t *number)
{
    char line[LINE_SIZE];
    const char *digits = line;
    if (!read_line(path, line))
        return false;
    errno = ENODATA;
    return ascii_read_number(&digits, UINT64_MAX, number);
}

char *sysfs_line(const char *folder, const char *name)
{
    char line[LINE_SIZE];
    OWNED char *path = format_string("%s/%s", folder, name);
    read_line(path, line);
    return copy_string(line);
}

struct string_list sysfs_entries(const char *folder, const char *pattern)
{
    struct string_list paths = {0};
    SCOPED(string_list) names = {0};
    directory_list(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        if (fnmatch(pattern, names.items[i], 0) == 0)
            string_list_take(&paths, path_join(folder, names.items[i]));
    return paths;
}
