/* The samples of program counters in a process's folder. docs/instruction-addresses.md describes the files. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

#define SAMPLES_FILE_NAME "pc_samples.csv"
#define SAMPLES_HEADER "Dispatch_ID,Code_Object,Address,State,Samples,Completes"

/* A row of that file. */
struct sample_sum {
    uint64_t dispatch_id;
    uint64_t code, address; /* `code` is 0 if the place is unknown */
    const char *state;      /* lasts as long as the process */
    uint64_t samples;
    bool completes;
};

/* By its number in the column Code_Object, and as a pattern for fnmatch with FNM_EXTMATCH. */
#define CODE_FILE_NAME "code_%" PRIu64 ".hsaco"
#define CODE_FILE_PATTERN "code_+([0-9]).hsaco"

/* How one GPU was sampled. */
struct sampled_gpu {
    uint64_t id; /* the GPU_ID column */
    const char *method, *unit;
    uint64_t interval;
};

struct process_sampling {
    bool is_on;
    struct sampled_gpu *gpus;
    size_t gpu_count;
    uint64_t written;
    uint64_t invalid; /* the chip itself disowned them */
    /* In the command, once the file has been surveyed. */
    uint64_t found, whole_dispatches;
};
