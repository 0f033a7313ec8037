#include "intercept/hsa/api.h"

#include <dlfcn.h>
#include <string.h>

#include "common/memory.h"
#include "intercept/callbacks.h"

struct hsa_functions hsa;

static struct root_table *bound;

enum api_table { CORE, AMD };

struct slot {
    size_t member;
    enum api_table table;
    unsigned first; /* As in ROCm 5.6 and later. */
    unsigned count;
    bool is_optional;
};

#define SLOT(name, in, number)                                                                                         \
    .member = offsetof(struct hsa_functions, name), .table = (in), .first = (number),                                  \
    .count = sizeof hsa.name / sizeof(void *)

static const struct slot slots[] = {
    {SLOT(init, CORE, 0)},
    {SLOT(shut_down, CORE, 1)},
    {SLOT(system_get_info, CORE, 2)},
    {SLOT(iterate_agents, CORE, 5)},
    {SLOT(agent_get_info, CORE, 6)},
    {SLOT(queue_create, CORE, 7)},
    {SLOT(queue_destroy, CORE, 9)},
    {SLOT(queue_inactivate, CORE, 10)},
    {SLOT(queue_load_read_index_scacquire, CORE, 11)},
    {SLOT(queue_load_write_index_relaxed, CORE, 14)},
    {SLOT(store_write_index, CORE, 15)},
    {SLOT(swap_write_index, CORE, 17)},
    {SLOT(add_write_index, CORE, 21)},
    {SLOT(memory_allocate, CORE, 33)},
    {SLOT(memory_free, CORE, 34)},
    {SLOT(memory_copy, CORE, 35)},
    {SLOT(signal_destroy, CORE, 38)},
    {SLOT(signal_load_relaxed, CORE, 39)},
    {SLOT(signal_load_scacquire, CORE, 40)},
    {SLOT(signal_store_relaxed, CORE, 41)},
    {SLOT(signal_store_screlease, CORE, 42)},
    {SLOT(signal_wait_scacquire, CORE, 44)},
    {SLOT(signal_subtract_screlease, CORE, 67)},
    {SLOT(executable_destroy, CORE, 84)},
    {SLOT(executable_freeze, CORE, 86)},
    {SLOT(executable_symbol_get_info, CORE, 93)},
    {SLOT(executable_iterate_symbols, CORE, 94)},
    {SLOT(system_get_major_extension_table, CORE, 98)},
    {SLOT(signal_silent_store_relaxed, CORE, 102)},
    {SLOT(signal_silent_store_screlease, CORE, 103)},
    {SLOT(amd_profiling_set_profiler_enabled, AMD, 2)},
    {SLOT(amd_profiling_async_copy_enable, AMD, 3)},
    {SLOT(amd_profiling_get_dispatch_time, AMD, 4)},
    {SLOT(amd_profiling_get_async_copy_time, AMD, 5)},
    {SLOT(amd_signal_async_handler, AMD, 7)},
    {SLOT(amd_queue_cu_set_mask, AMD, 10)},
    {SLOT(amd_memory_pool_get_info, AMD, 11)},
    {SLOT(amd_agent_iterate_memory_pools, AMD, 12)},
    {SLOT(amd_memory_pool_allocate, AMD, 13)},
    {SLOT(amd_memory_pool_free, AMD, 14)},
    {SLOT(amd_memory_async_copy, AMD, 15)},
    {SLOT(amd_memory_async_copy_on_engine, AMD, 16), .is_optional = true},
    {SLOT(amd_agents_allow_access, AMD, 19)},
    {SLOT(amd_memory_lock, AMD, 22)},
    {SLOT(amd_memory_unlock, AMD, 23)},
    {SLOT(amd_memory_fill, AMD, 24)},
    {SLOT(amd_interop_map_buffer, AMD, 25)},
    {SLOT(amd_interop_unmap_buffer, AMD, 26)},
    {SLOT(amd_pointer_info, AMD, 28)},
    {SLOT(amd_ipc_memory_create, AMD, 30)},
    {SLOT(amd_ipc_memory_attach, AMD, 31)},
    {SLOT(amd_ipc_memory_detach, AMD, 32)},
    {SLOT(amd_signal_create, AMD, 33)},
    {SLOT(amd_queue_intercept_create, AMD, 37)},
    {SLOT(amd_queue_intercept_register, AMD, 38)},
    {SLOT(amd_queue_set_priority, AMD, 39)},
    {SLOT(amd_memory_async_copy_rect, AMD, 40)},
    {SLOT(amd_memory_lock_to_pool, AMD, 42)},
    {SLOT(amd_svm_attributes_set, AMD, 46)},
    {SLOT(amd_svm_attributes_get, AMD, 47)},
    {SLOT(amd_portable_export_dmabuf, AMD, 53), .is_optional = true},
    {SLOT(amd_vmem_handle_create, AMD, 57), .is_optional = true},
    {SLOT(amd_vmem_map, AMD, 59), .is_optional = true},
    {SLOT(amd_vmem_unmap, AMD, 60), .is_optional = true},
    {SLOT(amd_vmem_set_access, AMD, 61), .is_optional = true},
    {SLOT(amd_vmem_export_shareable_handle, AMD, 63), .is_optional = true},
    {SLOT(amd_vmem_import_shareable_handle, AMD, 64), .is_optional = true},
    {SLOT(amd_portable_export_dmabuf_v2, AMD, 73), .is_optional = true},
    {SLOT(amd_counted_queue_acquire, AMD, 76), .is_optional = true},
    {SLOT(amd_queue_create, AMD, 86), .is_optional = true},
};

