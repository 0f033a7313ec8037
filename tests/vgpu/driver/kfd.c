#include "tests/vgpu/driver/kfd.h"

#include "tests/vgpu/device/events.h"
#include "tests/vgpu/device/host.h"
#include "tests/vgpu/shader/shader.h"

#include <errno.h>

enum { VERSION_MAJOR = 1, VERSION_MINOR = 11, VERSION_MINOR_FOR_SAMPLING = 16 };

/* Requests that AMD's own driver has, and Linux's lacks. */
enum { IPC_EXPORT_HANDLE = 0x81, PC_SAMPLE = 0x85 };

/* One that older headers lack. */
enum { RUNTIME_ENABLE = 0x25 };

/* With all of the process's addresses open to the GPU, libhsakmt picks them by plain mmap. */
#define LOWEST_ADDRESS UINT64_C(0x10000)
#define HIGHEST_ADDRESS ((UINT64_C(1) << 47) - 1)

static int accept(const struct kfd_call *call)
{
    (void)call;
    return 0;
}

static int get_version(const struct kfd_call *call)
{
    *(struct kfd_ioctl_get_version_args *)call->arguments = (struct kfd_ioctl_get_version_args){
        VERSION_MAJOR, driver_claims_sampling() ? VERSION_MINOR_FOR_SAMPLING : VERSION_MINOR};
    return 0;
}

static int get_apertures(const struct kfd_call *call)
{
    struct kfd_ioctl_get_process_apertures_new_args *request = call->arguments;
    struct kfd_process_device_apertures *apertures = host_pointer(request->kfd_process_device_apertures_ptr);
    unsigned count = call->driver->machine->setup.gpu_count;
    for (unsigned gpu = 0; gpu < count && gpu < request->num_of_nodes; gpu++) {
        apertures[gpu] = (struct kfd_process_device_apertures){.lds_base = SHADER_LDS_APERTURE,
                                                               .lds_limit = SHADER_LDS_APERTURE + UINT32_MAX,
                                                               .scratch_base = SHADER_SCRATCH_APERTURE,
                                                               .scratch_limit = SHADER_SCRATCH_APERTURE + UINT32_MAX,
                                                               .gpuvm_base = LOWEST_ADDRESS,
                                                               .gpuvm_limit = HIGHEST_ADDRESS,
                                                               .gpu_id = gpu_id_of(gpu)};
    }
    if (request->num_of_nodes == 0 || request->num_of_nodes > count)
        request->num_of_nodes = count;
    return 0;
}

static int get_clocks(const struct kfd_call *call)
{
    struct kfd_ioctl_get_clock_counters_args *request = call->arguments;
    request->gpu_clock_counter = gpu_ticks();
    request->cpu_clock_counter = request->system_clock_counter = request->gpu_clock_counter * GPU_TICK_NS;
    request->system_clock_freq = NS_PER_SECOND;
    return 0;
}

static int get_tile_config(const struct kfd_call *call)
{
    struct kfd_ioctl_get_tile_config_args *request = call->arguments;
    request->num_tile_configs = request->num_macro_tile_configs = 0;
    return 0;
}

static int allocate_wave_sync(const struct kfd_call *call)
{
    ((struct kfd_ioctl_alloc_queue_gws_args *)call->arguments)->first_gws = 0;
    return 0;
}

/* A negative mode is a question. */
static int set_xnack_mode(const struct kfd_call *call)
{
    struct kfd_ioctl_set_xnack_mode_args *request = call->arguments;
    struct address_space *space = &call->driver->machine->space;
    if (request->xnack_enabled >= 0)
        space->has_xnack = request->xnack_enabled;
    request->xnack_enabled = space->has_xnack;
    return 0;
}

