#include "cli/launch/visible_gpus.h"

#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"
#include "common/visible_devices.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum property {
    SIMD_COUNT,
    SIMD_PER_CU,
    ARRAY_COUNT,
    ARRAYS_PER_ENGINE,
    XCC_COUNT,
    WAVE_SIZE,
    WAVES_PER_SIMD,
    TARGET_VERSION,
    RENDER_MINOR,
    PROPERTY_COUNT
};

static const char *const property_names[PROPERTY_COUNT] = {
    [SIMD_COUNT] = "simd_count",
    [SIMD_PER_CU] = "simd_per_cu",
    [ARRAY_COUNT] = "array_count",
    [ARRAYS_PER_ENGINE] = "simd_arrays_per_engine",
    [XCC_COUNT] = "num_xcc",
    [WAVE_SIZE] = "wave_front_size",
    [WAVES_PER_SIMD] = "max_waves_per_simd",
    [TARGET_VERSION] = "gfx_target_version",
    [RENDER_MINOR] = "drm_render_minor",
};

/* The driver refuses to show a device that the job's control group denies, so such a one stays all zero. */
static void read_properties(const char *nodes, unsigned node, uint32_t values[PROPERTY_COUNT])
{
    char *path = format_string("%s/%u/properties", nodes, node);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        char *value = line;
        const char *name = strsep(&value, " ");
        for (size_t i = 0; i < PROPERTY_COUNT && value; i++)
            if (strcmp(name, property_names[i]) == 0)
                values[i] = (uint32_t)strtoul(value, NULL, 10);
    }
    fclose(file);
}

static struct chip describe_chip(const uint32_t values[PROPERTY_COUNT])
{
    /* 90010 is gfx90a: two decimal digits for each part, of which the name has the last two in hexadecimal. */
    uint32_t version = values[TARGET_VERSION];
    struct device device = {0};
    snprintf(device.arch, sizeof device.arch, "gfx%" PRIu32 "%" PRIx32 "%" PRIx32, version / 10000, version / 100 % 100,
             version % 100);
    if (values[SIMD_PER_CU] && values[ARRAYS_PER_ENGINE]) {
        device.simd_per_cu = values[SIMD_PER_CU];
        device.compute_units = values[SIMD_COUNT] / values[SIMD_PER_CU];
        device.arrays_per_engine = values[ARRAYS_PER_ENGINE];
        device.shader_engines = values[ARRAY_COUNT] / values[ARRAYS_PER_ENGINE];
        device.max_waves_per_cu = values[WAVES_PER_SIMD] * values[SIMD_PER_CU];
        device.wave_size = values[WAVE_SIZE];
        device.xccs = values[XCC_COUNT] ? values[XCC_COUNT] : 1;
    }
    struct chip chip;
    device_describe_chip(&device, &chip);
    return chip;
}

/* A list with UUIDs keeps all, which at worst checks names against one model too many. */
static void apply_visibility(struct visible_gpus *gpus, const char *list)
{
    int64_t *numbers = allocate(gpus->count, sizeof *numbers);
    size_t count = visible_devices_number(list && strstr(list, "GPU-") ? NULL : list, NULL, gpus->count, numbers);
    struct visible_gpus kept = {allocate(count, sizeof *kept.items), count, gpus->hidden + gpus->count - count};
    for (size_t i = 0; i < gpus->count; i++)
        if (numbers[i] >= 0)
            kept.items[numbers[i]] = gpus->items[i];
    free(numbers);
    free(gpus->items);
    *gpus = kept;
}

struct visible_gpus visible_gpus_find(const char *nodes)
{
    struct visible_gpus gpus = {0};
    struct string_list names = {0};
    directory_list(nodes, &names);
    for (size_t i = 0; i < names.count; i++) {
        uint64_t node = 0;
        uint32_t values[PROPERTY_COUNT] = {0};
        if (parse_decimal(names.items[i], &node))
            read_properties(nodes, (unsigned)node, values);
        if (values[SIMD_COUNT] && values[TARGET_VERSION])
            *APPEND(gpus.items, gpus.count) = (struct visible_gpu){
                .node = (unsigned)node, .render_minor = values[RENDER_MINOR], .chip = describe_chip(values)};
    }
    string_list_destroy(&names);

    /* The HSA runtime, unlike HIP, allows blanks around its entries. */
    const char *list = getenv("ROCR_VISIBLE_DEVICES");
    string_list_split(&names, list ? list : "", ", ");
    char *bare_list = string_list_join(&names, ",");
    apply_visibility(&gpus, bare_list);
    apply_visibility(&gpus, hip_visible_devices());
    string_list_destroy(&names);
    free(bare_list);
    return gpus;
}

struct chip *visible_chips(size_t *count)
{
    struct visible_gpus gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
    struct chip *chips = allocate(gpus.count + 1, sizeof *chips);
    for (size_t i = 0; i < gpus.count; i++)
        chips[i] = gpus.items[i].chip;
    *count = gpus.count;
    free(gpus.items);
    return chips;
}
