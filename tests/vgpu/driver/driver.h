/* The kernel driver's side of /dev/kfd and the render nodes. All of them are one sparse file in memory, which also
 * holds the GPUs' memory and doorbells, so that the runtimes' mmap calls work as they are. */
#pragma once

#include "tests/vgpu/device/machine.h"

#include <sys/types.h>

enum { DOORBELLS = 1024 };

struct driver {
    struct machine *machine;
    int file;
    dev_t file_device;
    ino_t file_inode;
    _Atomic uint64_t *doorbells[GPU_LIMIT];

    /* Guarded by the machine's lock. */
    uint64_t next_offset;
    uint64_t memory_in_use[GPU_LIMIT];
    uint64_t mailbox_page;
};

/* The machine that the environment asks for. Stops the process if that makes no sense. */
const struct setup *driver_setup(void);

/* rocprofiler-sdk samples only on a driver of version 1.16, and the runtime only on one that serves debuggers. Such a
 * driver also shares memory through dma-buf and reports a queue's errors another way, which this one does not. So it
 * makes those claims only to a process that has turned the SDK's sampling on. */
bool driver_claims_sampling(void);

/* The process's driver, made on first use. A forked child gets its own. */
struct driver *driver_get(void);

/* The driver if `descriptor` is one of its device files, and otherwise NULL. */
struct driver *driver_behind(int descriptor);

/* Where a GPU's doorbells lie in the file. The low 32 bits are 0, which libhsakmt relies on. */
uint64_t driver_doorbell_offset(unsigned gpu);

/* The device's own view of a part of the file, or NULL. */
void *driver_map(int descriptor, uint64_t offset, uint64_t size);

/* The GPU that has this id, or NULL. */
struct gpu *driver_find_gpu(const struct driver *driver, uint32_t gpu_id);
