/* The process folders of pmctap's output, as their process.json files describe them. */
#pragma once

#include "cli/files/process_folders.h"
#include "common/problems.h"
#include "common/string_list.h"
#include "common/string_map.h"
#include "record/process.h"

struct output_folder {
    /* By run and rank. The passes that replay one process are neighbours, in their order. */
    struct process *processes;
    size_t process_count;
    size_t run_count;
    struct device_list devices;
    const char *rocm_version;
    struct string_map counted; /* names, in the order asked for */
    struct joined_metric *joined_metrics;
    size_t joined_metric_count;
    bool lacks_counters;               /* some process could not count all that was asked for */
    struct string_map messages;        /* the processes' notes and warnings, with their severity */
    uint64_t digest;                   /* changes when a process or a row is added */
    struct string_map store;           /* what its processes point to */
    struct string_list joined_folders; /* those searched that have a joined table */
    struct output_folder *whole;       /* all that was found, if this is a choice among it; else NULL */
    struct site_names *site_names;     /* see site_names_of() */
    bool traces_have_sites;            /* as their survey finds */
    size_t processes_before;           /* in a worker's, which has a share of them */
};

/* Reads what process_folders_find() finds. Returns false for a folder that cannot be listed, or a format that is too
 * new. The caller releases `folder` either way. */
bool output_folder_read(struct output_folder *folder, const char *const *paths, size_t path_count,
                        struct problems *problems);
/* The same for paths that are known to be process folders. */
bool output_folder_read_processes(struct output_folder *folder, const struct string_list *paths,
                                  struct problems *problems);
/* Adds the process of that folder, whose process.json has those bytes. Text that is no such file leaves it
 * undescribed. */
bool output_folder_add(struct output_folder *folder, const char *path, const char *bytes, size_t length,
                       struct problems *problems);
void output_folder_destroy(struct output_folder *folder);

/* Whether any has a rank. */
bool processes_have_ranks(const struct process *processes, size_t count);

/* Whether two processes are replay passes of the same one. */
bool processes_are_replays(const struct process *one, const struct process *other);
/* Under --passes kernel: whether the file is of no single pass, as its rows have the counters of all or of none. */
bool process_file_is_passless(const struct process *process, const struct process_file *file);
/* The LEVEL counters that its processes accumulate, each once. */
struct string_list folder_level_counters(const struct output_folder *folder);

/* Whether it is no later replay pass of another. Only such a process gives kinds besides kernels. */
bool process_leads(const struct output_folder *folder, const struct process *process);
/* The `process_key` that the join gives the records of a leading process. The caller frees it. */
char *process_key_of(const struct output_folder *folder, const struct process *process);

/* choice.c: which process folders make up a result. Each process counts once, and of several runs of one command the
 * newest. */

struct settings;

enum runs { RUNS_NEWEST, RUNS_ALL };

/* What --runs says. `settings` may be NULL. */
enum runs runs_asked_for(const struct settings *settings);

/* As output_folder_read(), with a warning of what is left out. */
bool output_folder_choose(struct output_folder *folder, const char *const *paths, size_t path_count, enum runs runs,
                          struct problems *problems);

/* Warns if the folder holds several runs. */
void warn_of_several_runs(const struct output_folder *folder, const char *path, struct problems *problems);

/* All that was found, chosen or not. */
const struct output_folder *output_folder_whole(const struct output_folder *folder);
