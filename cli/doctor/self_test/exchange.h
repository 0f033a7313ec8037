/* What the self-test and the GPU program that it starts leave for each other. */
#pragma once

#include "cli/doctor/handed_back.h"

/* pmctap doctor PROGRAM_MARKER HIP_LIBRARY FOLDER WORKLOAD DEVICE PARTNER is that program. */
#define PROGRAM_MARKER "@self-test"
enum { PROGRAM_WORD_COUNT = 5 };
/* Runs it, from the words after the marker. Returns the status to exit with, after a message if that is not 0. Wrong
 * results are not its failure: it leaves them to be judged. */
int self_test_program(char *const *words);

/* The workload that runs first, and launches nothing: it writes GPUS_FILE and CODE_FILE into FOLDER. */
#define PREPARATION "preparation"

#define GPUS_FILE "gpus"
#define CODE_FILE "code"
/* Any other workload writes this once all its kernels have ended. */
#define LAUNCHES_FILE "launches"

#define KERNEL_PREFIX "self_test_"

enum {
    KERNEL_NAME_SIZE = 24,
    NAP_WAVES_PER_CU = 4,
    SPILLED_WORDS = 1024, /* of 8 bytes; the size of the array in kernels.cl */
};

struct test_launch {
    char kernel[KERNEL_NAME_SIZE];
    int device;
    uint32_t work_items;
    uint32_t waves;
    uint64_t input_bytes;
    uint64_t before_ns, after_ns; /* the host's clock before the launch call, and after the wait for the kernel */
    uint64_t wrong_words;         /* of one for each work-item */
};
