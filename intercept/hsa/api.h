/* The HSA runtime's functions, as its API table hands them to a tool. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

/* AMD's own declaration of the tables is C++. Each starts with this, and pointers follow. */
struct table_header {
    uint32_t major;
    uint32_t bytes;
    uint32_t step;
    uint32_t reserved;
};

struct function_table {
    struct table_header header;
    void *slots[];
};

struct root_table {
    struct table_header header;
    struct function_table *core;
    struct function_table *amd;
};

/* Any AQL packet. */
struct aql_packet {
    uint16_t header;
    uint16_t body[27];
    hsa_signal_t completion_signal;
};

typedef void (*packet_writer)(const void *packets, uint64_t count);
typedef void (*packet_handler)(const void *packets, uint64_t count, uint64_t first_index, void *context,
                               packet_writer writer);
typedef void (*queue_error_callback)(hsa_status_t status, hsa_queue_t *source, void *data);

/* A call of hsa_queue_create. */
struct queue_request {
    uint32_t size;
    hsa_queue_type32_t type;
    queue_error_callback callback;
    void *data;
    uint32_t private_segment_size, group_segment_size;
    bool may_be_enlarged; /* The caller takes the size from the queue that it gets. */
};

static inline hsa_status_t queue_request_send(__typeof__(hsa_queue_create) *create, hsa_agent_t agent,
                                              const struct queue_request *request, hsa_queue_t **handle)
{
    return create(agent, request->size, request->type, request->callback, request->data, request->private_segment_size,
                  request->group_segment_size, handle);
}

enum { QUEUE_DESCRIPTOR_VERSION = 1, QUEUE_ENGINE_COMPUTE = 0 };

/* hsa_amd_queue_create_desc_t, which only the headers of 2026 have. */
struct queue_descriptor {
    uint16_t version;
    uint16_t flags;
    uint8_t engine;
    uint8_t reserved_header[3];
    uint32_t ring_bytes;
    hsa_amd_queue_priority_t priority;
    queue_error_callback callback;
    void *callback_data;
    hsa_queue_t *queue;
    const uint32_t *cu_mask;
    hsa_queue_type32_t type;
    uint32_t private_segment_size;
    uint32_t cu_mask_bits;
    uint32_t reserved[9];
};

_Static_assert(sizeof(struct queue_descriptor) == 96, "the size of version 1");

/* hsa_amd_memory_access_desc_t, likewise from ROCm 6. */
struct memory_access {
    hsa_access_permission_t permissions;
    hsa_agent_t agent;
};

/* The memory orders in which the write index can be changed, each with a slot of its own. */
enum { ADD_FORMS = 4, SWAP_FORMS = 4, STORE_FORMS = 2 };

#define FUNCTION(name) __typeof__(hsa_##name) *name // NOLINT(bugprone-macro-parentheses): it declares a member.

struct hsa_functions {
    FUNCTION(init);
    FUNCTION(shut_down);
    FUNCTION(system_get_info);
    FUNCTION(system_get_major_extension_table);
    FUNCTION(iterate_agents);
    FUNCTION(agent_get_info);
    FUNCTION(queue_create);
    FUNCTION(queue_destroy);
    FUNCTION(queue_inactivate);
    FUNCTION(queue_load_read_index_scacquire);
    FUNCTION(queue_load_write_index_relaxed);
    __typeof__(hsa_queue_store_write_index_relaxed) *store_write_index[STORE_FORMS];
    __typeof__(hsa_queue_cas_write_index_relaxed) *swap_write_index[SWAP_FORMS];
    __typeof__(hsa_queue_add_write_index_relaxed) *add_write_index[ADD_FORMS];
    FUNCTION(memory_allocate);
    FUNCTION(memory_free);
    FUNCTION(memory_copy);
    FUNCTION(signal_destroy);
    FUNCTION(signal_load_relaxed);
    FUNCTION(signal_load_scacquire);
    FUNCTION(signal_store_relaxed);
    FUNCTION(signal_store_screlease);
    FUNCTION(signal_silent_store_relaxed);
    FUNCTION(signal_silent_store_screlease);
    FUNCTION(signal_wait_scacquire);
    FUNCTION(signal_subtract_screlease);
    FUNCTION(executable_destroy);
    FUNCTION(executable_freeze);
    FUNCTION(executable_symbol_get_info);
    hsa_status_t (*executable_iterate_symbols)(hsa_executable_t,
                                               hsa_status_t (*)(hsa_executable_t, hsa_executable_symbol_t, void *),
                                               void *);
    FUNCTION(amd_profiling_set_profiler_enabled);
    FUNCTION(amd_profiling_async_copy_enable);
    FUNCTION(amd_profiling_get_dispatch_time);
    FUNCTION(amd_profiling_get_async_copy_time);
    FUNCTION(amd_queue_cu_set_mask);
    FUNCTION(amd_queue_set_priority);
    FUNCTION(amd_memory_pool_get_info);
    FUNCTION(amd_agent_iterate_memory_pools);
    FUNCTION(amd_memory_pool_allocate);
    FUNCTION(amd_memory_pool_free);
    FUNCTION(amd_memory_async_copy);
    FUNCTION(amd_memory_async_copy_rect);
    FUNCTION(amd_memory_fill);
    FUNCTION(amd_memory_lock);
    FUNCTION(amd_memory_lock_to_pool);
    FUNCTION(amd_memory_unlock);
    FUNCTION(amd_interop_map_buffer);
    FUNCTION(amd_interop_unmap_buffer);
    FUNCTION(amd_ipc_memory_create);
    FUNCTION(amd_ipc_memory_attach);
    FUNCTION(amd_ipc_memory_detach);
    FUNCTION(amd_svm_attributes_set);
    FUNCTION(amd_svm_attributes_get);
    FUNCTION(amd_pointer_info);
    FUNCTION(amd_agents_allow_access);
    FUNCTION(amd_signal_create);
    FUNCTION(amd_signal_async_handler);
    __typeof__(hsa_queue_create) *amd_queue_intercept_create;
    hsa_status_t (*amd_queue_intercept_register)(hsa_queue_t *queue, packet_handler handler, void *context);

