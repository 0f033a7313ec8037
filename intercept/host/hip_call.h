/* One call of HIP under --trace: its row, and that of the copy that it asks for. On the calling thread; all of it
 * preserves errno. */
#pragma once

#include "intercept/host/trace.h"

enum hip_job {
    JOB_OTHER,          /* What the runtime copies meanwhile is its own affair. */
    JOB_LAUNCH,         /* Likewise. */
    JOB_COPY,           /* It is all one copy. */
    JOB_COPY_SEVERAL,   /* Each is a copy of the program's. */
    JOB_LAUNCH_SEVERAL, /* Likewise. Its CPU counts belong to no single kernel, and so to the call. */
};

/* For a call that names none. NULL is the default stream. */
#define NO_STREAM ((void *)-1)
#define STREAM_PER_THREAD ((void *)2)

struct hip_call {
    bool is_outermost; /* Else HIP itself has made it, and only `job` is set. */
    bool has_row;
    enum hip_job job;
    const void *real;
    void *stream;
    struct traced_row row;
    struct traced_copy *copy;

    /* What its arguments tell. */
    uint64_t bytes;
    const void *to, *from;
    bool is_to_gpu, is_from_gpu; /* Unless the runtime knows the address. */
};

static inline bool hip_job_launches(enum hip_job job)
{
    return job == JOB_LAUNCH || job == JOB_LAUNCH_SEVERAL;
}

static inline void *hip_stream_per_thread(void *stream)
{
    return stream ? stream : STREAM_PER_THREAD;
}

/* Whether --trace has hip or copies. */
bool hip_calls_are_traced(void);

/* Brackets the call of `real`, as launch_begin and launch_end do. `name` lives as long as the process. */
void hip_call_begin(struct hip_call *call, const char *name, enum hip_job job, const void *real, const void *kernel,
                    void *stream);
void hip_call_end(struct hip_call *call, bool succeeded);

/* The three below are for an outermost call that has succeeded. `kind` is a hipMemcpyKind. NULL stands for memory of a
 * GPU that has no address. */
void hip_call_copied(struct hip_call *call, const void *to, const void *from, uint64_t bytes, int kind);
void hip_call_created(struct hip_call *call, void *stream);

/* Another function of the HIP that was called, or NULL. Remembered in `*bindings`. */
struct binding;
void *hip_call_sibling(const struct hip_call *call, const struct binding *_Atomic *bindings, const char *name);

void hip_calls_after_fork(void);