/* The first event comes with the handle of the page for the mailboxes. */
static int create_event(const struct kfd_call *call)
{
    struct kfd_ioctl_create_event_args *request = call->arguments;
    struct machine *machine = call->driver->machine;
    if (request->event_page_offset) {
        machine_lock(machine);
        const struct allocation *page = address_space_find(&machine->space, request->event_page_offset);
        bool usable = page && page->size >= KFD_SIGNAL_EVENT_LIMIT * sizeof(uint64_t);
        if (usable) {
            call->driver->mailbox_page = page->address;
            events_set_mailboxes(machine->events, (uint64_t *)page->host);
        }
        machine_unlock(machine);
        if (!usable)
            return EINVAL;
    }
    return events_add(machine->events, request);
}

static int destroy_event(const struct kfd_call *call)
{
    const struct kfd_ioctl_destroy_event_args *request = call->arguments;
    return events_remove(call->driver->machine->events, request->event_id);
}

static int set_event(const struct kfd_call *call)
{
    const struct kfd_ioctl_set_event_args *request = call->arguments;
    machine_rouse(call->driver->machine);
    return events_set(call->driver->machine->events, request->event_id);
}

static int reset_event(const struct kfd_call *call)
{
    const struct kfd_ioctl_reset_event_args *request = call->arguments;
    return events_reset(call->driver->machine->events, request->event_id);
}

static int wait_events(const struct kfd_call *call)
{
    machine_rouse(call->driver->machine);
    return events_wait(call->driver->machine->events, call->arguments);
}

static const struct handler {
    int (*handle)(const struct kfd_call *call);
    bool locks;
} handlers[] = {
    [_IOC_NR(AMDKFD_IOC_GET_VERSION)] = {get_version, false},
    [_IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW)] = {get_apertures, false},
    [_IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS)] = {get_clocks, false},
    [_IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG)] = {get_tile_config, false},
    [_IOC_NR(AMDKFD_IOC_ALLOC_QUEUE_GWS)] = {allocate_wave_sync, false},
    [_IOC_NR(AMDKFD_IOC_SET_XNACK_MODE)] = {set_xnack_mode, false},
    [_IOC_NR(AMDKFD_IOC_ACQUIRE_VM)] = {accept, false},
    [_IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY)] = {accept, false},
    [_IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA)] = {accept, false},
    [_IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER)] = {kfd_set_trap_handler, true},
    [_IOC_NR(AMDKFD_IOC_SET_CU_MASK)] = {accept, false},
    [_IOC_NR(AMDKFD_IOC_CREATE_EVENT)] = {create_event, false},
    [_IOC_NR(AMDKFD_IOC_DESTROY_EVENT)] = {destroy_event, false},
    [_IOC_NR(AMDKFD_IOC_SET_EVENT)] = {set_event, false},
    [_IOC_NR(AMDKFD_IOC_RESET_EVENT)] = {reset_event, false},
    [_IOC_NR(AMDKFD_IOC_WAIT_EVENTS)] = {wait_events, false},
    [_IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU)] = {kfd_allocate_memory, true},
    [_IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU)] = {kfd_free_memory, true},
    [_IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU)] = {kfd_map_memory, true},
    [_IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU)] = {kfd_unmap_memory, true},
    [IPC_EXPORT_HANDLE] = {kfd_export_memory, true},
    [_IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY)] = {kfd_available_memory, true},
    [_IOC_NR(AMDKFD_IOC_CREATE_QUEUE)] = {kfd_create_queue, true},
    [_IOC_NR(AMDKFD_IOC_UPDATE_QUEUE)] = {kfd_update_queue, true},
    [_IOC_NR(AMDKFD_IOC_DESTROY_QUEUE)] = {kfd_destroy_queue, true},
    [RUNTIME_ENABLE] = {accept, false},
    [PC_SAMPLE] = {kfd_sample, true},
};

int kfd_ioctl(const struct kfd_call *call, unsigned number)
{
    if (number >= sizeof handlers / sizeof *handlers || !handlers[number].handle)
        return EINVAL;
    const struct handler *handler = &handlers[number];
    if (!handler->locks)
        return handler->handle(call);
    machine_lock(call->driver->machine);
    int error = handler->handle(call);
    machine_unlock(call->driver->machine);
    return error;
}