    /* NULL before ROCm 5.6. */
    hsa_status_t (*amd_memory_async_copy_on_engine)(void *to, hsa_agent_t to_agent, const void *from,
                                                    hsa_agent_t from_agent, size_t bytes, uint32_t count,
                                                    const hsa_signal_t *dependencies, hsa_signal_t completion,
                                                    int engine, bool is_forced);

    /* NULL in the releases before they came, from ROCm 5.6 to 7. A handle of virtual memory is 64 bits. */
    hsa_status_t (*amd_portable_export_dmabuf)(const void *memory, size_t bytes, int *descriptor, uint64_t *offset);
    hsa_status_t (*amd_portable_export_dmabuf_v2)(const void *memory, size_t bytes, int *descriptor, uint64_t *offset,
                                                  uint64_t flags);
    hsa_status_t (*amd_vmem_handle_create)(hsa_amd_memory_pool_t pool, size_t bytes, int type, uint64_t flags,
                                           uint64_t *handle);
    hsa_status_t (*amd_vmem_map)(void *address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags);
    hsa_status_t (*amd_vmem_unmap)(void *address, size_t bytes);
    hsa_status_t (*amd_vmem_set_access)(void *address, size_t bytes, const struct memory_access *rights, size_t count);
    hsa_status_t (*amd_vmem_export_shareable_handle)(int *descriptor, uint64_t handle, uint64_t flags);
    hsa_status_t (*amd_vmem_import_shareable_handle)(int descriptor, uint64_t *handle);

    /* These two are NULL in runtimes before 2026. */
    hsa_status_t (*amd_queue_create)(hsa_agent_t agent, struct queue_descriptor *descriptors, uint32_t count);
    hsa_status_t (*amd_counted_queue_acquire)(hsa_agent_t agent, hsa_queue_type_t type,
                                              hsa_amd_queue_priority_t priority, queue_error_callback callback,
                                              void *data, uint64_t flags, hsa_queue_t **queue);
};

#undef FUNCTION

/* What the table held before our hooks went in. Calling these does not come back to the hooks. */
extern struct hsa_functions hsa;

/* Fills in `hsa`. A table whose layout is not known is refused with a warning, and left untouched. */
bool hsa_bind(struct root_table *table);

/* Puts each function of `hooks` that is not NULL into the bound table, if the runtime has that function. */
void hsa_install(const struct hsa_functions *hooks);

bool hsa_is_bound_to(const struct root_table *table);

/* Whether its intercept queues are those of ROCm 6.1 and later, which know marker packets, and hold packets back in
 * good order when the hardware's ring is full. Older ones abort. */
bool hsa_has_mature_interception(void);

/* The file of the runtime's library, or NULL. */
const char *hsa_library_path(void);

/* Whether another tool has hooked the creation of queues before us. */
bool hsa_queues_are_hooked(void);
