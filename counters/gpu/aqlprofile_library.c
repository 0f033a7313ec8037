#include "counters/gpu/aqlprofile_library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/string_list.h"

#define LIBRARY_NAME "libhsa-amd-aqlprofile64.so"

/* Each ends in a slash, but for the first, which leaves the search to the dynamic linker. */
static void list_folders(struct string_list *folders, const char *runtime_path)
{
    const char *slash = runtime_path && runtime_path[0] == '/' ? strrchr(runtime_path, '/') : NULL;
    const char *rocm = secure_getenv("ROCM_PATH");
    string_list_add(folders, "");
    if (slash)
        string_list_take(folders, copy_bytes(runtime_path, (size_t)(slash + 1 - runtime_path)));
    if (rocm && rocm[0] == '/')
        string_list_take(folders, format_string("%s/lib/", rocm));
    string_list_add(folders, "/opt/rocm/lib/");
}

static void *search(const char *runtime_path, char **why)
{
    static const char *const endings[] = {"", ".1"};
    SCOPED(string_list) folders = {0};
    list_folders(&folders, runtime_path);
    OWNED char *broken = NULL;
    for (size_t i = 0; i < folders.count * COUNT_OF(endings); i++) {
        OWNED char *path =
            format_string("%s" LIBRARY_NAME "%s", folders.items[i / COUNT_OF(endings)], endings[i % COUNT_OF(endings)]);
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (library)
            return library;
        const char *error = dlerror();
        /* The linker's message starts with the file at fault: the one that it found, or one that this needs. */
        if (error && !broken && (strncmp(error, path, strlen(path)) != 0 || (*path == '/' && access(path, F_OK) == 0)))
            broken = copy_string(error);
    }
    if (broken)
        *why = format_string("AMD's aqlprofile library does not load (%s); install the one that goes with this ROCm, "
                             "or name it with --aqlprofile-lib (PMCTAP_AQLPROFILE_LIB)",
                             broken);
    else
        *why = copy_string("AMD's aqlprofile library, " LIBRARY_NAME ", was not found; install AMD's package "
                           "hsa-amd-aqlprofile or Debian experimental's libhsa-amd-aqlprofile64-1, or name the file "
                           "with --aqlprofile-lib (PMCTAP_AQLPROFILE_LIB)");
    return NULL;
}

void *aqlprofile_library_open(const char *path, const char *runtime_path, char **why)
{
    if (!path)
        return search(runtime_path, why);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        *why = format_string("the aqlprofile library does not load (%s); point --aqlprofile-lib "
                             "(PMCTAP_AQLPROFILE_LIB) at " LIBRARY_NAME ", or leave it out",
                             dlerror());
    return library;
}
