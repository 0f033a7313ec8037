/* Finds the result files in another tool's output folder. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct result_file {
    char *path;
    char *agent_info; /* the path of rocprofv3's description of the GPUs, or NULL */
    int64_t pass;     /* from 0, or -1 if there are no passes. Later ones repeat the dispatches of the first. */
};

struct result_files {
    struct result_file *items;
    size_t count;
};

/* Adds nothing if the folder holds no results. */
void result_files_locate(struct result_files *files, const char *folder);
void result_files_add(struct result_files *files, const char *path, int64_t pass);
void result_files_destroy(struct result_files *files);

/* Whether `target` is the file `input`, or a table that is read from the folder `input`. */
bool output_would_replace(const char *target, const char *input);
