#include "common/rocm_search.h"

#include <dlfcn.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/paths.h"

void rocm_list_folders(struct string_list *folders, const char *runtime_path)
{
    const char *rocm = secure_getenv("ROCM_PATH");
    if (runtime_path && runtime_path[0] == '/')
        string_list_take(folders, path_directory(runtime_path));
    if (rocm && rocm[0] == '/')
        string_list_take(folders, path_join(rocm, "lib/"));
}

void *rocm_search(const struct string_list *folders, const char *const *names, char **broken)
{
    for (size_t i = 0; i <= folders->count; i++) {
        for (const char *const *name = names; *name; name++) {
            OWNED char *path = format_string("%s%s", i < folders->count ? folders->items[i] : "/opt/rocm/lib/", *name);
            void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
            const char *error = dlerror();
            if (library)
                return library;
            /* The linker's message starts with the file at fault: the one that it found, or one that this needs. */
            if (error && !*broken &&
                (strncmp(error, path, strlen(path)) != 0 || (*path == '/' && access(path, F_OK) == 0)))
                *broken = copy_string(error);
        }
    }
    return NULL;
}
