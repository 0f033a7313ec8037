#include "intercept/hsa/replay/memory_hooks.h"

#include "common/string_map.h"
#include "intercept/hsa/replay/host_writes.h"
#include "intercept/hsa/replay/ledger.h"
#include "intercept/hsa/tool.h"

static void (*want_room)(bool is_wanted);

/* The traits of each handle of virtual memory. */
static struct string_map handles;
static pthread_mutex_t handles_lock = PTHREAD_MUTEX_INITIALIZER;

/* A forked child has the hooks, and perhaps a lock that nobody will release. */
static bool counts(hsa_status_t status)
{
    return status == HSA_STATUS_SUCCESS && tool_is_active();
}

static struct hsa_gpu *owner_of(void *memory)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    hsa.amd_pointer_info(memory, &info, NULL, NULL, NULL);
    bool is_hosts = info.type == HSA_EXT_POINTER_TYPE_UNKNOWN || info.type == HSA_EXT_POINTER_TYPE_LOCKED;
    return is_hosts ? NULL : gpus_find(info.agentOwner);
}

static unsigned traits_of_pool(hsa_amd_memory_pool_t pool)
{
    uint32_t flags = 0;
    hsa.amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    return flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED ? 0 : EXTENT_FINE_GRAINED;
}

static struct memory_extent plain_extent(const void *memory, size_t bytes)
{
    uint64_t address = (uintptr_t)memory;
    return (struct memory_extent){.address = address, .bytes = bytes, .on_host = address, .key = address};
}

static void note_allocation(void *memory, size_t bytes, hsa_amd_memory_pool_t pool)
{
    struct memory_extent extent = plain_extent(memory, bytes);
    extent.owner = owner_of(memory);
    extent.pool = pool;
    extent.traits = traits_of_pool(pool);
    ledger_add(&extent);
}

/* Evaluates `call`, and if that fails does so again with our memory given back. */
#define WITH_ROOM(call)                                                                                                \
    __extension__({                                                                                                    \
        hsa_status_t result = (call);                                                                                  \
        if (result != HSA_STATUS_SUCCESS && tool_is_active()) {                                                        \
            want_room(true);                                                                                           \
            result = (call);                                                                                           \
            want_room(false);                                                                                          \
        }                                                                                                              \
        result;                                                                                                        \
    })

static hsa_status_t allocate_in_pool(hsa_amd_memory_pool_t pool, size_t bytes, uint32_t flags, void **memory)
{
    hsa_status_t status = WITH_ROOM(hsa.amd_memory_pool_allocate(pool, bytes, flags, memory));
    if (counts(status))
        note_allocation(*memory, bytes, pool);
    return status;
}

/* AMD's runtime gives a region and its pool the same handle. */
static hsa_status_t allocate_in_region(hsa_region_t region, size_t bytes, void **memory)
{
    hsa_status_t status = WITH_ROOM(hsa.memory_allocate(region, bytes, memory));
    if (counts(status))
        note_allocation(*memory, bytes, (hsa_amd_memory_pool_t){region.handle});
    return status;
}

#define RELEASE_HOOK(name)                                                                                             \
    static hsa_status_t name(void *memory)                                                                             \
    {                                                                                                                  \
        if (memory && tool_is_active())                                                                                \
            ledger_remove((uintptr_t)memory);                                                                          \
        return hsa.name(memory);                                                                                       \
    }

RELEASE_HOOK(memory_free)
RELEASE_HOOK(amd_memory_pool_free)
RELEASE_HOOK(amd_ipc_memory_detach)
RELEASE_HOOK(amd_interop_unmap_buffer)

static void note_owner(struct memory_extent *extent, const void *is_gpus)
{
    *(bool *)is_gpus |= extent->owner != NULL;
}

/* Some libraries lock a GPU's own memory, which the runtime may then take for the host's. */
static bool is_gpus(const void *memory)
{
    bool is_gpus = false;
    ledger_change((uintptr_t)memory, 1, note_owner, &is_gpus);
    return is_gpus;
}

static hsa_status_t unlock_memory(void *memory)
{
    if (memory && tool_is_active() && !is_gpus(memory))
        ledger_remove((uintptr_t)memory);
    return hsa.amd_memory_unlock(memory);
}

static void note_lock(void *on_host, size_t bytes, hsa_amd_memory_pool_t pool, const void *on_gpu)
{
    struct memory_extent extent = plain_extent(on_host, bytes);
    /* From a whole word on, so that its pointers are found. */
    size_t skew = extent.on_host % sizeof(void *);
    extent.address = (uintptr_t)on_gpu - skew;
    extent.on_host -= skew;
    extent.bytes += skew;
    extent.pool = pool;
    extent.traits = host_writes_is_copying() ? EXTENT_OF_COPY : 0;
    /* A GPU's memory is locked by libraries that are about to give it to a network card. */
    if (is_gpus(on_host))
        ledger_mark((uintptr_t)on_host, bytes, EXTENT_SHARED);
    else
        ledger_add(&extent);
}

