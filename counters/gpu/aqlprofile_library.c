#include "counters/gpu/aqlprofile_library.h"

#include <dlfcn.h>

#include "common/memory.h"
#include "common/rocm_search.h"

#define LIBRARY_NAME "libhsa-amd-aqlprofile64.so"

static void *search(const char *runtime_path, char **why)
{
    SCOPED(string_list) folders = {0};
    string_list_add(&folders, "");
    rocm_list_folders(&folders, runtime_path);
    OWNED char *broken = NULL;
    void *library = rocm_search(&folders, (const char *[]){LIBRARY_NAME, LIBRARY_NAME ".1", NULL}, &broken);
    if (library)
        return library;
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
