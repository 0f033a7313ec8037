#include "tests/vgpu/driver/render_node.h"

#include "tests/vgpu/device/gpu.h"
#include "tests/vgpu/device/host.h"

#include <errno.h>
#include <libdrm/amdgpu_drm.h>
#include <string.h>

enum { VERSION_MAJOR = 3, VERSION_MINOR = 49, KHZ_PER_MHZ = 1000, PAGE_SIZE = 1 << GPU_PAGE_SHIFT };
#define LOWEST_ADDRESS UINT64_C(0x200000)
#define ADDRESS_LIMIT (UINT64_C(1) << 47)

/* AMDGPU_FAMILY_AI, _GC_11_0_0 and _GC_12_0_0, of which older headers have only the first. */
static const uint32_t families[] = {[CHIP_GFX9] = 141, [CHIP_GFX11] = 145, [CHIP_GFX12] = 152};

/* The caller asks twice: for the length, then for the text. */
static void answer_text(const char *text, char *buffer, __kernel_size_t *length)
{
    size_t needed = strlen(text);
    if (buffer)
        memcpy(buffer, text, needed < *length ? needed : *length);
    *length = needed;
}

static int get_version(struct drm_version *version)
{
    version->version_major = VERSION_MAJOR;
    version->version_minor = VERSION_MINOR;
    version->version_patchlevel = 0;
    answer_text("amdgpu", version->name, &version->name_len);
    answer_text("0", version->date, &version->date_len);
    answer_text("virtual AMD GPU", version->desc, &version->desc_len);
    return 0;
}

static int answer(const struct drm_amdgpu_info *request, const void *value, size_t size)
{
    void *buffer = host_pointer(request->return_pointer);
    memset(buffer, 0, request->return_size);
    memcpy(buffer, value, size < request->return_size ? size : request->return_size);
    return 0;
}

static int get_info(const struct virtual_chip *chip, const struct drm_amdgpu_info *request)
{
    const struct drm_amdgpu_info_device device = {.device_id = chip->device_id,
                                                  .pci_rev = 1,
                                                  .family = families[chip->generation],
                                                  .ids_flags = chip->is_apu ? AMDGPU_IDS_FLAGS_FUSION : 0,
                                                  .num_shader_engines = chip->shader_engines,
                                                  .num_shader_arrays_per_engine = chip->arrays_per_engine,
                                                  .gpu_counter_freq = NS_PER_SECOND / GPU_TICK_NS / KHZ_PER_MHZ,
                                                  .max_engine_clock = chip->clock_mhz * KHZ_PER_MHZ,
                                                  .max_memory_clock = chip->memory_clock_mhz * KHZ_PER_MHZ,
                                                  .cu_active_number = chip->xccs * chip->compute_units,
                                                  .virtual_address_offset = LOWEST_ADDRESS,
                                                  .virtual_address_max = ADDRESS_LIMIT,
                                                  .virtual_address_alignment = PAGE_SIZE,
                                                  .vram_bit_width = chip->memory_bits};
    switch (request->query) {
    case AMDGPU_INFO_ACCEL_WORKING:
        return answer(request, &(uint32_t){1}, sizeof(uint32_t));
    case AMDGPU_INFO_READ_MMR_REG:
        return answer(request, &(uint32_t){0}, sizeof(uint32_t));
    case AMDGPU_INFO_DEV_INFO:
        return answer(request, &device, sizeof device);
    default:
        return EINVAL;
    }
}

int render_node_ioctl(const struct virtual_chip *chip, unsigned number, void *arguments)
{
    switch (number) {
    case _IOC_NR(DRM_IOCTL_VERSION):
        return get_version(arguments);
    case _IOC_NR(DRM_IOCTL_GET_CLIENT):
        ((struct drm_client *)arguments)->auth = 1;
        return 0;
    case _IOC_NR(DRM_IOCTL_AMDGPU_INFO):
        return get_info(chip, arguments);
    default:
        return EINVAL;
    }
}
