#include "intercept/hsa/replay/room.h"

#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/sysfs.h"

enum { AGENT_INFO_MEMORY_AVAILABLE = 0xA015, RESERVED_PART = 16, FILE_LIMIT = 1 << 16, KIB = 1024 };

size_t room_on_gpu(const struct hsa_gpu *gpu, size_t in_use, uint32_t scratch_per_item)
{
    const struct device *device = &gpu->shared.info.model;
    size_t total = 0;
    uint64_t available = 0;
    hsa.amd_memory_pool_get_info(gpu->own_pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &total);
    if (hsa.agent_get_info(gpu->agent, (hsa_agent_info_t)AGENT_INFO_MEMORY_AVAILABLE, &available) != HSA_STATUS_SUCCESS)
        available = total > in_use ? total - in_use : 0;
    /* For the program's queue and for ours. */
    size_t scratch =
        (size_t)2 * scratch_per_item * device->wave_size * device->max_waves_per_cu * device->compute_units;
    size_t reserved = total / RESERVED_PART + scratch;
    return available > reserved ? available - reserved : 0;
}

/* The files of the two versions of control groups. */
static const struct {
    const char *line_part, *folder, *limit, *usage, *idle_cache;
} group_forms[] = {
    {"0::", "fs/cgroup", "memory.max", "memory.current", "\ninactive_file "},
    {":memory:", "fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "\ntotal_inactive_file "},
};

/* The number after `key` in that file, or 0. */
static uint64_t read_figure(const char *path, const char *key)
{
    SCOPED(text) content = {0};
    read_file(path, FILE_LIMIT, &content);
    const char *line = strstr(text_string(&content), key);
    return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

static uint64_t free_in_groups(const char *groups, size_t form, uint64_t least)
{
    const char *start = strstr(groups, group_forms[form].line_part);
    start = start ? start + strlen(group_forms[form].line_part) : "";
    OWNED char *group = copy_bytes(start, strcspn(start, "\n"));
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        OWNED char *folder = format_string("%s/%s%s", sysfs_root(), group_forms[form].folder, group);
        OWNED char *limit_file = format_string("%s/%s", folder, group_forms[form].limit);
        OWNED char *usage_file = format_string("%s/%s", folder, group_forms[form].usage);
        OWNED char *details_file = format_string("%s/memory.stat", folder);
        uint64_t limit = 0, usage = 0;
        if (!sysfs_number(limit_file, &limit) || !sysfs_number(usage_file, &usage))
            continue;
        uint64_t idle_cache = read_figure(details_file, group_forms[form].idle_cache);
        usage -= idle_cache < usage ? idle_cache : 0;
        if (limit < least + usage)
            least = limit > usage ? limit - usage : 0;
    }
    return least;
}

size_t room_on_host(void)
{
    SCOPED(text) groups = {0};
    read_file("/proc/self/cgroup", FILE_LIMIT, &groups);
    uint64_t least = read_figure("/proc/meminfo", "MemAvailable:") * KIB;
    for (size_t form = 0; form < COUNT_OF(group_forms); form++)
        least = free_in_groups(text_string(&groups), form, least);
    return least / 2;
}
