#include "cli/launch/request/sampling_check.h"

#include "cli/launch/request/visible_gpus.h"
#include "common/memory.h"
#include "common/number_set.h"
#include "common/sysfs.h"
#include "counters/gpu/driver.h"

#include <errno.h>

/* NULL if nothing is known to be in the way. */
static const char *find_obstacle(const struct visible_gpu *gpu, const struct settings *settings)
{
    OWNED char *path = format_string(KFD_TOPOLOGY_NODES "/%u/gpu_id", gpu->node);
    uint64_t driver_id;
    struct sampling_methods methods = {0};
    /* A build without GPU support has no driver_ask_sampling() to link. */
    int error =
        PMCTAP_GPU && sysfs_number(path, &driver_id) ? driver_ask_sampling((uint32_t)driver_id, &methods) : ENOENT;
    if (error == EOPNOTSUPP)
        return "its driver cannot sample this GPU; that takes an MI200 or a later Instinct";
    if (error == EINVAL || error == ENOTTY)
        return "its driver cannot sample; install AMD's amdgpu of ROCm 6.4 or later, as Linux's own lacks that";
    if (error == EBUSY)
        return "a debugger has it";
    if (error == 0 && settings_is(settings, SETTING_PC_METHOD, "stochastic") && !methods.has_stochastic)
        return "it offers no stochastic sampling, which takes an MI300 or later; leave --pc-method out";
    if (error == 0 && settings_is(settings, SETTING_PC_METHOD, "host-trap") && !methods.has_host_trap)
        return "it offers no host-trap sampling just now; leave --pc-method out";
    return NULL;
}

/* The program may well use only those that can be sampled, and the library warns of the others. */
static void check_gpus(const struct settings *settings, struct problems *problems)
{
    SCOPED(visible_gpus) gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
    SCOPED(number_set) selected = {0};
    number_set_parse(&selected, settings_text(settings, SETTING_GPUS));
    OWNED char *refusal = NULL;
    for (size_t i = 0; i < gpus.count; i++) {
        if (!number_set_contains(&selected, i))
            continue;
        const char *obstacle = find_obstacle(&gpus.items[i], settings);
        if (!obstacle)
            return;
        if (!refusal)
            refusal = format_string("GPU %zu (%s): %s", i, gpus.items[i].chip.device.arch, obstacle);
    }
    if (refusal)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--pc-sampling cannot sample %s", refusal);
}

void sampling_check(const struct settings *settings, const struct request *request, struct problems *problems)
{
    if (!settings_flag(settings, SETTING_PC_SAMPLING)) {
        if (settings->given[SETTING_PC_METHOD] || settings->given[SETTING_PC_INTERVAL])
            problems_add(problems, PROBLEM_MISTAKE, NULL, "--pc-method and --pc-interval need --pc-sampling; add it");
        return;
    }
    if (request_has_gpu_names(request))
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "--pc-sampling cannot go with GPU counters, as the two together can hang the GPU; count in a run "
                     "of its own");
    if (!settings->given[SETTING_ARCH])
        check_gpus(settings, problems);
}
