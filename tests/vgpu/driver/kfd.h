/* The requests of /dev/kfd. Each returns 0 or an errno value. */
#pragma once

#include "tests/vgpu/driver/driver.h"

#include <linux/kfd_ioctl.h>

struct kfd_call {
    struct driver *driver;
    int descriptor;
    void *arguments;
};

int kfd_ioctl(const struct kfd_call *call, unsigned number);

/* The handlers that are not in kfd.c. They run under the machine's lock. */
int kfd_allocate_memory(const struct kfd_call *call);
int kfd_free_memory(const struct kfd_call *call);
int kfd_map_memory(const struct kfd_call *call);
int kfd_unmap_memory(const struct kfd_call *call);
int kfd_export_memory(const struct kfd_call *call);
int kfd_available_memory(const struct kfd_call *call);
int kfd_create_queue(const struct kfd_call *call);
int kfd_update_queue(const struct kfd_call *call);
int kfd_destroy_queue(const struct kfd_call *call);
int kfd_set_trap_handler(const struct kfd_call *call);
int kfd_sample(const struct kfd_call *call);
