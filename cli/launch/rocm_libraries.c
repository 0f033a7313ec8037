#include "cli/launch/rocm_libraries.h"

#include "common/memory.h"
#include "common/paths.h"
#include "common/rocm_search.h"

#include <dlfcn.h>
#include <link.h>

void *rocm_library_open(const char *const *names, const char *neighbour)
{
    SCOPED(string_list) folders = {0};
    if (neighbour)
        string_list_take(&folders, path_directory(neighbour));
    string_list_add(&folders, "");
    rocm_list_folders(&folders, NULL);
    OWNED char *broken = NULL;
    return rocm_search(&folders, names, &broken);
}

char *rocm_library_file(void *library)
{
    const struct link_map *map = NULL;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? realpath(map->l_name, NULL) : NULL;
}

char *rocm_find_hip(const char *neighbour)
{
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so",
                                        NULL};
    return rocm_library_file(rocm_library_open(names, neighbour));
}

char *rocm_find_runtime(void)
{
    return rocm_library_file(rocm_library_open((const char *[]){"libhsa-runtime64.so.1", NULL}, NULL));
}
