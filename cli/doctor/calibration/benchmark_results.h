/* What pmctap calibrate and the GPU program that it starts leave for each other. */
#pragma once

#include "cli/doctor/handed_back.h"
#include "cli/formats/roof_file.h"

/* pmctap calibrate BENCHMARK_MARKER HIP_LIBRARY FOLDER GPU is that program. */
#define BENCHMARK_MARKER "@benchmarks"
enum { BENCHMARK_WORD_COUNT = 3 };
/* Runs it, from the words after the marker. Returns the status to exit with, after a message if that is not 0. */
int benchmark_program(char *const *words);

/* One struct benchmarks, which is written anew after each benchmark. */
#define BENCHMARKS_FILE "benchmarks"

enum benchmark_state {
    BENCHMARK_NOT_RUN,
    BENCHMARK_LACKING, /* the GPU has no such unit */
    BENCHMARK_WRONG,   /* its results were */
    BENCHMARK_TIMED,
};

/* A run is a number of equal launches, one after the other. */
struct benchmark {
    enum benchmark_state state;
    bool is_full; /* it had all the workgroups, and all the data, that it needs to reach the roof */
    uint32_t groups, rounds, launches;
    uint64_t work;    /* bytes or operations of one launch */
    uint64_t best_ns; /* of a run */
};

struct benchmarks {
    struct test_gpu gpu;
    bool has_other_models; /* among the visible GPUs */
    struct benchmark of[ROOF_COUNT];
};
