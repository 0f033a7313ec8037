/* What HIP's descriptions of copies and arrays amount to. For calls that have succeeded, so that the pointers are good.
 */
#pragma once

#include <hip/hip_runtime_api.h>

#include "intercept/host/hip_call.h"

/* These call hip_call_copied for a hipMemcpy3DParms, hipMemcpy3DPeerParms, hip_Memcpy2D and HIP_MEMCPY3D. */
void hip_shapes_3d(struct hip_call *call, const void *shape);
void hip_shapes_peer_3d(struct hip_call *call, const void *shape);
void hip_shapes_driver_2d(struct hip_call *call, const void *shape);
void hip_shapes_driver_3d(struct hip_call *call, const void *shape);

/* Where the GPU has that variable, or NULL. */
const void *hip_shapes_symbol(const struct hip_call *call, const void *symbol);

/* In bytes. */
uint64_t hip_shapes_array(const hipChannelFormatDesc *element, hipExtent extent);
uint64_t hip_shapes_sum(const size_t *sizes, size_t count);