enum {
    NEWEST_ROOT_MAJOR = 3,
    NEWEST_TABLE_MAJOR = 2,
    /* ROCm 5.6 put two functions into the middle of the AMD table without raising its version. */
    AMD_BYTES_SINCE_5_6 = 456,
    INSERTED_AT = 16,
    INSERTED = 2,
    AMD_BYTES_IN_5_2 = 400,
    CORE_BYTES = 1016,
};

/* NULL if the table lacks it. */
static void **locate(const struct root_table *root, const struct slot *slot)
{
    struct function_table *table = slot->table == CORE ? root->core : root->amd;
    bool before_5_6 = slot->table == AMD && table->header.major == 1 && table->header.bytes < AMD_BYTES_SINCE_5_6;
    if (before_5_6 && slot->first >= INSERTED_AT && slot->first < INSERTED_AT + INSERTED)
        return NULL;
    unsigned first = before_5_6 && slot->first >= INSERTED_AT ? slot->first - INSERTED : slot->first;
    return sizeof table->header + (first + slot->count) * sizeof(void *) <= table->header.bytes ? &table->slots[first]
                                                                                                : NULL;
}

static bool is_known(const struct function_table *table, uint32_t least_bytes)
{
    return table && table->header.major >= 1 && table->header.major <= NEWEST_TABLE_MAJOR &&
           table->header.bytes >= least_bytes;
}

static bool refuse(const char *table, const struct table_header *header)
{
    intercept_callbacks.warn("not profiling: this HSA runtime has a layout that pmctap " PMCTAP_VERSION
                             " does not know (%s table version %u, %u bytes); use a newer pmctap, "
                             "or ROCm 5.2 to 7",
                             table, header ? header->major : 0, header ? header->bytes : 0);
    return false;
}

bool hsa_bind(struct root_table *table)
{
    if (table->header.major < 1 || table->header.major > NEWEST_ROOT_MAJOR || table->header.bytes < sizeof *table)
        return refuse("root", &table->header);
    if (!is_known(table->core, CORE_BYTES))
        return refuse("core", (const struct table_header *)table->core);
    if (!is_known(table->amd, AMD_BYTES_IN_5_2))
        return refuse("AMD", (const struct table_header *)table->amd);

    struct hsa_functions found = {0};
    for (const struct slot *slot = slots; slot < slots + COUNT_OF(slots); slot++) {
        void **place = locate(table, slot);
        if (place)
            memcpy((char *)&found + slot->member, place, slot->count * sizeof *place);
        else if (!slot->is_optional)
            return refuse("AMD", &table->amd->header);
    }
    hsa = found;
    bound = table;
    return true;
}

void hsa_install(const struct hsa_functions *hooks)
{
    for (const struct slot *slot = slots; slot < slots + COUNT_OF(slots); slot++) {
        void **place = locate(bound, slot);
        for (unsigned i = 0; place && i < slot->count; i++) {
            void *hook = NULL;
            memcpy(&hook, (const char *)hooks + slot->member + i * sizeof hook, sizeof hook);
            if (hook && place[i])
                place[i] = hook;
        }
    }
}

bool hsa_is_bound_to(const struct root_table *table)
{
    return bound == table;
}

bool hsa_has_mature_interception(void)
{
    return bound->header.major >= 3;
}

const char *hsa_library_path(void)
{
    Dl_info library;
    return dladdr(bound, &library) ? library.dli_fname : NULL;
}

bool hsa_queues_are_hooked(void)
{
    Dl_info runtime;
    Dl_info creator;
    return dladdr(bound, &runtime) && dladdr((void *)hsa.queue_create, &creator) &&
           runtime.dli_fbase != creator.dli_fbase;
}
