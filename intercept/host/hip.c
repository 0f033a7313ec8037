/* HIP's launch entry points. They only add context: rows come from the dispatch packets, whoever submits them. */
#include <hip/hip_runtime_api.h>

#include "common/memory.h"
#include "common/next_symbol.h"
#include "intercept/callbacks.h"
#include "intercept/host/launch.h"

/* Defines the exported `symbol`. Each wrapper has a C name of its own, since the installed header may declare the
 * symbol with other types, or not at all. Bracketing `parameters` or `arguments` again would not compile. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAPPER(name, symbol, function, parameters, arguments)                                                         \
    EXPORTED hipError_t wrap_##name parameters __asm__(symbol);                                                        \
    hipError_t wrap_##name parameters                                                                                  \
    {                                                                                                                  \
        static const struct binding *_Atomic bindings;                                                                 \
        hipError_t(*real) parameters = CALLERS_SYMBOL(&bindings, symbol);                                              \
        if (!real)                                                                                                     \
            return hipErrorNotSupported;                                                                               \
        launch_begin(function);                                                                                        \
        hipError_t status = real arguments;                                                                            \
        launch_end(status == hipSuccess);                                                                              \
        return status;                                                                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define WRAP(name, function, parameters, arguments) WRAPPER(name, #name, function, parameters, arguments)

/* For calls that launch any number of kernels. */
#define SEVERAL NULL

#define BY_BLOCKS const void *kernel, dim3 blocks, dim3 block, void **values
#define BY_BLOCKS_PASSED kernel, blocks, block, values
#define BY_SIZES hipFunction_t kernel, uint32_t x, uint32_t y, uint32_t z, uint32_t wide, uint32_t high, uint32_t deep
#define BY_SIZES_PASSED kernel, x, y, z, wide, high, deep
#define WITH_EVENTS size_t lds, hipStream_t stream, void **values, void **extra, hipEvent_t start, hipEvent_t stop
#define WITH_EVENTS_PASSED lds, stream, values, extra, start, stop

// clang-format off
WRAP(hipLaunchKernel, kernel, (BY_BLOCKS, size_t lds, hipStream_t stream), (BY_BLOCKS_PASSED, lds, stream))
WRAP(hipLaunchKernel_spt, kernel, (BY_BLOCKS, size_t lds, hipStream_t stream), (BY_BLOCKS_PASSED, lds, stream))
WRAP(hipExtLaunchKernel, kernel,
     (BY_BLOCKS, size_t lds, hipStream_t stream, hipEvent_t start, hipEvent_t stop, int flags),
     (BY_BLOCKS_PASSED, lds, stream, start, stop, flags))
WRAP(hipLaunchByPtr, kernel, (const void *kernel), (kernel))
WRAP(hipLaunchKernelExC, kernel, (const void *config, const void *kernel, void **values), (config, kernel, values))
WRAP(hipDrvLaunchKernelEx, kernel, (const void *config, hipFunction_t kernel, void **values, void **extra),
     (config, kernel, values, extra))

WRAP(hipModuleLaunchKernel, kernel, (BY_SIZES, uint32_t lds, hipStream_t stream, void **values, void **extra),
     (BY_SIZES_PASSED, lds, stream, values, extra))
WRAP(hipExtModuleLaunchKernel, kernel, (BY_SIZES, WITH_EVENTS, uint32_t flags),
     (BY_SIZES_PASSED, WITH_EVENTS_PASSED, flags))
WRAP(hipHccModuleLaunchKernel, kernel, (BY_SIZES, WITH_EVENTS), (BY_SIZES_PASSED, WITH_EVENTS_PASSED))
WRAP(hipModuleLaunchKernelExt, kernel, (BY_SIZES, WITH_EVENTS), (BY_SIZES_PASSED, WITH_EVENTS_PASSED))

/* Older programs import these two with C++ linkage. */
WRAPPER(mangled_ext_launch, "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j",
        kernel, (BY_SIZES, WITH_EVENTS, uint32_t flags), (BY_SIZES_PASSED, WITH_EVENTS_PASSED, flags))
WRAPPER(mangled_hcc_launch, "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_",
        kernel, (BY_SIZES, WITH_EVENTS), (BY_SIZES_PASSED, WITH_EVENTS_PASSED))

WRAP(hipLaunchCooperativeKernel, kernel, (BY_BLOCKS, uint32_t lds, hipStream_t stream), (BY_BLOCKS_PASSED, lds, stream))
WRAP(hipLaunchCooperativeKernel_spt, kernel, (BY_BLOCKS, uint32_t lds, hipStream_t stream),
     (BY_BLOCKS_PASSED, lds, stream))
WRAP(hipModuleLaunchCooperativeKernel, kernel, (BY_SIZES, uint32_t lds, hipStream_t stream, void **values),
     (BY_SIZES_PASSED, lds, stream, values))

WRAP(hipLaunchCooperativeKernelMultiDevice, SEVERAL, (void *list, int count, unsigned flags), (list, count, flags))
WRAP(hipModuleLaunchCooperativeKernelMultiDevice, SEVERAL, (void *list, unsigned count, unsigned flags),
     (list, count, flags))
WRAP(hipExtLaunchMultiKernelMultiDevice, SEVERAL, (void *list, int count, unsigned flags), (list, count, flags))
WRAP(hipGraphLaunch, SEVERAL, (hipGraphExec_t graph, hipStream_t stream), (graph, stream))
WRAP(hipGraphLaunch_spt, SEVERAL, (hipGraphExec_t graph, hipStream_t stream), (graph, stream))
// clang-format on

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
