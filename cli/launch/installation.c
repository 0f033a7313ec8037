#include "cli/launch/installation.h"

#include "cli/files/scratch.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/string_map.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const library_folders[] = {"lib", "lib64"};

static void cut_last_name(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
}

static char *command_folder(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    if (!path)
        path = realpath((const char *)getauxval(AT_EXECFN), NULL);
    if (!path)
        return copy_string("");
    cut_last_name(path);
    return path;
}

char *installed_command(void)
{
    char *folder = command_folder();
    char *path = format_string("%s/pmctap", folder);
    free(folder);
    return path;
}

char *installed_library(struct problems *problems)
{
    char *prefix = command_folder();
    cut_last_name(prefix);
    char *path = NULL;
    for (size_t i = 0; i < COUNT_OF(library_folders) && !path; i++) {
        path = format_string("%s/%s/" LIBRARY_NAME, prefix, library_folders[i]);
        if (access(path, R_OK) != 0) {
            free(path);
            path = NULL;
        }
    }
    if (!path)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "found no " LIBRARY_NAME " in %s/lib or %s/lib64; install pmctap whole, and link to the command "
                     "instead of copying it",
                     prefix, prefix);
    free(prefix);
    return path;
}

/* Whoever could write there could have any code loaded into the user's programs. */
static bool make_private_folder(const char *path)
{
    struct stat status;
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        return false;
    errno = EPERM;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* The link stays, since processes that outlive the launcher still load it. Later runs find it there. */
char *installed_library_link(const char *library, struct problems *problems)
{
    const char *place = strpbrk(scratch_place(), " :;$") || scratch_place()[0] != '/' ? "/tmp" : scratch_place();
    char *folder =
        format_string("%s/pmctap-%u-%016" PRIx64, place, (unsigned)geteuid(), hash_bytes(library, strlen(library)));
    char *link = format_string("%s/" LIBRARY_NAME, folder);
    if (!make_private_folder(folder) || (symlink(library, link) != 0 && errno != EEXIST)) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "the loader cannot take the path %s, and no link to it can be made in %s: %s; set TMPDIR, or "
                     "install pmctap under a plainer path",
                     library, folder, strerror(errno));
        free(link);
        link = NULL;
    }
    free(folder);
    return link;
}
