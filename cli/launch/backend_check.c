#include "cli/launch/backend_check.h"

#include "cli/launch/handover.h"
#include "cli/launch/rocm_libraries.h"
#include "common/memory.h"
#include "counters/gpu/sdk_library.h"

char *backend_find_sdk(char **why)
{
    if (!PMCTAP_GPU) { /* such a build has no sdk_library_open() to link */
        *why = copy_string("this pmctap was built without GPU support; build it with ROCm's headers");
        return NULL;
    }
    SCOPED(problems) problems = {0};
    OWNED char *library = installed_library(&problems);
    if (!sdk_plugin_open(library ? library : LIBRARY_NAME, why))
        return NULL;
    OWNED char *runtime = rocm_find_runtime();
    return rocm_library_file(sdk_library_open(runtime, why));
}

static bool asks_for_sdk(const struct settings *settings)
{
    return settings_flag(settings, SETTING_PC_SAMPLING) || settings_is(settings, SETTING_BACKEND, "sdk");
}

bool backend_replays_kernels(const struct settings *settings)
{
    return !asks_for_sdk(settings);
}

void backend_check(const struct settings *settings, struct problems *problems)
{
    if (!asks_for_sdk(settings))
        return;
    bool samples = settings_flag(settings, SETTING_PC_SAMPLING);
    if (settings_is(settings, SETTING_BACKEND, "direct"))
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--backend direct cannot do --pc-sampling; leave --backend out");
    if (settings_is(settings, SETTING_PASSES, "kernel"))
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s",
                     samples
                         ? "--pc-sampling replays no kernels; leave --passes out"
                         : "--backend sdk replays no kernels, so it takes no --passes kernel; use --passes rotate or "
                           "replay, or leave --backend out");
    OWNED char *why = NULL, *sdk = backend_find_sdk(&why);
    if (!sdk)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s: %s", samples ? "--pc-sampling" : "--backend sdk", why);
}
