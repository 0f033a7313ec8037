/* How a GPU's counters are programmed and read. The product writes no PM4 itself: a back end supplies the packets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <hsa/hsa.h>

#include "counters/metrics/chip.h"
#include "counters/plan/plan.h"

/* Any AQL packet. */
struct aql_packet {
    uint16_t header;
    uint16_t body[27];
    hsa_signal_t completion_signal;
};

/* What goes around one kernel. Headers and signals are left to the caller. They can be submitted again and again. */
struct window_packets {
    struct aql_packet start;
    struct aql_packet end[2];
    size_t end_count;
};

/* One pass on one GPU. */
struct gpu_pass {
    size_t window_bytes;    /* Of zeroed memory that the GPU can reach, for each set of window_packets. */
    uint32_t *first_sample; /* As pass_evaluate takes it. */
    uint32_t sample_count;
    struct gpu_pass_inside *inside;
};

/* Calls that fail give the reason in `*why`, which the caller frees. Only `read` may be called from several threads. */
struct gpu_backend {
    /* Loads the vendor's library from `path`, or if that is NULL from where it is usually found, which includes the
     * folder of the file `runtime_path`. Call it again after each new start of the runtime, unless it has failed. */
    bool (*open)(const char *path, const char *runtime_path, char **why);

    bool (*supports)(hsa_agent_t agent, char **why);
    bool (*describe_block)(hsa_agent_t agent, const char *name, struct chip_block *block);

    /* Lives as long as the process. */
    struct gpu_pass *(*pass_create)(hsa_agent_t agent, const struct pass *pass, char **why);

    /* `memory` is aligned to WINDOW_ALIGNMENT. */
    bool (*build_window)(const struct gpu_pass *pass, void *memory, struct window_packets *packets, char **why);

    /* Fills in `sample_count` samples once the last of the window's packets has completed. */
    bool (*read)(const struct gpu_pass *pass, const void *memory, uint64_t *samples);

    /* The packet that lets a queue's kernels be counted, made in QUEUE_ENABLE_BYTES of such memory. */
    bool (*build_queue_enable)(hsa_agent_t agent, void *memory, struct aql_packet *packet);
};

enum { WINDOW_ALIGNMENT = 256, QUEUE_ENABLE_BYTES = 4096 };

extern const struct gpu_backend aqlprofile_backend;
