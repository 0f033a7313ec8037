#include "tests/vgpu/setup.h"

#include "tests/vgpu/registers.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL_NS_LIMIT UINT64_C(3600000000000)

static uint64_t memory_mib;

static const char *variable(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static bool parse_number(const char *text, uint64_t limit, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && *number <= limit;
}

static const char *read_chips(struct setup *setup)
{
    unsigned listed = 0;
    for (const char *name = variable(SETUP_ARCH, "gfx908");; name++) {
        size_t length = strcspn(name, ",");
        if (listed == GPU_LIMIT)
            return "--arch lists more than 8 GPUs";
        setup->chips[listed] = virtual_chip_find(name, length);
        if (!setup->chips[listed++])
            return "--arch takes " SETUP_ARCH_VALUES ", or several of them with commas between";
        if (setup->chips[listed - 1]->generation != CHIP_GFX9 && !setup->skip_kernels)
            return "the interpreter knows no RDNA code; give --skip-kernels with gfx1100 and gfx1201";
        name += length;
        if (!*name)
            break;
    }

    uint64_t count = listed;
    const char *gpus = variable(SETUP_GPUS, NULL);
    if (gpus && (!parse_number(gpus, GPU_LIMIT, &count) || count == 0))
        return "--gpus takes a number from 1 to 8";
    if (count < listed)
        return "--arch lists more GPUs than --gpus allows";
    setup->gpu_count = count;
    for (unsigned i = listed; i < count; i++)
        setup->chips[i] = setup->chips[i % listed];
    return NULL;
}

static uint32_t blocks_named(const char *name)
{
    uint32_t blocks = 0;
    for (unsigned block = 0; block < BLOCK_COUNT; block++) {
        if (strcmp(name, "all") == 0 || strcmp(name, block_names[block]) == 0)
            blocks |= UINT32_C(1) << block;
    }
    return blocks;
}

uint64_t setup_memory_bytes(const struct virtual_chip *chip)
{
    return memory_mib ? memory_mib << 20 : (uint64_t)chip->memory_gib << 30;
}

const char *setup_read(struct setup *setup)
{
    const char *counters = variable(SETUP_COUNTERS, "model");
    *setup = (struct setup){.fingerprint = strcmp(counters, "fingerprint") == 0,
                            .skip_kernels = strcmp(variable(SETUP_SKIP_KERNELS, "0"), "0") != 0};
    if (!setup->fingerprint && strcmp(counters, "model") != 0)
        return "--counters takes model or fingerprint";
    if (!parse_number(variable(SETUP_KERNEL_NS, "0"), KERNEL_NS_LIMIT, &setup->kernel_ns))
        return "--kernel-ns takes a whole number of nanoseconds, up to an hour";
    if (!parse_number(variable(SETUP_PCI_DOMAIN, "0"), UINT16_MAX, &setup->pci_domain))
        return SETUP_PCI_DOMAIN " takes a whole number up to 65535";
    if (!parse_number(variable(SETUP_MEMORY_MIB, "0"), UINT32_MAX, &memory_mib))
        return SETUP_MEMORY_MIB " takes a whole number";
    const char *miscount = variable(SETUP_MISCOUNT, "");
    setup->miscounted = blocks_named(miscount);
    if (*miscount && !setup->miscounted)
        return "--miscount takes the name of a block, such as SQ or TCC, or all";
    snprintf(setup->dispatch_log, sizeof setup->dispatch_log, "%s", variable(SETUP_DISPATCH_LOG, ""));
    return read_chips(setup);
}
