/* What the library and its plug-in for rocprofiler-sdk know of each other. Only the plug-in, in plugin/, needs the
 * SDK's headers, and it does no more than translate. It is a file of its own because a process in which
 * rocprofiler_configure is visible gets the SDK loaded, or is aborted if there is none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One of the SDK's counters on one GPU. It has a value for each place in each instance of its block. */
struct sdk_counter {
    uint64_t id;
    uint32_t instances;
    uint32_t xccs;
    uint32_t places; /* Numbered XCC by XCC, and within one shader engine by shader engine. */
};

/* Those of one counter follow each other, in the order in which they were read. */
struct sdk_value {
    uint64_t counter;
    uint32_t instance, place;
    double count;
};

/* How one GPU is sampled. The texts are constants. */
struct sdk_sampling {
    uint32_t node, compute_units;
    const char *failure; /* Why it is not, or NULL. */
    bool is_stochastic;
    const char *unit;
    uint64_t interval, interval_ns;
};

struct sdk_code {
    uint64_t number;        /* From 1. */
    uint64_t first_address; /* In the object's own terms, of what the samples' offsets count from. */
    const char *uri;
    const void *bytes; /* NULL unless it was loaded from memory. */
    size_t size;
};

struct sdk_sample {
    uint64_t dispatch;
    uint64_t code, offset;
    const char *state; /* A constant: "issued" or why not, and "" for a host trap. */
};

/* The library's side of sampling program counters. */
struct sdk_sample_listener {
    bool may_trap, may_be_stochastic;
    uint64_t cycles;

    void (*configured)(const struct sdk_sampling *how); /* For each GPU, while the SDK starts. */
    /* Any thread. */
    void (*loaded)(const struct sdk_code *code);
    void (*unloaded)(uint64_t number);
    void (*sampled)(uint32_t node, const struct sdk_sample *samples, size_t count, uint64_t invalid);
    void (*finalizing)(void); /* The last chance to flush. */
};

/* The library's side. A `dispatch` is the SDK's number for one. */
struct sdk_listener {
    /* The SDK starts, on whichever thread first needs it. False if pmctap is to be no client of it. */
    bool (*configuring)(void *sdk, uint32_t major, const char *version);
    bool (*may_count)(void);
    void (*initialized)(const char *failure); /* NULL if all went well. */
    void (*got_table)(void);                  /* The HSA runtime's. */

    /* These two come from within the SDK's packet handler. The second returns a configuration to count, or 0. */
    void (*enqueued)(uint64_t dispatch);
    uint64_t (*choose)(uint64_t dispatch);
    /* Any thread, in either order. The kernel's own signal still exists during the first. */
    void (*completed)(uint64_t dispatch);
    void (*counted)(uint64_t dispatch, const struct sdk_value *values, size_t count);

    const struct sdk_sample_listener *(*sampling)(void); /* NULL if nothing is to be sampled. */
};

/* The plug-in's side, which it exports as pmctap_sdk_plugin. Those that return a text return NULL, or why they failed.
 * `node` is a GPU's number in the driver's topology. One thread at a time. */
struct sdk_plugin {
    const char *version; /* pmctap's. With the two sizes, it must be the library's own. */
    size_t size, listener_size;
    void (*connect)(const struct sdk_listener *listener);

    /* The rest only once it is initialized. The first two come before the program's first queue. */
    const char *(*start_tracing)(void);
    const char *(*start_counting)(void);
    /* Whether another client has a context, without which it can neither trace nor count, now or later. */
    bool (*has_other_contexts)(void);
    /* The architectures of the machine's GPUs, from index 0 until NULL. */
    const char *(*gpu_arch)(size_t index);
    /* Gives the SDK counters in its YAML, beside its own or in their place. False once it has read its own. */
    bool (*define)(const char *yaml, bool keeps_own);
    /* By its own name, or any one by the name of its block. */
    bool (*find_counter)(uint32_t node, const char *name, struct sdk_counter *counter);
    const char *(*make_configuration)(uint32_t node, const struct sdk_counter *counters, size_t count,
                                      uint64_t *configuration);

    const char *(*start_sampling)(void);
    void (*stop_sampling)(void);
    /* Returns once that GPU's samples so far have been given to the listener. May run beside the others. */
    const char *(*flush_samples)(uint32_t node);
};
