/* Allocating and mapping GPU memory. The caller chooses the address, which also serves as the handle. */
#include "tests/vgpu/driver/kfd.h"

#include "tests/vgpu/device/host.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    KIND_VRAM = KFD_IOC_ALLOC_MEM_FLAGS_VRAM,
    KIND_USER = KFD_IOC_ALLOC_MEM_FLAGS_USERPTR,
    KIND_DOORBELL = KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL,
    KIND_MASK =
        KIND_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_GTT | KIND_USER | KIND_DOORBELL | KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP,
    PAGE_MASK = (1 << GPU_PAGE_SHIFT) - 1,
};
#define FLAG_WRITABLE (UINT32_C(1) << 31) /* The header's own shifts a signed 1 that far. */

static uint64_t free_memory(const struct driver *driver, const struct gpu *gpu)
{
    return setup_memory_bytes(gpu->chip) - driver->memory_in_use[gpu->index];
}

/* Gives the device its view, since the caller's may be PROT_NONE. Sets where the caller finds the memory in the file.
 */
static int back(const struct kfd_call *call, struct allocation *allocation, __u64 *offset)
{
    struct driver *driver = call->driver;
    if (allocation->kind == KIND_USER) {
        /* Pinning fails on addresses that the process does not have. */
        allocation->host = host_pointer(*offset);
        return msync(allocation->host, allocation->size, MS_ASYNC) == 0 ? 0 : EFAULT;
    }
    if (allocation->kind == KIND_DOORBELL) {
        allocation->host = (char *)driver->doorbells[allocation->owner];
        *offset = driver_doorbell_offset(allocation->owner);
        return allocation->size == DOORBELLS * sizeof(uint64_t) ? 0 : EINVAL;
    }
    *offset = driver->next_offset;
    allocation->host = driver_map(call->descriptor, *offset, allocation->size);
    if (!allocation->host)
        return ENOMEM;
    driver->next_offset += allocation->size;
    if (allocation->kind == KIND_VRAM)
        driver->memory_in_use[allocation->owner] += allocation->size;
    return 0;
}

static void release(struct driver *driver, const struct allocation *allocation)
{
    if (allocation->kind == KIND_USER || allocation->kind == KIND_DOORBELL)
        return;
    madvise(allocation->host, allocation->size, MADV_REMOVE);
    munmap(allocation->host, allocation->size);
    if (allocation->kind == KIND_VRAM)
        driver->memory_in_use[allocation->owner] -= allocation->size;
}

int kfd_allocate_memory(const struct kfd_call *call)
{
    struct kfd_ioctl_alloc_memory_of_gpu_args *request = call->arguments;
    const struct gpu *gpu = driver_find_gpu(call->driver, request->gpu_id);
    if (!gpu || !request->size || !request->va_addr || request->va_addr & PAGE_MASK)
        return EINVAL;
    struct allocation allocation = {.address = request->va_addr,
                                    .size = (request->size + PAGE_MASK) & ~(uint64_t)PAGE_MASK,
                                    .rights =
                                        ACCESS_READ | (request->flags & FLAG_WRITABLE ? ACCESS_WRITE : 0) |
                                        (request->flags & KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE ? ACCESS_EXECUTE : 0),
                                    .kind = request->flags & KIND_MASK,
                                    .owner = gpu->index};
    if (allocation.kind == KIND_VRAM && allocation.size > free_memory(call->driver, gpu))
        return ENOMEM;
    int error = back(call, &allocation, &request->mmap_offset);
    if (error)
        return error;
    error = address_space_add(gpu->space, &allocation);
    if (error)
        release(call->driver, &allocation);
    request->handle = allocation.address;
    return error;
}

static struct allocation *find(const struct kfd_call *call, uint64_t handle)
{
    struct allocation *allocation = address_space_find(&call->driver->machine->space, handle);
    return allocation && allocation->address == handle ? allocation : NULL;
}

int kfd_free_memory(const struct kfd_call *call)
{
    const struct kfd_ioctl_free_memory_of_gpu_args *request = call->arguments;
    struct allocation *allocation = find(call, request->handle);
    if (!allocation)
        return EINVAL;
    if (allocation->address == call->driver->mailbox_page)
        return EPERM;
    release(call->driver, allocation);
    address_space_remove(&call->driver->machine->space, allocation);
    return 0;
}

/* The requests to map and to unmap have one layout. */
static int change_mapping(const struct kfd_call *call, bool mapped)
{
    struct kfd_ioctl_map_memory_to_gpu_args *request = call->arguments;
    const uint32_t *gpu_ids = host_pointer(request->device_ids_array_ptr);
    struct allocation *allocation = find(call, request->handle);
    if (!allocation)
        return EINVAL;
    for (; request->n_success < request->n_devices; request->n_success++) {
        const struct gpu *gpu = driver_find_gpu(call->driver, gpu_ids[request->n_success]);
        if (!gpu)
            return EINVAL;
        uint32_t bit = UINT32_C(1) << gpu->index;
        allocation->mapped_gpus = mapped ? allocation->mapped_gpus | bit : allocation->mapped_gpus & ~bit;
    }
    return 0;
}

int kfd_map_memory(const struct kfd_call *call)
{
    return change_mapping(call, true);
}

int kfd_unmap_memory(const struct kfd_call *call)
{
    call->driver->machine->space.revocations++;
    return change_mapping(call, false);
}

/* RCCL names its buffers for other processes even when it has none. No process can import one by that name. */
int kfd_export_memory(const struct kfd_call *call)
{
    struct {
        uint64_t handle;
        uint64_t name[2];
    } *request = call->arguments;
    const struct allocation *allocation = find(call, request->handle);
    if (!allocation || allocation->kind == KIND_USER)
        return EINVAL;
    request->name[0] = call->driver->file_inode;
    request->name[1] = allocation->address;
    return 0;
}

int kfd_available_memory(const struct kfd_call *call)
{
    struct kfd_ioctl_get_available_memory_args *request = call->arguments;
    const struct gpu *gpu = driver_find_gpu(call->driver, request->gpu_id);
    if (!gpu)
        return EINVAL;
    request->available = free_memory(call->driver, gpu);
    return 0;
}
