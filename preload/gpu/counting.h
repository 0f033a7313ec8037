/* What is counted on one GPU model: the request's plan, cut down to the passes that this process is to count. */
#pragma once

#include "preload/gpu/doubts.h"
#include "preload/row_files.h"

struct model_pass {
    struct row_layout layout;
    struct selection selection;  /* An input file's filters. */
    const struct screen *screen; /* NULL if none is needed. */
};

/* Shared by GPUs that are alike, so that their rows share files. Read-only once made, and never freed. */
struct gpu_model {
    struct gpu_model *next;
    struct chip chip;
    struct plan *plan;
    size_t planned_passes;
    struct model_pass *passes; /* And two more, for pass_of_times and pass_of_replay. */
    size_t pass_count;
    bool replays_kernels;
    uint32_t counted_launches; /* The first of each kernel and launch shape, or 0 for all. */
    uint32_t sample_period;    /* Of so many later ones, one is counted; or 0 for none. */
    uint64_t sample_seed;
};

struct gpu_recording {
    struct gpu_model *model; /* NULL if the GPU is not selected. */
    struct doubts doubts;
};

/* Finds or makes the model for `gpu`, and sets the GPU's passes. One thread at a time. */
struct gpu_model *model_for(struct source_gpu *gpu, struct recording *recording, struct problems *problems);

/* chooser.c's, as gpu_callbacks.choose: numbers the dispatches, and decides which get a row and with which pass.
 * Allocates on a kernel's first dispatch only. */
enum choice chooser_choose(struct source_gpu *gpu, struct submission *dispatch);
