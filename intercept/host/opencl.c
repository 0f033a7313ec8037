/* AMD's OpenCL submits every kernel from a thread of its own, and nothing in a packet tells its launch. But that thread
 * calls an event's callback for CL_SUBMITTED just before it submits the command, and so can be handed the context
 * there. A user event holds the command back until the callback is in place. */
#include <dlfcn.h>
#include <string.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"
#include "intercept/host/launch.h"
#include "intercept/host/stand_ins.h"

enum { CL_SUCCESS = 0, CL_INVALID_OPERATION = -59, CL_COMPLETE = 0, CL_SUBMITTED = 2, CL_QUEUE_CONTEXT = 0x1090 };
enum { WAIT_LIMIT = 1 << 16 };

typedef void event_callback(void *event, int32_t status, void *context);

/* Every object of a vendor's begins with the address of its functions, in the order that cl_khr_icd gives. */
struct vendor_functions {
    void *before_get_queue_info[12];
    int32_t (*get_queue_info)(void *queue, uint32_t what, size_t size, void *value, size_t *size_out);
    void *before_release_event[31];
    int32_t (*release_event)(void *event);
    void *before_set_callback[36];
    int32_t (*set_callback)(void *event, int32_t status, event_callback *callback, void *context);
    void *before_create_user_event[2];
    void *(*create_user_event)(void *context, int32_t *status);
    int32_t (*set_user_event_status)(void *event, int32_t status);
};

#define SIZES uint32_t dimensions, const size_t *offsets, const size_t *grid, const size_t *workgroup
#define PARAMETERS void *queue, void *kernel, SIZES, uint32_t wait_count, void *const *waits, void **event
#define SIZES_PASSED dimensions, offsets, grid, workgroup
#define PASSED queue, kernel, SIZES_PASSED, wait_count, waits, event

typedef int32_t kernel_enqueuer(PARAMETERS);

/* NULL for another vendor's queue. */
static const struct vendor_functions *amds_functions(void *queue)
{
    static const struct vendor_functions *_Atomic amds;
    const struct vendor_functions *functions = queue ? *(const struct vendor_functions **)queue : NULL;
    Dl_info library;
    if (functions && !amds && dladdr(functions, &library) && strstr(library.dli_fname, "libamdocl"))
        amds = functions;
    return functions == amds ? functions : NULL;
}

static void on_submission(void *event, int32_t status, void *context)
{
    (void)event, (void)status;
    launch_adopt(context);
}

static void on_completion(void *event, int32_t status, void *context)
{
    (void)event, (void)status;
    launch_take_back(context);
}

static void hand_over(const struct vendor_functions *vendor, void *event)
{
    struct submission *context = launch_hand_over();
    if (vendor->set_callback(event, CL_COMPLETE, on_completion, context) == CL_SUCCESS)
        vendor->set_callback(event, CL_SUBMITTED, on_submission, context);
    else
        launch_take_back(context);
}

static void *create_gate(const struct vendor_functions *vendor, void *queue)
{
    void *context;
    return vendor->get_queue_info(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL) == CL_SUCCESS
               ? vendor->create_user_event(context, NULL)
               : NULL;
}

static int32_t enqueue(kernel_enqueuer *real, PARAMETERS)
{
    /* A layer or a tool may come here again on its way to the vendor. */
    static _Thread_local bool is_inside;
    bool has_valid_waits = (wait_count == 0) == (waits == NULL) && wait_count < WAIT_LIMIT;
    const struct vendor_functions *vendor =
        !is_inside && has_valid_waits && launch_needs_handing_over() ? amds_functions(queue) : NULL;
    void *gate = vendor ? create_gate(vendor, queue) : NULL;
    if (!gate)
        return real(PASSED);

    OWNED void **all = allocate(wait_count + 1, sizeof *all);
    for (uint32_t i = 0; i < wait_count; i++)
        all[i] = waits[i];
    all[wait_count] = gate;
    void *own_event = NULL;
    is_inside = true;
    int32_t status = real(queue, kernel, SIZES_PASSED, wait_count + 1, all, event ? event : &own_event);
    is_inside = false;
    if (status == CL_SUCCESS)
        hand_over(vendor, event ? *event : own_event);
    vendor->set_user_event_status(gate, CL_COMPLETE);
    vendor->release_event(gate);
    if (own_event)
        vendor->release_event(own_event);
    return status;
}

EXPORTED int32_t clEnqueueNDRangeKernel(PARAMETERS)
{
    static const struct binding *_Atomic bindings;
    kernel_enqueuer *real = CALLERS_SYMBOL(&bindings, __func__);
    return real ? enqueue(real, PASSED) : CL_INVALID_OPERATION;
}

static void *_Atomic found_by_dlsym;

static int32_t stand_in(PARAMETERS)
{
    return enqueue(found_by_dlsym, PASSED);
}

void *opencl_stand_in(const char *name, void *real)
{
    void *taken = NULL;
    bool is_ours = real && strcmp(name, "clEnqueueNDRangeKernel") == 0 &&
                   (atomic_compare_exchange_strong(&found_by_dlsym, &taken, real) || taken == real);
    return is_ours ? (void *)stand_in : real;
}
