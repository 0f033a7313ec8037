#include "counters/gpu/sdk_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/rocm_search.h"

#define SDK_FILE "librocprofiler-sdk.so.1"

void *sdk_plugin_open(const char *library, char **why)
{
    OWNED char *real = realpath(library, NULL);
    OWNED char *folder = path_directory(real ? real : library);
    OWNED char *beside = path_join(folder, SDK_PLUGIN_FILE);
    bool is_beside = access(beside, F_OK) == 0;
    /* The linker would take a dollar sign for one of its variables. */
    int descriptor = is_beside && strchr(beside, '$') ? open(beside, O_RDONLY | O_CLOEXEC) : -1;
    OWNED char *path = descriptor >= 0 ? format_string("/proc/self/fd/%d", descriptor) : copy_string(beside);
    void *plugin = dlopen(is_beside ? path : SDK_PLUGIN_FILE, RTLD_NOW | RTLD_LOCAL);
    const char *error = dlerror();
    if (descriptor >= 0)
        close(descriptor);
    if (!plugin && is_beside)
        *why = format_string("pmctap's plug-in for rocprofiler-sdk does not load (%s); build it again", error);
    else if (!plugin)
        *why = copy_string("this pmctap has no " SDK_PLUGIN_FILE
                           "; build it with ROCM_PATH naming a ROCm that has the headers of rocprofiler-sdk 1");
    return plugin;
}

struct string_list sdk_variables_note(void)
{
    struct string_list names = {0};
    for (char **variable = environ; variable && *variable; variable++)
        string_list_take(&names, copy_bytes(*variable, strcspn(*variable, "=")));
    return names;
}

void sdk_variables_restore(const struct string_list *before)
{
    SCOPED(string_list) now = sdk_variables_note();
    for (size_t i = 0; i < now.count; i++) {
        const char *name = now.items[i];
        bool is_sdks = strncmp(name, "GLOG_", strlen("GLOG_")) == 0 ||
                       strncmp(name, "GOOGLE_LOG", strlen("GOOGLE_LOG")) == 0 ||
                       strcmp(name, "ROCPROFILER_REGISTER_FORCE_LOAD") == 0;
        if (is_sdks && string_list_find(before, name) < 0)
            unsetenv(name);
    }
}

static void *search(const char *runtime_path, char **why)
{
    SCOPED(string_list) folders = {0};
    rocm_list_folders(&folders, runtime_path);
    string_list_add(&folders, "");
    OWNED char *broken = NULL;
    void *sdk = dlopen(SDK_FILE, RTLD_NOW | RTLD_NOLOAD);
    sdk = sdk ? sdk : rocm_search(&folders, (const char *[]){SDK_FILE, NULL}, &broken);
    if (!sdk && broken)
        *why = format_string("rocprofiler-sdk does not load (%s); install the one that goes with this ROCm", broken);
    else if (!sdk)
        *why = copy_string("rocprofiler-sdk 1, " SDK_FILE ", was not found; install AMD's package rocprofiler-sdk of "
                           "ROCm 7 or later, or set ROCM_PATH to a ROCm that has it");
    return sdk;
}

void *sdk_library_open(const char *runtime_path, char **why)
{
    SCOPED(string_list) variables = sdk_variables_note();
    void *sdk = search(runtime_path, why);
    sdk_variables_restore(&variables);
    if (!sdk)
        return NULL;
    int (*get_version)(uint32_t *, uint32_t *, uint32_t *) = dlsym(sdk, "rocprofiler_get_version");
    uint32_t major = 0, minor = 0, patch = 0;
    bool is_known = get_version && get_version(&major, &minor, &patch) == 0 && major == 1 &&
                    dlsym(sdk, "rocprofiler_force_configure") && dlsym(sdk, "rocprofiler_set_api_table");
    dlerror(); /* our misses are not for the program to find */
    if (!is_known)
        *why = format_string("%s is of version %u.%u, and pmctap knows only version 1 of rocprofiler-sdk; install "
                             "that, or use a newer pmctap",
                             SDK_FILE, major, minor);
    return is_known ? sdk : NULL;
}

bool sdk_library_defines(void *sdk, const char *arch)
{
    enum { DEFINITIONS_LIMIT = 64 << 20 };
    const struct link_map *map = NULL;
    if (dlinfo(sdk, RTLD_DI_LINKMAP, &map) != 0)
        return false;
    OWNED char *libraries = path_directory(map->l_name);
    const char *named = secure_getenv("ROCPROFILER_METRICS_PATH");
    OWNED char *folder = named ? copy_string(named) : path_join(libraries, "../share/rocprofiler-sdk");
    SCOPED(string_list) names = {0};
    directory_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        OWNED char *path = path_join(folder, names.items[i]);
        SCOPED(text) content = {0};
        if (has_extension(path, ".yaml") && read_file(path, DEFINITIONS_LIMIT, &content) &&
            strstr(text_string(&content), arch))
            return true;
    }
    return false;
}
