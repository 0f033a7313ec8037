/* While anything is counted, the SDK lets one kernel at a time onto a GPU, with no time limit, so kernels that wait
 * for each other would hang. It does so with two barriers before each kernel, and ends the process if a kernel is
 * reported finished that has not passed them. So they move behind the kernel, where they hold nothing up for long, and
 * the turns are those of the direct back end. */
#pragma once

#include "intercept/hsa/api.h"

enum { SERIALISER_SPARES = 3 };

/* `packets` are what the SDK has made of one kernel, and then so many barriers of ours that do nothing. The GPU must
 * not be able to see any of them yet. If they are not as expected they are left alone, which returns false. */
bool serialiser_move_behind(struct aql_packet *const *packets, size_t count, size_t kernel);
