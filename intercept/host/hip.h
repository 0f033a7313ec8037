/* The wrappers of HIP's functions, for callers that get round the dynamic linker. */
#pragma once

#if PMCTAP_GPU

/* What dlsym is to return for `name`, having found `real` in a library: a wrapper that calls just that, if --trace
 * wants its calls, and else `real`. Any thread. */
void *hip_stand_in(const char *name, void *real);

#else

#define hip_stand_in(name, real) (real)

#endif
