#include "cli/launch/rocm_libraries.h"

#include "common/memory.h"
#include "common/paths.h"

#include <dlfcn.h>
#include <link.h>

void *rocm_library_open(const char *const *names, const char *neighbour)
{
    const char *rocm = getenv("ROCM_PATH");
    OWNED char *beside = neighbour ? path_directory(neighbour) : NULL;
    OWNED char *in_rocm = path_join(rocm && rocm[0] == '/' ? rocm : "/opt/rocm", "lib");
    const char *const folders[] = {beside, NULL, in_rocm}; /* NULL leaves the search to the loader */
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        for (const char *const *name = names; *name && !library; name++) {
            OWNED char *path = folders[i] ? path_join(folders[i], *name) : copy_string(*name);
            library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        }
    }
    return library;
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
