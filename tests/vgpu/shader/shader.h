/* Runs a kernel's GFX9 machine code, a slice at a time.
 *
 * A shader, its runs and its model belong to one thread at a time. Runs of one shader may be stepped in any order,
 * which is how kernels overlap. Changed or unloaded code needs no notice: every fetch looks at the bytes in memory. */
#pragma once

#include "tests/vgpu/shader/architecture.h"

#include <stdbool.h>
#include <stdint.h>

/* Where flat addresses reach a workgroup's LDS and a work-item's stack. The driver must report the same apertures,
 * which are 4 GiB each. The interpreter holds both kinds of memory itself, and never touches the queue's scratch. */
#define SHADER_LDS_APERTURE (UINT64_C(1) << 48)
#define SHADER_SCRATCH_APERTURE (UINT64_C(2) << 48)

/* A budget for shader_run_step() that takes a millisecond or less. */
enum { SHADER_USUAL_BUDGET = 4096 };

/* A run of GPU addresses that is contiguous on the host too. */
struct shader_mapping {
    uint64_t address;
    uint64_t size;
    void *host;
    bool writable;
};

/* Finds the whole mapping that holds `address`, or returns false. The answer must hold until the shader_run_step() that
 * asked returns; nothing is remembered beyond that. */
typedef bool shader_translate(void *context, uint64_t address, struct shader_mapping *mapping);

struct shader_dispatch {
    const void *packet;      /* the 64-byte AQL kernel dispatch packet, which is copied */
    uint64_t packet_address; /* kernels read the packet here, so its slot must not be reused before the run ends */
    uint64_t queue_address;  /* of the amd_queue_t */
    uint64_t dispatch_id;
    uint32_t packet_slot, doorbell; /* by which a sample names its dispatch */
};

enum shader_status {
    SHADER_DONE,
    SHADER_RUNNING,             /* the budget is spent, or the kernel sleeps; step again */
    SHADER_MEMORY_FAULT,        /* see shader_run_failure() for this and the rest */
    SHADER_UNKNOWN_INSTRUCTION, /* one that the interpreter lacks */
    SHADER_TRAP,                /* s_trap, as from abort() or a failed assert in a kernel */
    SHADER_BAD_DISPATCH,        /* sizes that the chip would refuse, or no host memory for the run */
};

struct shader_failure {
    uint64_t address; /* of a memory fault */
    bool writing;     /* likewise */
    uint64_t pc;
    char
        text[160]; /* a whole sentence part, such as "unknown instruction VOP3P 0x40 (d3c00000 04020300) at pc 0x..." */
};

struct model;
struct shader;
struct shader_run;

/* One GPU's shader array. What it executes feeds `model`, which may be NULL. Returns NULL without memory. */
struct shader *shader_create(enum shader_architecture architecture, struct model *model, shader_translate *translate,
                             void *context);
void shader_destroy(struct shader *shader);

/* A run holds one kernel in flight. Reuse it: it keeps its memory, so that later dispatches allocate nothing. */
struct shader_run *shader_run_create(struct shader *shader);
void shader_run_destroy(struct shader_run *run);

/* Abandons whatever the run held. Touches no GPU memory: all failures come from shader_run_step(). */
void shader_run_start(struct shader_run *run, const struct shader_dispatch *dispatch);

/* Executes about `budget` wave instructions. After any status but SHADER_RUNNING the run is over. */
enum shader_status shader_run_step(struct shader_run *run, uint32_t budget);

const struct shader_failure *shader_run_failure(const struct shader_run *run);

/* Called for s_sendmsg(MSG_INTERRUPT), by which a kernel wakes the host after it has written an event id to a signal's
 * mailbox (device printf does). `event_id` is the low 8 bits of that id on some runtimes, so look at the mailboxes. */
typedef void shader_interrupt(void *context, uint32_t event_id);
void shader_on_interrupt(struct shader *shader, shader_interrupt *interrupt);

/* The values of the chip's snapshot register. */
enum issue_type {
    ISSUE_VALU,
    ISSUE_MATRIX,
    ISSUE_SCALAR,
    ISSUE_BUFFER,
    ISSUE_LDS,
    ISSUE_FLAT,
    ISSUE_MESSAGE = 7,
    ISSUE_BRANCH_NOT_TAKEN = 9,
    ISSUE_BRANCH_TAKEN,
    ISSUE_OTHER = 12,
    ISSUE_NOTHING
};
enum issue_stall { STALL_WAITCNT = 2, STALL_INTERNAL, STALL_BARRIER, STALL_PIPE = 6, STALL_OTHER };

/* A wave at one moment. */
struct shader_sample {
    const struct shader_dispatch *dispatch;
    uint64_t pc, exec;
    uint32_t group[3];
    unsigned wave_in_group, waves;
    unsigned xcc, shader_engine, unit;
    bool issued;
    enum issue_type type;   /* if it did */
    enum issue_stall stall; /* if not */
};

/* Calls `sampler` once in `cycles` of the waves' modelled time, on average. NULL ends that. */
typedef void shader_sampler(void *context, const struct shader_sample *sample);
void shader_sample_every(struct shader *shader, uint64_t cycles, shader_sampler *sampler);
