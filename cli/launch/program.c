#include "cli/launch/program.h"

#include "common/memory.h"
#include "common/paths.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool is_executable_file(const char *path)
{
    return is_regular_file(path) && access(path, X_OK) == 0;
}

char *program_find_in(const char *folders, const char *name)
{
    if (strchr(name, '/'))
        return is_executable_file(name) ? copy_string(name) : NULL;
    for (;; folders++) {
        int length = (int)strcspn(folders, ":");
        OWNED char *path = length ? format_string("%.*s/%s", length, folders, name) : format_string("./%s", name);
        if (is_executable_file(path))
            return copy_string(path);
        folders += length;
        if (!*folders)
            return NULL;
    }
}

char *program_find(const char *name, enum program_search search)
{
    const char *path = getenv("PATH");
    OWNED char *folders = format_string("%s%s%s", search == SEARCH_HERE_THEN_PATH ? ":" : "",
                                        path ? path : "/bin:/usr/bin", search == SEARCH_PATH_THEN_HERE ? ":" : "");
    return program_find_in(folders, name);
}

bool program_exists(const char *name, enum program_search search)
{
    OWNED char *path = program_find(name, search);
    return path != NULL;
}

static const char *linking_obstacle(int file)
{
    Elf64_Ehdr header;
    if (pread(file, &header, sizeof header, 0) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is a 32-bit program, which cannot load pmctap's library; build it for 64 bits";
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        off_t offset = (off_t)(header.e_phoff + (Elf64_Off)i * header.e_phentsize);
        if (pread(file, &segment, sizeof segment, offset) != sizeof segment || segment.p_type == PT_INTERP)
            return NULL;
    }
    return "is linked statically, so no library can be preloaded into it; link it without -static";
}

static bool gains_privileges(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

const char *program_preload_obstacle(const char *path)
{
    if (gains_privileges(path))
        return "is set-uid or set-gid or has capabilities, so the loader ignores LD_PRELOAD for it; profile a plain "
               "copy of it";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    const char *obstacle = linking_obstacle(file);
    close(file);
    return obstacle;
}