static hsa_status_t lock_memory(void *memory, size_t bytes, hsa_agent_t *agents, int count, void **on_gpu)
{
    hsa_status_t status = hsa.amd_memory_lock(memory, bytes, agents, count, on_gpu);
    if (counts(status))
        note_lock(memory, bytes, (hsa_amd_memory_pool_t){0}, *on_gpu);
    return status;
}

static hsa_status_t lock_to_pool(void *memory, size_t bytes, hsa_agent_t *agents, int count, hsa_amd_memory_pool_t pool,
                                 uint32_t flags, void **on_gpu)
{
    hsa_status_t status = hsa.amd_memory_lock_to_pool(memory, bytes, agents, count, pool, flags, on_gpu);
    if (counts(status))
        note_lock(memory, bytes, pool, *on_gpu);
    return status;
}

static void grow_to(struct memory_extent *extent, const void *context)
{
    const struct memory_extent *wanted = context;
    if (!extent->owner && extent->address <= wanted->address && extent_end(wanted) > extent_end(extent))
        extent->bytes = extent_end(wanted) - extent->address;
}

/* Managed memory is the host's own, of which the runtime hears only this. Advice on it comes here too. */
static hsa_status_t set_svm_attributes(void *memory, size_t bytes, hsa_amd_svm_attribute_pair_t *pairs, size_t count)
{
    hsa_status_t status = hsa.amd_svm_attributes_set(memory, bytes, pairs, count);
    struct memory_extent extent = plain_extent(memory, bytes);
    extent.traits = EXTENT_MANAGED;
    if (counts(status) && !ledger_change(extent.address, 1, grow_to, &extent))
        ledger_add(&extent);
    return status;
}

static void open_to(struct memory_extent *extent, const void *agent)
{
    struct hsa_gpu *gpu = gpus_find(*(const hsa_agent_t *)agent);
    if (gpu && extent->traits & EXTENT_NO_ACCESS) {
        extent->owner = gpu;
        extent->traits &= ~EXTENT_NO_ACCESS;
    }
    if (gpu && extent->owner && extent->owner != gpu)
        extent->traits |= EXTENT_OPEN;
}

static hsa_status_t allow_access(uint32_t count, const hsa_agent_t *agents, const uint32_t *flags, const void *memory)
{
    hsa_status_t status = hsa.amd_agents_allow_access(count, agents, flags, memory);
    for (uint32_t i = 0; counts(status) && i < count; i++)
        ledger_change((uintptr_t)memory, 1, open_to, &agents[i]);
    return status;
}

static hsa_status_t note_export(hsa_status_t status, const void *memory, size_t bytes)
{
    if (counts(status))
        ledger_mark((uintptr_t)memory, bytes, EXTENT_SHARED);
    return status;
}

static hsa_status_t create_ipc_handle(void *memory, size_t bytes, hsa_amd_ipc_memory_t *handle)
{
    return note_export(hsa.amd_ipc_memory_create(memory, bytes, handle), memory, bytes);
}

static hsa_status_t export_dmabuf(const void *memory, size_t bytes, int *descriptor, uint64_t *offset)
{
    return note_export(hsa.amd_portable_export_dmabuf(memory, bytes, descriptor, offset), memory, bytes);
}

static hsa_status_t export_dmabuf_v2(const void *memory, size_t bytes, int *descriptor, uint64_t *offset,
                                     uint64_t flags)
{
    return note_export(hsa.amd_portable_export_dmabuf_v2(memory, bytes, descriptor, offset, flags), memory, bytes);
}

/* The GPU that has the memory may not have it mapped in this process, and so could not copy it. */
static void note_import(void *memory, size_t bytes, const hsa_agent_t *agents, uint32_t count)
{
    struct memory_extent extent = plain_extent(memory, bytes);
    extent.owner = owner_of(memory);
    for (uint32_t i = 0; extent.owner && i < count; i++)
        extent.owner = gpus_find(agents[i]) ? gpus_find(agents[i]) : extent.owner;
    extent.traits = EXTENT_SHARED;
    ledger_add(&extent);
}

static hsa_status_t attach_ipc_memory(const hsa_amd_ipc_memory_t *handle, size_t bytes, uint32_t count,
                                      const hsa_agent_t *agents, void **memory)
{
    hsa_status_t status = hsa.amd_ipc_memory_attach(handle, bytes, count, agents, memory);
    if (counts(status))
        note_import(*memory, bytes, agents, count);
    return status;
}

static hsa_status_t map_interop_buffer(uint32_t count, hsa_agent_t *agents, int handle, uint32_t flags, size_t *bytes,
                                       void **memory, size_t *metadata_bytes, const void **metadata)
{
    hsa_status_t status =
        hsa.amd_interop_map_buffer(count, agents, handle, flags, bytes, memory, metadata_bytes, metadata);
    if (counts(status))
        note_import(*memory, *bytes, agents, count);
    return status;
}

