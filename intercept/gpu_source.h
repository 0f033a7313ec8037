/* Where GPU rows come from. A source gets into a runtime, tells the recorder of its GPUs, and then takes each dispatch
 * through the three steps of host/delivery.h. The recorder knows nothing of how it does that. */
#pragma once

#include "counters/plan/plan.h"
#include "intercept/callbacks.h"
#include "intercept/measurement.h"
#include "record/process.h"

/* One pass on one GPU. A source keeps what else it needs behind this. Lives as long as the process. */
struct source_pass {
    uint32_t *first_sample; /* The source puts the samples in this order, which is pass_evaluate's. */
    uint32_t sample_count;
};

/* Likewise, one GPU. */
struct source_gpu {
    struct source_gpu *next;
    const struct gpu_source *source;
    struct numbered_gpu info; /* Its index is the recorder's to find. */
    char uuid[DEVICE_TEXT_SIZE];
    uint32_t driver_id; /* KFD's gpu_id, or 0 if the runtime does not say. */

    /* Set by gpu_callbacks.prepare. */
    struct chip chip;
    const struct source_pass **passes; /* NULL for a pass that is timing only, as the two after the last are. */
    size_t pass_count;
    const struct pass *whole_pass;   /* If its kernels are to be replayed; else NULL. */
    const uint32_t *first_of_whole;  /* The first_sample of that: the passes' samples follow each other. */
    bool flushes_caches;             /* Before each run of a replayed kernel. */
    bool counts;                     /* Some pass has counters. */
    struct board *board;             /* Where it takes turns with other processes, or NULL. */
    struct gpu_recording *recording; /* The recorder's. */
};

/* Two more values for a dispatch's `pass`. The recorder chooses the first, for a row with times alone. A source that
 * has replayed a kernel puts the second in the place of the pass that was chosen. */
static inline uint16_t pass_of_times(const struct source_gpu *gpu)
{
    return (uint16_t)gpu->pass_count;
}

static inline uint16_t pass_of_replay(const struct source_gpu *gpu)
{
    return (uint16_t)(gpu->pass_count + 1);
}

/* A back end, of which preload/gpu/backend.c chooses one for the process. A call that fails gives the reason in `*why`,
 * which the caller frees. */
struct gpu_source {
    const char *name; /* As --backend has it. */
    bool can_replay;

    /* These three come from within gpu_callbacks.prepare, and the other two only if the first has succeeded. It loads
     * what counters need: from the file `library`, or if that is NULL from where it is usually found. */
    bool (*open)(struct source_gpu *gpu, const char *library, char **why);
    bool (*describe_block)(const struct source_gpu *gpu, const char *name, struct chip_block *block);
    const struct source_pass *(*prepare)(const struct source_gpu *gpu, const struct pass *pass, char **why);

    /* Delivers the rows that this ending leaves time for. Safe in a signal handler. */
    void (*drain)(enum way_to_end ending);
    /* At the end: adds a warning for each cause of missing rows that only the source knows. */
    void (*explain)(struct problems *problems);
};

enum choice {
    CHOSEN,
    PASSED_OVER,
    PASSED_OVER_FOR_GOOD, /* As every later dispatch of this kernel will be. */
};

/* What a source tells the recorder, beyond intercept_callbacks. preload/ defines the table. */
struct gpu_callbacks {
    /* The runtime or rocprofiler-sdk is about to start, and is to find us. */
    void (*announce)(void);
    void (*sdk_loaded)(const void *code); /* Its constructor runs, perhaps before ours. `code` should lie in it. */

    /* It has started, perhaps anew, with these GPUs and this table of functions. The first chooses their source. */
    const struct gpu_source *(*settle)(struct source_gpu *first, void *table);
    void (*discovered)(struct source_gpu *first);

    /* Before a GPU's first dispatch, and for one GPU at a time. False if its dispatches are to be left alone. */
    bool (*prepare)(struct source_gpu *gpu);

    /* Gives the dispatch its id and, if it is to get a row, its pass. Does not block. */
    enum choice (*choose)(struct source_gpu *gpu, struct submission *dispatch);

    /* Takes a finished row and its reference to the region. Waits while the disk is behind. */
    void (*deliver)(struct source_gpu *gpu, struct measurement *record);
};

extern const struct gpu_callbacks gpu_callbacks;
