/* The functions of HIP 5.2 to 7.2 that cost time. hip.c reads this twice. A name that no HIP has must not be here: a
 * weak reference would find it.
 *
 * A line has a function's name and job, its stream, what its arguments tell once it has succeeded, and its
 * parameters. */

#define ONE(name, job, stream, facts, list) WRAPPER(name, #name, name, job, NULL, stream, facts, list)
#define LAUNCH(name, stream, list) WRAPPER(name, #name, name, JOB_LAUNCH, kernel, stream, NOTHING, list)

/* With the twin for -fgpu-default-stream=per-thread. */
#define TWINS(name, job, stream, facts, list) \
    ONE(name, job, stream, facts, list) ONE(name##_spt, job, hip_stream_per_thread(stream), facts, list)
#define LAUNCH_TWINS(name, list) LAUNCH(name, stream, list) LAUNCH(name##_spt, hip_stream_per_thread(stream), list)

/* With the form that takes a stream. `LINE` is ONE or TWINS. */
#define AND_ASYNC(LINE, name, job, facts, list) \
    LINE(name, job, NULL, facts, list) LINE(name##Async, job, stream, facts, list STREAM)

#define NOTHING (void)0
#define BYTES(count) (call.bytes = (count))
#define COPIED(to, from, count, kind) hip_call_copied(&call, to, from, count, kind)
#define CREATED hip_call_created(&call, *made)

#define NO_PARAMETERS (void, )
#define STREAM (hipStream_t, stream)
#define FLAGS (unsigned, flags)
#define KIND (int, kind)
#define SIZE (size_t, size)
#define AREA (size_t, width)(size_t, height)
#define MEMORY (void *, memory)
#define HANDLE (void *, handle)
#define RESULT (void *, result)

/* Launches */

#define BY_BLOCKS (const void *, kernel)(dim3, blocks)(dim3, block)(void **, values)
#define BY_SIZES \
    (hipFunction_t, kernel)(uint32_t, x)(uint32_t, y)(uint32_t, z)(uint32_t, wide)(uint32_t, high)(uint32_t, deep)
#define VALUES (void **, values)(void **, extra)
#define EVENTS (hipEvent_t, start)(hipEvent_t, stop)
#define BY_ITEMS BY_SIZES (size_t, lds) STREAM VALUES EVENTS
#define DEVICES (void *, launches)(unsigned, count) FLAGS

LAUNCH_TWINS(hipLaunchKernel, BY_BLOCKS (size_t, lds) STREAM)
LAUNCH_TWINS(hipLaunchCooperativeKernel, BY_BLOCKS (uint32_t, lds) STREAM)
LAUNCH(hipExtLaunchKernel, stream, BY_BLOCKS (size_t, lds) STREAM EVENTS FLAGS)
LAUNCH(hipLaunchByPtr, NO_STREAM, (const void *, kernel))
LAUNCH(hipLaunchKernelExC, NO_STREAM, (const void *, config)(const void *, kernel)(void **, values))
LAUNCH(hipDrvLaunchKernelEx, NO_STREAM, (const void *, config)(hipFunction_t, kernel) VALUES)
LAUNCH(hipModuleLaunchKernel, stream, BY_SIZES (uint32_t, lds) STREAM VALUES)
LAUNCH(hipModuleLaunchCooperativeKernel, stream, BY_SIZES (uint32_t, lds) STREAM (void **, values))
LAUNCH(hipExtModuleLaunchKernel, stream, BY_ITEMS FLAGS)
LAUNCH(hipHccModuleLaunchKernel, stream, BY_ITEMS)
LAUNCH(hipModuleLaunchKernelExt, stream, BY_ITEMS)

/* Older programs import these two with C++ linkage. */
WRAPPER(mangled_ext_launch,
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j",
        hipExtModuleLaunchKernel, JOB_LAUNCH, kernel, stream, NOTHING, BY_ITEMS FLAGS)
WRAPPER(mangled_hcc_launch,
        "_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_",
        hipHccModuleLaunchKernel, JOB_LAUNCH, kernel, stream, NOTHING, BY_ITEMS)

ONE(hipLaunchCooperativeKernelMultiDevice, JOB_LAUNCH_SEVERAL, NO_STREAM, NOTHING, DEVICES)
ONE(hipModuleLaunchCooperativeKernelMultiDevice, JOB_LAUNCH_SEVERAL, NO_STREAM, NOTHING, DEVICES)
ONE(hipExtLaunchMultiKernelMultiDevice, JOB_LAUNCH_SEVERAL, NO_STREAM, NOTHING, DEVICES)

/* Graphs */

#define GRAPH (void *, graph)

TWINS(hipGraphLaunch, JOB_LAUNCH_SEVERAL, stream, NOTHING, HANDLE STREAM)
ONE(hipGraphInstantiate, JOB_OTHER, NO_STREAM, NOTHING, RESULT GRAPH (void *, error_node)(char *, log) SIZE)
ONE(hipGraphInstantiateWithFlags, JOB_OTHER, NO_STREAM, NOTHING, RESULT GRAPH (uint64_t, flags))
ONE(hipGraphInstantiateWithParams, JOB_OTHER, NO_STREAM, NOTHING, RESULT GRAPH (void *, parameters))
ONE(hipGraphExecUpdate, JOB_OTHER, NO_STREAM, NOTHING, HANDLE GRAPH (void *, error_node) RESULT)
ONE(hipGraphUpload, JOB_OTHER, stream, NOTHING, HANDLE STREAM)

/* Streams and synchronisation */

#define MADE (void **, made)

ONE(hipDeviceSynchronize, JOB_OTHER, NO_STREAM, NOTHING, NO_PARAMETERS)
ONE(hipCtxSynchronize, JOB_OTHER, NO_STREAM, NOTHING, NO_PARAMETERS)
TWINS(hipStreamSynchronize, JOB_OTHER, stream, NOTHING, STREAM)
ONE(hipEventSynchronize, JOB_OTHER, NO_STREAM, NOTHING, HANDLE)
TWINS(hipStreamWaitEvent, JOB_OTHER, stream, NOTHING, STREAM HANDLE FLAGS)
TWINS(hipEventRecord, JOB_OTHER, stream, NOTHING, HANDLE STREAM)
ONE(hipEventRecordWithFlags, JOB_OTHER, stream, NOTHING, HANDLE STREAM FLAGS)
ONE(hipStreamCreate, JOB_OTHER, NO_STREAM, CREATED, MADE)
ONE(hipStreamCreateWithFlags, JOB_OTHER, NO_STREAM, CREATED, MADE FLAGS)
ONE(hipStreamCreateWithPriority, JOB_OTHER, NO_STREAM, CREATED, MADE FLAGS (int, priority))
ONE(hipExtStreamCreateWithCUMask, JOB_OTHER, NO_STREAM, CREATED, MADE (uint32_t, words)(const uint32_t *, mask))
ONE(hipStreamDestroy, JOB_OTHER, stream, NOTHING, STREAM)

/* Copies. An array has no address that tells its GPU, so it is passed on as NULL. */

#define TO (void *, to)
#define FROM (const void *, from)
#define TO_ROWS TO (size_t, to_pitch)
#define FROM_ROWS FROM (size_t, from_pitch)
#define TO_ARRAY TO (size_t, to_x)
#define FROM_ARRAY FROM (size_t, from_x)
#define TO_2D_ARRAY TO_ARRAY (size_t, to_y)
#define FROM_2D_ARRAY FROM_ARRAY (size_t, from_y)
#define SYMBOL(symbol) hip_shapes_symbol(&call, symbol)
#define SHAPE (const void *, shape)

AND_ASYNC(TWINS, hipMemcpy, JOB_COPY, COPIED(to, from, size, kind), TO FROM SIZE KIND)
ONE(hipMemcpyWithStream, JOB_COPY, stream, COPIED(to, from, size, kind), TO FROM SIZE KIND STREAM)
AND_ASYNC(ONE, hipMemcpyHtoD, JOB_COPY, COPIED(to, from, size, hipMemcpyHostToDevice), TO FROM SIZE)
AND_ASYNC(ONE, hipMemcpyDtoH, JOB_COPY, COPIED(to, from, size, hipMemcpyDeviceToHost), TO FROM SIZE)
AND_ASYNC(ONE, hipMemcpyDtoD, JOB_COPY, COPIED(to, from, size, hipMemcpyDeviceToDevice), TO FROM SIZE)
AND_ASYNC(ONE, hipMemcpyPeer, JOB_COPY, COPIED(to, from, size, hipMemcpyDeviceToDevice),
          TO (int, to_device) FROM (int, from_device) SIZE)
AND_ASYNC(TWINS, hipMemcpyToSymbol, JOB_COPY, COPIED(SYMBOL(to), from, size, kind), TO FROM SIZE (size_t, offset) KIND)
AND_ASYNC(TWINS, hipMemcpyFromSymbol, JOB_COPY, COPIED(to, SYMBOL(from), size, kind),
          TO FROM SIZE (size_t, offset) KIND)

AND_ASYNC(TWINS, hipMemcpy2D, JOB_COPY, COPIED(to, from, width * height, kind), TO_ROWS FROM_ROWS AREA KIND)
AND_ASYNC(ONE, hipMemcpyParam2D, JOB_COPY, hip_shapes_driver_2d(&call, shape), SHAPE)
ONE(hipDrvMemcpy2DUnaligned, JOB_COPY, NULL, hip_shapes_driver_2d(&call, shape), SHAPE)
AND_ASYNC(TWINS, hipMemcpy3D, JOB_COPY, hip_shapes_3d(&call, shape), SHAPE)
AND_ASYNC(ONE, hipMemcpy3DPeer, JOB_COPY, hip_shapes_peer_3d(&call, shape), SHAPE)
AND_ASYNC(ONE, hipDrvMemcpy3D, JOB_COPY, hip_shapes_driver_3d(&call, shape), SHAPE)

ONE(hipMemcpyToArray, JOB_COPY, NULL, COPIED(NULL, from, size, kind), TO_2D_ARRAY FROM SIZE KIND)
TWINS(hipMemcpyFromArray, JOB_COPY, NULL, COPIED(to, NULL, size, kind), TO FROM_2D_ARRAY SIZE KIND)
AND_ASYNC(TWINS, hipMemcpy2DToArray, JOB_COPY, COPIED(NULL, from, width * height, kind),
          TO_2D_ARRAY FROM_ROWS AREA KIND)
AND_ASYNC(TWINS, hipMemcpy2DFromArray, JOB_COPY, COPIED(to, NULL, width * height, kind),
          TO_ROWS FROM_2D_ARRAY AREA KIND)
ONE(hipMemcpy2DArrayToArray, JOB_COPY, NULL, COPIED(NULL, NULL, width * height, kind),
    TO_2D_ARRAY FROM_2D_ARRAY AREA KIND)
AND_ASYNC(ONE, hipMemcpyHtoA, JOB_COPY, COPIED(NULL, from, size, hipMemcpyHostToDevice), TO_ARRAY FROM SIZE)
AND_ASYNC(ONE, hipMemcpyAtoH, JOB_COPY, COPIED(to, NULL, size, hipMemcpyDeviceToHost), TO FROM_ARRAY SIZE)
ONE(hipMemcpyDtoA, JOB_COPY, NULL, COPIED(NULL, from, size, hipMemcpyDeviceToDevice), TO_ARRAY FROM SIZE)
ONE(hipMemcpyAtoD, JOB_COPY, NULL, COPIED(to, NULL, size, hipMemcpyDeviceToDevice), TO FROM_ARRAY SIZE)
ONE(hipMemcpyAtoA, JOB_COPY, NULL, COPIED(NULL, NULL, size, hipMemcpyDeviceToDevice), TO_ARRAY FROM_ARRAY SIZE)

ONE(hipMemcpyBatchAsync, JOB_COPY_SEVERAL, stream, BYTES(hip_shapes_sum(sizes, count)),
    TO FROM (const size_t *, sizes)(size_t, count)(void *, attributes)
    (size_t *, starts)(size_t, attribute_count) RESULT STREAM)
ONE(hipMemcpy3DBatchAsync, JOB_COPY_SEVERAL, stream, NOTHING, (size_t, count) SHAPE RESULT (uint64_t, flags) STREAM)
ONE(hipMemPrefetchAsync, JOB_OTHER, stream, BYTES(size), MEMORY SIZE (int, device) STREAM)
ONE(hipMemPrefetchAsync_v2, JOB_OTHER, stream, BYTES(size), MEMORY SIZE (uint64_t, location) FLAGS STREAM)

/* Fills */

#define VOLUME (hipExtent, extent)
#define VOLUME_BYTES BYTES(extent.width * extent.height * extent.depth)

AND_ASYNC(TWINS, hipMemset, JOB_OTHER, BYTES(size), TO (int, value) SIZE)
AND_ASYNC(ONE, hipMemsetD8, JOB_OTHER, BYTES(size), TO (uint8_t, value) SIZE)
AND_ASYNC(ONE, hipMemsetD16, JOB_OTHER, BYTES(size * sizeof value), TO (uint16_t, value) SIZE)
AND_ASYNC(ONE, hipMemsetD32, JOB_OTHER, BYTES(size * sizeof value), TO (int32_t, value) SIZE)
AND_ASYNC(TWINS, hipMemset2D, JOB_OTHER, BYTES(width * height), TO_ROWS (int, value) AREA)
AND_ASYNC(ONE, hipMemsetD2D8, JOB_OTHER, BYTES(width * height), TO_ROWS (uint8_t, value) AREA)
/* No bytes, since HIP's header does not say what these widths count. */
AND_ASYNC(ONE, hipMemsetD2D16, JOB_OTHER, NOTHING, TO_ROWS (uint16_t, value) AREA)
AND_ASYNC(ONE, hipMemsetD2D32, JOB_OTHER, NOTHING, TO_ROWS (uint32_t, value) AREA)
AND_ASYNC(TWINS, hipMemset3D, JOB_OTHER, VOLUME_BYTES, (hipPitchedPtr, to)(int, value) VOLUME)

/* Allocation. The bytes are those asked for. */

#define ALLOCATOR(name, more) ONE(name, JOB_OTHER, NO_STREAM, BYTES(size), RESULT SIZE more)
#define FREER(name) ONE(name, JOB_OTHER, NO_STREAM, NOTHING, HANDLE)

ALLOCATOR(hipMalloc, )
ALLOCATOR(hipExtMallocWithFlags, FLAGS)
ALLOCATOR(hipMallocManaged, FLAGS)
ALLOCATOR(hipHostMalloc, FLAGS)
ALLOCATOR(hipHostAlloc, FLAGS)
ALLOCATOR(hipMallocHost, )
ALLOCATOR(hipMemAllocHost, )
ALLOCATOR(hipHostRegister, FLAGS)
ALLOCATOR(hipMemCreate, SHAPE (uint64_t, flags))
ALLOCATOR(hipMemMap, (size_t, offset) HANDLE (uint64_t, flags))
ALLOCATOR(hipMemUnmap, )
ONE(hipMallocAsync, JOB_OTHER, stream, BYTES(size), RESULT SIZE STREAM)
ONE(hipMallocFromPoolAsync, JOB_OTHER, stream, BYTES(size), RESULT SIZE HANDLE STREAM)
ONE(hipMallocPitch, JOB_OTHER, NO_STREAM, BYTES(width * height), RESULT (size_t *, pitch) AREA)
ONE(hipMemAllocPitch, JOB_OTHER, NO_STREAM, BYTES(width * height), RESULT (size_t *, pitch) AREA (unsigned, element))
ONE(hipMalloc3D, JOB_OTHER, NO_STREAM, VOLUME_BYTES, RESULT VOLUME)
ONE(hipMallocArray, JOB_OTHER, NO_STREAM, BYTES(hip_shapes_array(shape, (hipExtent){width, height, 0})),
    RESULT SHAPE AREA FLAGS)
ONE(hipMalloc3DArray, JOB_OTHER, NO_STREAM, BYTES(hip_shapes_array(shape, extent)), RESULT SHAPE VOLUME FLAGS)
ONE(hipMallocMipmappedArray, JOB_OTHER, NO_STREAM, NOTHING, RESULT SHAPE VOLUME (unsigned, levels) FLAGS)
ONE(hipArrayCreate, JOB_OTHER, NO_STREAM, NOTHING, RESULT SHAPE)
ONE(hipArray3DCreate, JOB_OTHER, NO_STREAM, NOTHING, RESULT SHAPE)
FREER(hipFree)
FREER(hipHostFree)
FREER(hipFreeHost)
FREER(hipHostUnregister)
FREER(hipMemRelease)
FREER(hipFreeArray)
FREER(hipArrayDestroy)
FREER(hipFreeMipmappedArray)
ONE(hipFreeAsync, JOB_OTHER, stream, NOTHING, MEMORY STREAM)

/* Modules */

#define CODE (const void *, code)
#define OPTIONS \
    (void *, jit)(void **, jit_values)(unsigned, jit_count)(void *, options)(void **, values)(unsigned, count)

ONE(hipModuleLoad, JOB_OTHER, NO_STREAM, NOTHING, RESULT CODE)
ONE(hipModuleLoadData, JOB_OTHER, NO_STREAM, NOTHING, RESULT CODE)
ONE(hipModuleLoadDataEx, JOB_OTHER, NO_STREAM, NOTHING, RESULT CODE (unsigned, count)(void *, options)(void **, values))
ONE(hipModuleLoadFatBinary, JOB_OTHER, NO_STREAM, NOTHING, RESULT CODE)
ONE(hipLibraryLoadData, JOB_OTHER, NO_STREAM, NOTHING, RESULT CODE OPTIONS)
ONE(hipLibraryLoadFromFile, JOB_OTHER, NO_STREAM, NOTHING, RESULT CODE OPTIONS)
FREER(hipModuleUnload)
FREER(hipLibraryUnload)
