#include "tests/vgpu/driver/topology.h"

#include "tests/vgpu/device/gpu.h"
#include "tests/vgpu/driver/cards.h"
#include "tests/vgpu/driver/driver.h"
#include "tests/vgpu/driver/files.h"

#include <inttypes.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    CPU_NODE = 0,
    CPU_CLOCK_MHZ = 3000,
    PCI_BUS_SHIFT = 8,
    CAPABILITY_AQL_DOORBELLS = 2 << 12,
    CAPABILITY_SRAM_ECC = 1 << 26,
    CAPABILITY_DEBUG_FIRMWARE = 1 << 29,
    HEAP_SYSTEM = 0,
    HEAP_VISIBLE_VRAM = 1,
    CACHE_OF_GPU_DATA = 9,
    LINK_ENABLED = 1,
};
#define FIRST_HIVE_ID UINT64_C(0x6869766500000001)
#define FIRST_SIMD_ID UINT64_C(0x80001000)
#define SIMD_ID_STEP UINT64_C(0x1000)

struct property {
    const char *name; /* NULL ends a list */
    uint64_t value;
};

/* Links that go through a third node are listed apart from the direct ones. */
static const struct link_kind {
    bool is_direct;
    unsigned type;
    unsigned weight;
    unsigned megabytes_per_second;
} pci_express = {true, 2, 20, 32000}, through_host = {false, 2, 40, 32000}, xgmi = {true, 11, 15, 50000};

/* How many of each a node has so far. */
struct parts {
    unsigned caches;
    unsigned io_links;
    unsigned p2p_links;
};

static void add_properties(struct file *file, const struct property *properties)
{
    for (; properties->name; properties++)
        file_print(file, "%s %" PRIu64 "\n", properties->name, properties->value);
}

static const struct virtual_chip *chip_of(const struct setup *setup, unsigned node)
{
    return node == CPU_NODE ? NULL : setup->chips[node - 1];
}

static uint64_t first_simd_of(unsigned node)
{
    return FIRST_SIMD_ID + (node - 1) * SIMD_ID_STEP;
}

/* Instinct GPUs of one model are joined by xGMI. 0 for a node that is joined to none. */
static uint64_t hive_of(const struct setup *setup, unsigned node)
{
    const struct virtual_chip *chip = chip_of(setup, node);
    unsigned members = 0;
    unsigned last = 0;
    for (unsigned gpu = 0; gpu < setup->gpu_count; gpu++) {
        if (setup->chips[gpu] == chip && chip->generation == CHIP_GFX9) {
            members++;
            last = gpu;
        }
    }
    return members > 1 ? FIRST_HIVE_ID + last : 0;
}

static const struct link_kind *link_between(const struct setup *setup, unsigned from, unsigned to)
{
    if (from == CPU_NODE || to == CPU_NODE)
        return chip_of(setup, from == CPU_NODE ? to : from)->is_apu ? &xgmi : &pci_express;
    return hive_of(setup, from) && hive_of(setup, from) == hive_of(setup, to) ? &xgmi : &through_host;
}

static void add_link(struct file *folder, const struct link_kind *kind, unsigned from, unsigned to, struct parts *parts)
{
    add_properties(kind->is_direct ? file_add(folder, FILE_TEXT, "io_links/%u/properties", parts->io_links++)
                                   : file_add(folder, FILE_TEXT, "p2p_links/%u/properties", parts->p2p_links++),
                   (const struct property[]){{"type", kind->type},
                                             {"version_major", 0},
                                             {"version_minor", 0},
                                             {"node_from", from},
                                             {"node_to", to},
                                             {"weight", kind->weight},
                                             {"min_latency", 0},
                                             {"max_latency", 0},
                                             {"min_bandwidth", kind->megabytes_per_second},
                                             {"max_bandwidth", kind->megabytes_per_second},
                                             {"recommended_transfer_size", 0},
                                             {"flags", LINK_ENABLED},
                                             {0}});
}

static void add_memory_bank(struct file *folder, const struct virtual_chip *chip)
{
    uint64_t size = chip ? setup_memory_bytes(chip) : (uint64_t)get_phys_pages() * getpagesize();
    add_properties(file_add(folder, FILE_TEXT, "mem_banks/0/properties"),
                   (const struct property[]){{"heap_type", chip ? HEAP_VISIBLE_VRAM : HEAP_SYSTEM},
                                             {"size_in_bytes", size},
                                             {"flags", 0},
                                             {"width", chip ? chip->memory_bits : 64},
                                             {"mem_clk_max", chip ? chip->memory_clock_mhz : 3200},
                                             {0}});
}

/* One of each level stands for all, as the runtimes look only at those of the first SIMD. */
static void add_caches(struct file *folder, const struct virtual_chip *chip, unsigned node, struct parts *parts)
{
    const uint32_t sizes[] = {chip->l1_kib, chip->l2_kib, chip->l3_kib};
    for (; parts->caches < sizeof sizes / sizeof *sizes && sizes[parts->caches]; parts->caches++) {
        add_properties(file_add(folder, FILE_TEXT, "caches/%u/properties", parts->caches),
                       (const struct property[]){{"processor_id_low", first_simd_of(node)},
                                                 {"level", parts->caches + 1},
                                                 {"size", sizes[parts->caches]},
                                                 {"cache_line_size", chip->cache_line_bytes},
                                                 {"cache_lines_per_tag", 0},
                                                 {"association", 0},
                                                 {"latency", 0},
                                                 {"type", CACHE_OF_GPU_DATA},
                                                 {0}});
    }
}

