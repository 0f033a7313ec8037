/* Launches kernels, waits for them, and compares what they wrote with the host's own results. */
#pragma once

#include "cli/doctor/self_test/exchange.h"

enum test_kernel { KERNEL_NAP, KERNEL_GATHER, KERNEL_COPY, KERNEL_MEET, KERNEL_SPILL };

enum { GATHERED_WORDS = 8 /* as in kernels.cl */, LANE_COUNT = 2 };

/* One launch. */
struct order {
    enum test_kernel kernel;
    unsigned lane;
    uint32_t groups, group_size;
    uint32_t n;           /* the kernel's last argument */
    uint64_t input_words; /* that it reads */
};

/* Set the first two members, and zero the rest. */
struct session {
    const struct test_gpu *gpus;
    int devices[LANE_COUNT]; /* A lane is a stream on that GPU. */

    void *streams[LANE_COUNT];
    struct test_launch *launches; /* all so far */
    size_t launch_count;
    bool has_wrong_words;
};

/* Before the first batch, and before any other call to HIP. `bundle` must last until the process ends. */
void batch_register_kernels(const void *bundle);

/* Launches them all before it waits for any. False, after a message, if HIP fails. */
bool batch_run(struct session *session, const struct order *orders, size_t count);

/* From the last launch call to the end of the wait. */
uint64_t session_last_ns(const struct session *session);

bool session_end(struct session *session);
