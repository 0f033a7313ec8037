#include "tests/vgpu/driver/cards.h"

#include "tests/vgpu/driver/files.h"

#include <inttypes.h>

enum { FIRST_PCI_BUS = 3, PCI_BUS_STEP = 0x10, CLASS_DISPLAY = 0x030000, CLASS_ACCELERATOR = 0x120000 };
#define FIRST_UNIQUE_ID UINT64_C(0x7667707500000001)

#define ADD_LINE(folder, name, format, ...) file_print(file_add(folder, FILE_TEXT, name), format "\n", ##__VA_ARGS__)

/* Partitions fill one package after another. */
struct card card_of(const struct setup *setup, unsigned gpu)
{
    const struct virtual_chip *chip = setup->chips[gpu];
    unsigned first = 0;
    unsigned earlier = 0;
    for (unsigned other = 0; other <= gpu; other++) {
        if (setup->chips[other] == chip && earlier++ % chip->partitions == 0)
            first = other;
    }
    return (struct card){.domain = (unsigned)setup->pci_domain,
                         .bus = FIRST_PCI_BUS + first * PCI_BUS_STEP,
                         .partition = (earlier - 1) % chip->partitions,
                         .unique_id = FIRST_UNIQUE_ID + first};
}

/* There are no sensors: nothing here has a temperature or draws power. */
static void add_amdgpu_attributes(struct file *device, const struct virtual_chip *chip, struct card card)
{
    uint64_t memory = setup_memory_bytes(chip) * chip->partitions;
    ADD_LINE(device, "product_name", "%s", chip->product);
    ADD_LINE(device, "unique_id", "%016" PRIx64, card.unique_id);
    ADD_LINE(device, "mem_info_vram_total", "%" PRIu64, memory);
    ADD_LINE(device, "mem_info_vis_vram_total", "%" PRIu64, memory);
    ADD_LINE(device, "pp_dpm_sclk", "0: %uMhz *", chip->clock_mhz);
    ADD_LINE(device, "pp_dpm_mclk", "0: %uMhz *", chip->memory_clock_mhz);
    /* A Radeon counts only at a stable level. */
    ADD_LINE(device, "power_dpm_force_performance_level", "%s",
             chip->generation == CHIP_GFX9 ? "auto" : "profile_standard");
    if (chip->xccs * chip->partitions > 1) {
        ADD_LINE(device, "current_compute_partition", "%s", chip->partitions > 1 ? "CPX" : "SPX");
        ADD_LINE(device, "current_memory_partition", "NPS1");
    }
}

/* Each package has a root complex to itself. */
static struct file *add_pci_device(const struct virtual_chip *chip, struct card card)
{
    struct file *complex = file_add(NULL, FILE_FOLDER, "sys/devices/pci%04x:%02x", card.domain, card.bus);
    struct file *bus = file_add(complex, FILE_FOLDER, "pci_bus/%04x:%02x", card.domain, card.bus);
    struct file *device = file_add(complex, FILE_FOLDER, "%04x:%02x:00.0", card.domain, card.bus);
    file_add(NULL, FILE_LINK, "sys/class/pci_bus/%s", bus->name)->target = bus;
    file_add(NULL, FILE_LINK, "sys/bus/pci/devices/%s", device->name)->target = device;

    ADD_LINE(device, "class", "0x%06x", chip->generation == CHIP_GFX9 ? CLASS_ACCELERATOR : CLASS_DISPLAY);
    ADD_LINE(device, "vendor", "0x%04x", AMD_VENDOR_ID);
    ADD_LINE(device, "device", "0x%04x", chip->device_id);
    ADD_LINE(device, "subsystem_vendor", "0x%04x", AMD_VENDOR_ID);
    ADD_LINE(device, "subsystem_device", "0x%04x", chip->device_id);
    ADD_LINE(device, "revision", "0x01");
    ADD_LINE(device, "numa_node", "0");
    ADD_LINE(device, "max_link_speed", "16.0 GT/s PCIe");
    ADD_LINE(device, "max_link_width", "16");
    add_amdgpu_attributes(device, chip, card);
    return device;
}

static void add_drm_minor(struct file *class, struct file *device, const char *prefix, unsigned minor)
{
    struct file *folder = file_add(device, FILE_FOLDER, "drm/%s%u", prefix, minor);
    file_add(folder, FILE_LINK, "device")->target = device;
    file_add(class, FILE_LINK, "%s", folder->name)->target = folder;
}

void cards_add_files(const struct setup *setup)
{
    struct file *class = file_add(NULL, FILE_FOLDER, "sys/class/drm");
    struct file *nodes = file_add(NULL, FILE_FOLDER, "dev/dri");
    for (unsigned gpu = 0; gpu < setup->gpu_count; gpu++) {
        struct card card = card_of(setup, gpu);
        /* Only a package's first partition is on the PCI bus. */
        struct file *device = card.partition ? file_add(NULL, FILE_FOLDER, "sys/devices/platform/amdgpu_xcp_%u", gpu)
                                             : add_pci_device(setup->chips[gpu], card);
        add_drm_minor(class, device, "card", gpu);
        add_drm_minor(class, device, "renderD", FIRST_RENDER_MINOR + gpu);
        file_add(nodes, FILE_DEVICE, "renderD%u", FIRST_RENDER_MINOR + gpu)->gpu = (int)gpu;
    }
}