/* Keeps those of its traits that are in `kept`, adds others, and returns them all. */
static unsigned change_handle(uint64_t handle, unsigned kept, unsigned added)
{
    pthread_mutex_lock(&handles_lock);
    struct string_map_entry *entry = string_map_insert(&handles, &handle, sizeof handle, NULL);
    unsigned traits = ((unsigned)entry->number & kept) | added;
    entry->number = traits;
    pthread_mutex_unlock(&handles_lock);
    return traits;
}

static hsa_status_t create_handle(hsa_amd_memory_pool_t pool, size_t bytes, int type, uint64_t flags, uint64_t *handle)
{
    hsa_status_t status = WITH_ROOM(hsa.amd_vmem_handle_create(pool, bytes, type, flags, handle));
    if (counts(status))
        change_handle(*handle, 0, traits_of_pool(pool));
    return status;
}

static hsa_status_t export_handle(int *descriptor, uint64_t handle, uint64_t flags)
{
    hsa_status_t status = hsa.amd_vmem_export_shareable_handle(descriptor, handle, flags);
    if (counts(status))
        ledger_mark(handle, 0, change_handle(handle, ~0U, EXTENT_SHARED));
    return status;
}

static hsa_status_t import_handle(int descriptor, uint64_t *handle)
{
    hsa_status_t status = hsa.amd_vmem_import_shareable_handle(descriptor, handle);
    if (counts(status))
        change_handle(*handle, 0, EXTENT_SHARED);
    return status;
}

static hsa_status_t map_handle(void *address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags)
{
    hsa_status_t status = hsa.amd_vmem_map(address, bytes, offset, handle, flags);
    if (counts(status))
        ledger_add(&(struct memory_extent){.address = (uintptr_t)address,
                                           .bytes = bytes,
                                           .key = handle,
                                           .traits = change_handle(handle, ~0U, 0) | EXTENT_MAPPED | EXTENT_NO_ACCESS});
    return status;
}

static hsa_status_t unmap_handles(void *address, size_t bytes)
{
    if (bytes > 0 && tool_is_active())
        ledger_remove_range((uintptr_t)address, bytes);
    return hsa.amd_vmem_unmap(address, bytes);
}

/* The owner of a mapping is a GPU that may use it, and so can copy it. */
static void set_right(struct memory_extent *extent, const void *context)
{
    const struct memory_access *right = context;
    bool writes = right->permissions & HSA_ACCESS_PERMISSION_WO;
    if (right->permissions != 0)
        open_to(extent, &right->agent);
    if (!extent->owner || extent->owner->agent.handle != right->agent.handle)
        return;
    extent->traits &= ~EXTENT_CONSTANT;
    /* Where another GPU may do more than the owner, we can restore nothing, and may not even read. */
    if (!writes && extent->traits & EXTENT_OPEN)
        extent->traits |= EXTENT_SHARED | (right->permissions == 0 ? EXTENT_CONSTANT : 0);
    else if (!writes)
        extent->traits |= right->permissions == 0 ? EXTENT_NO_ACCESS : EXTENT_CONSTANT;
}

static hsa_status_t set_access(void *address, size_t bytes, const struct memory_access *rights, size_t count)
{
    hsa_status_t status = hsa.amd_vmem_set_access(address, bytes, rights, count);
    for (size_t i = 0; counts(status) && i < count; i++)
        ledger_change((uintptr_t)address, bytes, set_right, &rights[i]);
    return status;
}

void memory_hooks_add(struct hsa_functions *hooks, void (*make_room)(bool is_wanted))
{
    want_room = make_room;
    hooks->memory_allocate = allocate_in_region;
    hooks->memory_free = memory_free;
    hooks->amd_memory_pool_allocate = allocate_in_pool;
    hooks->amd_memory_pool_free = amd_memory_pool_free;
    hooks->amd_memory_lock = lock_memory;
    hooks->amd_memory_lock_to_pool = lock_to_pool;
    hooks->amd_memory_unlock = unlock_memory;
    hooks->amd_svm_attributes_set = set_svm_attributes;
    hooks->amd_agents_allow_access = allow_access;
    hooks->amd_ipc_memory_create = create_ipc_handle;
    hooks->amd_ipc_memory_attach = attach_ipc_memory;
    hooks->amd_ipc_memory_detach = amd_ipc_memory_detach;
    hooks->amd_interop_map_buffer = map_interop_buffer;
    hooks->amd_interop_unmap_buffer = amd_interop_unmap_buffer;
    hooks->amd_portable_export_dmabuf = export_dmabuf;
    hooks->amd_portable_export_dmabuf_v2 = export_dmabuf_v2;
    hooks->amd_vmem_handle_create = create_handle;
    hooks->amd_vmem_export_shareable_handle = export_handle;
    hooks->amd_vmem_import_shareable_handle = import_handle;
    hooks->amd_vmem_map = map_handle;
    hooks->amd_vmem_unmap = unmap_handles;
    hooks->amd_vmem_set_access = set_access;
}
