/* Which GPU a row's GPU_ID stands for. */
#pragma once

#include "cli/results/runs/folder.h"
#include "cli/workers/wire.h"
#include "record/result.h"

/* Start from {0}. */
struct gpu_directory {
    struct device_list devices;
    struct string_map by_key; /* to a place in `gpus` */
    struct gpu_place *gpus;
    size_t gpu_count;
};

void gpu_directory_add_processes(struct gpu_directory *directory, const struct output_folder *folder);
/* Reads rocprofv3's agent_info.csv, for the rows of that source. One that cannot be read gets a warning. */
void gpu_directory_add_agents(struct gpu_directory *directory, const char *path, size_t source,
                              struct problems *problems);
/* For a source that describes its own processes. */
void gpu_directory_add_source(struct gpu_directory *directory, const struct process *processes, size_t count,
                              size_t source);
/* The receiver's must be empty. */
void gpu_directory_wire(struct gpu_directory *directory, struct wire *wire);
void gpu_directory_destroy(struct gpu_directory *directory);

/* Sets the record's device, and returns its GPU's number for --gpus: the GPU_ID itself if there is no other. `process`
 * is its place among those that its source describes, or RESULTS_NONE. */
uint64_t gpu_directory_identify(const struct gpu_directory *directory, size_t source, size_t process,
                                struct record *record);