/* What every node has. The CPU's has zeros for what describes a GPU. */
static void add_common_properties(struct file *file, const struct setup *setup, unsigned node, struct parts parts)
{
    bool is_gpu = node != CPU_NODE;
    const struct virtual_chip *chip = is_gpu ? chip_of(setup, node) : &(const struct virtual_chip){0};
    struct card card = is_gpu ? card_of(setup, node - 1) : (struct card){0};
    const struct property properties[] = {
        {"cpu_cores_count", is_gpu ? 0 : get_nprocs()},
        {"simd_count", chip->xccs * chip->compute_units * chip->simds_per_unit},
        {"mem_banks_count", 1},
        {"caches_count", parts.caches},
        {"io_links_count", parts.io_links},
        {"p2p_links_count", parts.p2p_links},
        {"cpu_core_id_base", 0},
        {"simd_id_base", is_gpu ? first_simd_of(node) : 0},
        {"max_waves_per_simd", chip->waves_per_simd},
        {"lds_size_in_kb", chip->lds_kib},
        {"gds_size_in_kb", 0},
        {"num_gws", is_gpu ? 64 : 0},
        {"wave_front_size", chip->wave_size},
        {"array_count", chip->xccs * chip->shader_engines * chip->arrays_per_engine},
        {"simd_arrays_per_engine", chip->arrays_per_engine},
        {"cu_per_simd_array", chip->units_per_array},
        {"simd_per_cu", chip->simds_per_unit},
        {"max_slots_scratch_cu", is_gpu ? 32 : 0},
        {"gfx_target_version", chip->target_version},
        {"vendor_id", is_gpu ? AMD_VENDOR_ID : 0},
        {"device_id", chip->device_id},
        {"location_id", card.bus << PCI_BUS_SHIFT | card.partition},
        {"domain", card.domain},
        {"drm_render_minor", is_gpu ? FIRST_RENDER_MINOR + node - 1 : 0},
        {"hive_id", is_gpu ? hive_of(setup, node) : 0},
        {"num_sdma_engines", chip->sdma_engines},
        {"num_sdma_xgmi_engines", chip->sdma_xgmi_engines},
        {"num_sdma_queues_per_engine", chip->sdma_queues_per_engine},
        {"num_cp_queues", chip->compute_queues},
        {"max_engine_clk_ccompute", CPU_CLOCK_MHZ},
        {0},
    };
    add_properties(file, properties);
}

/* The capabilities leave out what this driver lacks: shared virtual memory, and all that serves a debugger. */
static void add_gpu_properties(struct file *file, const struct virtual_chip *chip, struct card card)
{
    const struct property properties[] = {
        {"max_engine_clk_fcompute", chip->clock_mhz},
        {"local_mem_size", 0},
        {"fw_version", chip->firmware_version},
        {"capability", CAPABILITY_AQL_DOORBELLS | (chip->generation == CHIP_GFX9 ? CAPABILITY_SRAM_ECC : 0) |
                           (driver_claims_sampling() ? CAPABILITY_DEBUG_FIRMWARE : 0)},
        {"sdma_fw_version", 18},
        {"unique_id", card.unique_id + ((uint64_t)card.partition << 8)},
        {"num_xcc", chip->xccs},
        {0},
    };
    add_properties(file, properties);
}

static void add_node(struct file *folder, const struct setup *setup, unsigned node)
{
    const struct virtual_chip *chip = chip_of(setup, node);
    struct parts parts = {0};
    file_print(file_add(folder, FILE_TEXT, "gpu_id"), "%u\n", chip ? gpu_id_of(node - 1) : 0);
    file_print(file_add(folder, FILE_TEXT, "name"), "%s\n", chip ? chip->arch : "");
    file_add(folder, FILE_FOLDER, "caches");
    file_add(folder, FILE_FOLDER, "p2p_links");
    add_memory_bank(folder, chip);
    if (chip)
        add_caches(folder, chip, node, &parts);
    for (unsigned other = 0; other <= setup->gpu_count; other++) {
        if (other != node)
            add_link(folder, link_between(setup, node, other), node, other, &parts);
    }

    struct file *properties = file_add(folder, FILE_TEXT, "properties");
    add_common_properties(properties, setup, node, parts);
    if (chip)
        add_gpu_properties(properties, chip, card_of(setup, node - 1));
}

void topology_add_files(const struct setup *setup)
{
    struct file *kfd = file_add(file_add(NULL, FILE_FOLDER, "sys/devices/virtual/kfd"), FILE_FOLDER, "kfd");
    file_add(file_add(NULL, FILE_FOLDER, "sys/class/kfd"), FILE_LINK, "kfd")->target = kfd;
    file_add(kfd, FILE_FOLDER, "proc");
    file_print(file_add(kfd, FILE_TEXT, "topology/generation_id"), "1\n");
    add_properties(file_add(kfd, FILE_TEXT, "topology/system_properties"),
                   (const struct property[]){{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}, {0}});
    for (unsigned node = 0; node <= setup->gpu_count; node++)
        add_node(file_add(kfd, FILE_FOLDER, "topology/nodes/%u", node), setup, node);
}
