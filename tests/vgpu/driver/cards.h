/* The GPUs as PCI and DRM devices: their folders in /sys, which ROCm SMI and RCCL read, and their render nodes. */
#pragma once

#include "tests/vgpu/setup.h"

enum { AMD_VENDOR_ID = 0x1002, FIRST_RENDER_MINOR = 128 };

struct card {
    unsigned domain, bus;
    unsigned partition; /* within the package, which the driver passes off as the PCI function */
    uint64_t unique_id;
};

struct card card_of(const struct setup *setup, unsigned gpu);

void cards_add_files(const struct setup *setup);
