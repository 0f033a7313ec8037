#include "cli/doctor/rocm_libraries.h"

#include "common/memory.h"
#include "common/paths.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

/* NULL for `folder` leaves the search to the loader. */
static void *open_in(const char *folder, const char *const *names)
{
    void *library = NULL;
    for (; *names && !library; names++) {
        char *path = folder ? path_join(folder, *names) : copy_string(*names);
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        free(path);
    }
    return library;
}

void *rocm_library_open(const char *const *names, const char *neighbour)
{
    const char *rocm = getenv("ROCM_PATH");
    char *beside = neighbour ? path_directory(neighbour) : NULL;
    char *in_rocm = path_join(rocm && rocm[0] == '/' ? rocm : "/opt/rocm", "lib");
    void *library = beside ? open_in(beside, names) : NULL;
    library = library ? library : open_in(NULL, names);
    library = library ? library : open_in(in_rocm, names);
    free(in_rocm);
    free(beside);
    return library;
}

char *rocm_library_file(void *library)
{
    const struct link_map *map = NULL;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? realpath(map->l_name, NULL) : NULL;
}
