#include "cli/launch/request/visible_gpus.h"

#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"
#include "common/visible_devices.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { PROPERTIES_LIMIT = 64 * 1024 };

/* `properties` has a line "name value" for each, and a newline before the first. 0 for one that is not there. */
static uint32_t property(const char *properties, const char *name)
{
    OWNED char *start = format_string("\n%s ", name);
    const char *line = strstr(properties, start);
    return line ? (uint32_t)strtoul(line + strlen(start), NULL, 10) : 0;
}

static struct chip describe_chip(const char *properties)
{
    /* 90010 is gfx90a: two decimal digits for each part, of which the name has the last two in hexadecimal. */
    uint32_t version = property(properties, "gfx_target_version");
    struct device device = {0};
    snprintf(device.arch, sizeof device.arch, "gfx%" PRIu32 "%" PRIx32 "%" PRIx32, version / 10000, version / 100 % 100,
             version % 100);
    uint32_t simds = property(properties, "simd_per_cu"), arrays = property(properties, "simd_arrays_per_engine");
    if (simds && arrays) {
        device.simd_per_cu = simds;
        device.compute_units = property(properties, "simd_count") / simds;
        device.arrays_per_engine = arrays;
        device.shader_engines = property(properties, "array_count") / arrays;
        device.max_waves_per_cu = property(properties, "max_waves_per_simd") * simds;
        device.wave_size = property(properties, "wave_front_size");
        device.xccs = MAX(property(properties, "num_xcc"), 1);
    }
    struct chip chip;
    device_describe_chip(&device, &chip);
    return chip;
}

/* The driver refuses to show a device that the job's control group denies, so such a one is passed over. */
static void add_if_gpu(struct visible_gpus *gpus, const char *nodes, unsigned node)
{
    OWNED char *path = format_string("%s/%u/properties", nodes, node);
    SCOPED(text) content = {0};
    text_append_char(&content, '\n');
    read_file(path, PROPERTIES_LIMIT, &content);
    const char *properties = text_string(&content);
    if (property(properties, "simd_count") && property(properties, "gfx_target_version"))
        *APPEND(gpus->items, gpus->count) = (struct visible_gpu){
            .node = node, .render_minor = property(properties, "drm_render_minor"), .chip = describe_chip(properties)};
}

/* A list with UUIDs keeps all, which at worst checks names against one model too many. */
static void apply_visibility(struct visible_gpus *gpus, const char *list)
{
    OWNED int64_t *numbers = allocate(gpus->count, sizeof *numbers);
    size_t count = visible_devices_number(list && strstr(list, "GPU-") ? NULL : list, NULL, gpus->count, numbers);
    struct visible_gpus kept = {allocate(count, sizeof *kept.items), count, gpus->hidden + gpus->count - count};
    for (size_t i = 0; i < gpus->count; i++)
        if (numbers[i] >= 0)
            kept.items[numbers[i]] = gpus->items[i];
    free(gpus->items);
    *gpus = kept;
}

struct visible_gpus visible_gpus_find(const char *nodes)
{
    struct visible_gpus gpus = {0};
    SCOPED(string_list) names = {0}, entries = {0};
    directory_list(nodes, &names);
    uint64_t node;
    for (size_t i = 0; i < names.count; i++)
        if (parse_decimal(names.items[i], &node))
            add_if_gpu(&gpus, nodes, (unsigned)node);

    /* The HSA runtime, unlike HIP, allows blanks around its entries. */
    const char *list = getenv("ROCR_VISIBLE_DEVICES");
    string_list_split(&entries, list ? list : "", ", ");
    OWNED char *bare_list = string_list_join(&entries, ",");
    apply_visibility(&gpus, bare_list);
    apply_visibility(&gpus, hip_visible_devices());
    return gpus;
}

void visible_gpus_destroy(struct visible_gpus *gpus)
{
    free(gpus->items);
}
