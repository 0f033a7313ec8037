/* Finds the result files in another tool's output folder, and keeps account of those that are not read. */
#pragma once

#include "cli/formats/tool_files.h"
#include "common/problems.h"
#include "common/string_list.h"

#include <stdint.h>

struct result_file {
    char *path;
    char *agent_info;   /* the path of rocprofv3's description of the GPUs, or NULL */
    bool lacks_kernels; /* it stands for the traces of a process that left no table of kernels */

    /* As reruns_arrange() leaves them. */
    int64_t pass; /* from 0, or NOT_GIVEN if there are no passes. Later ones repeat the dispatches of the first. */
    size_t program;
    bool is_traced;    /* the first pass of its program has a trace */
    bool gives_traces; /* what it has or lies beside it of kinds besides kernels counts */
    char *process;     /* for its records, or NULL */
    char *accumulator; /* for the record buffer, or NULL */
};

enum unused_reason {
    UNUSED_NO_KERNELS,
    UNUSED_FORMAT,
    UNUSED_SUMMARY,
    UNUSED_REPEAT,
    UNUSED_OTHER_RESULT,
    UNUSED_UNKNOWN,
    UNUSED_REASON_COUNT,
};

/* Start from {0}. */
struct result_files {
    struct result_file *items;
    size_t count;
    const char *folder; /* the caller's, with which all paths start */
    enum file_family family;
    bool seem_several_runs; /* as reruns_arrange() judges */
    struct string_list unused[UNUSED_REASON_COUNT];
};

/* Adds nothing if the folder holds no results. With `trusts_top`, it looks below only if the folder itself has none. */
void result_files_locate(struct result_files *files, const char *folder, bool trusts_top);
void result_files_add(struct result_files *files, const char *path);
void result_file_destroy(struct result_file *file);
void result_files_destroy(struct result_files *files);

/* The part of `path` below the folder. */
const char *result_files_relative(const struct result_files *files, const char *path);
/* Names those paths for a message: many as patterns. The caller frees the result. */
char *result_files_list(const struct result_files *files, const struct string_list *paths);
void result_files_note_unused(const struct result_files *files, struct problems *problems);
/* Names the other tools' results at the top of a folder from which pmctap's own are read. */
void note_results_beside_own(const char *folder, struct problems *problems);

/* Whether `target` is the file `input`, or a table that is read from the folder `input`. */
bool output_would_replace(const char *target, const char *input);
