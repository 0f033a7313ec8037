/* The AMD GPUs that a program started from here would see. It reads the driver's topology in sysfs, which takes far
 * less time than starting the runtime and leaves no trace on the devices. */
#pragma once

#include "counters/metrics/chip.h"

#include <stddef.h>

#define KFD_TOPOLOGY_NODES "/sys/devices/virtual/kfd/kfd/topology/nodes"

struct visible_gpu {
    unsigned node;         /* the driver's number, which is the GPU_ID column */
    unsigned render_minor; /* /dev/dri/renderD<this> */
    struct chip chip;      /* with this device's own figures */
};

struct visible_gpus {
    struct visible_gpu *items;
    size_t count;
    size_t hidden; /* those that ROCR_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES leaves out */
};

/* `nodes` is KFD_TOPOLOGY_NODES. Without a driver there are none. */
struct visible_gpus visible_gpus_find(const char *nodes);
void visible_gpus_destroy(struct visible_gpus *gpus);
