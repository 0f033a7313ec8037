/* Keeps <<<...>>> working in the program's exit handlers. */
#include <hip/hip_runtime_api.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"

/* A launch's arguments may call a function that launches. */
enum { NESTING_LIMIT = 8 };

struct configuration {
    dim3 blocks, block;
    size_t lds;
    hipStream_t stream;
};

/* Every <<<...>>> hands its sizes to the kernel's stub through a stack that HIP keeps in a C++ thread_local. exit
 * destroys that before it runs the program's handlers and static destructors, so a launch from one of them writes to
 * freed memory. Whether that ends in a crash depends on the state of the heap, which we change. So from then on we keep
 * the stack ourselves. */
static _Thread_local struct {
    bool is_watched;
    bool has_outlived_hips;
    size_t depth;
    struct configuration stack[NESTING_LIMIT];
} mine;

/* glibc's, through which C++ registers such destructors. They run in reverse order, so ours comes before HIP's. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *address_in_library);

static void take_over(void *unused)
{
    (void)unused;
    mine.has_outlived_hips = true;
}

EXPORTED hipError_t __hipPushCallConfiguration(dim3 gridDim, dim3 blockDim, size_t sharedMem, hipStream_t stream)
{
    static const struct binding *_Atomic bindings;
    if (mine.has_outlived_hips && mine.depth < NESTING_LIMIT) {
        mine.stack[mine.depth++] = (struct configuration){gridDim, blockDim, sharedMem, stream};
        return hipSuccess;
    }
    __typeof__(__hipPushCallConfiguration) *real = CALLERS_SYMBOL(&bindings, __func__);
    if (!real || mine.has_outlived_hips)
        return hipErrorNotSupported;
    hipError_t status = real(gridDim, blockDim, sharedMem, stream);
    if (!mine.is_watched && malloc_has_room())
        mine.is_watched = __cxa_thread_atexit_impl(take_over, NULL, (void *)&bindings) == 0;
    return status;
}

EXPORTED hipError_t __hipPopCallConfiguration(dim3 *gridDim, dim3 *blockDim, size_t *sharedMem, hipStream_t *stream)
{
    static const struct binding *_Atomic bindings;
    if (mine.depth == 0) {
        __typeof__(__hipPopCallConfiguration) *real = CALLERS_SYMBOL(&bindings, __func__);
        return real ? real(gridDim, blockDim, sharedMem, stream) : hipErrorNotSupported;
    }
    const struct configuration *top = &mine.stack[--mine.depth];
    *gridDim = top->blocks;
    *blockDim = top->block;
    *sharedMem = top->lds;
    *stream = top->stream;
    return hipSuccess;
}
