/* How a GPU's counters are programmed and read. The product writes no PM4 itself: AMD's aqlprofile supplies the
 * packets, through version 1 of its interface. Only aqlprofile_read may be called from several threads. */
#pragma once

#include "intercept/hsa/gpu.h"

enum { WINDOW_ALIGNMENT = 256, QUEUE_ENABLE_BYTES = 4096 };

/* What goes around one kernel. Signals are left to the caller. They can be submitted again and again. */
struct counter_window {
    struct aql_packet start;
    struct aql_packet end[2];
    size_t end_count;
    const void *memory;
};

/* For each start of the runtime. Opening it needs the hooks. */
void aqlprofile_restart(void);
void aqlprofile_add_hooks(struct hsa_functions *hooks);

/* Forgets the library, and that it could not be opened, so that another can be. */
void aqlprofile_close(void);

/* As in struct gpu_source. */
bool aqlprofile_open(struct source_gpu *gpu, const char *path, char **why);
bool aqlprofile_describe_block(const struct source_gpu *gpu, const char *name, struct chip_block *block);
const struct source_pass *aqlprofile_prepare(const struct source_gpu *gpu, const struct pass *pass, char **why);

/* A window needs so much zeroed memory that the GPU can reach, aligned to WINDOW_ALIGNMENT. 0 for NULL. */
size_t aqlprofile_window_bytes(const struct source_pass *pass);
bool aqlprofile_build_window(const struct source_pass *pass, void *memory, struct counter_window *window, char **why);

/* Fills in the pass's samples once the last of the window's packets has completed. */
bool aqlprofile_read(const struct source_pass *pass, const struct counter_window *window, uint64_t *samples);

/* The packet that lets a queue's kernels be counted, made in QUEUE_ENABLE_BYTES of such memory. */
bool aqlprofile_build_enable(hsa_agent_t agent, void *memory, struct aql_packet *packet);
