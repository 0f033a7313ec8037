/* What the profilers call their files, and the rows in them that are no kernels. The names are in format_table.h. */
#pragma once

#include "common/string_list.h"

#include <stdbool.h>

/* A folder's result is its tables of the first family that it has. */
enum file_family {
    FAMILY_JOINED,     /* each table has all passes */
    FAMILY_PASS_FILES, /* each table of a folder is a pass of one program */
    FAMILY_ROCPROFV3,
    FAMILY_ROCPROF,
    FAMILY_SUMMARIES,
    FAMILY_TRACES, /* rocprofv3's copies, calls and ranges, which go with its kernels where there are any */
    FAMILY_NONE,
};

enum file_content {
    HOLDS_KERNELS,
    HOLDS_WHOLE_RUN,    /* all kinds and its GPUs, if it is a result at all */
    HOLDS_TRACE,        /* copies, calls or ranges */
    HOLDS_FURTHER_PASS, /* part of the joined table or of the passes beside it */
    HOLDS_SURROUNDINGS, /* describes or restates the tables beside it */
    HOLDS_AGENTS,       /* the GPUs of one process */
    HOLDS_NO_KERNELS,
    HOLDS_OTHER_FORMAT,
    HOLDS_ANYTHING, /* only its header can tell */
};

struct tool_file {
    const char *pattern; /* of the name without .gz */
    enum file_content content;
    enum file_family family;
    const char *usual_name; /* for a message that lists what is looked for, or NULL */
    const char *stem_ends;  /* NULL, or a pattern: the files of one process differ only from there on */
    bool has_sysinfo;       /* a sysinfo.csv beside it describes it */
};

/* NULL for a file that no profiler would put its data in. */
const struct tool_file *tool_file_of(const char *path);

/* These give NULL if there is none, and the caller frees the result. */

/* What the paths of one process's files start with. */
char *tool_file_stem(const char *path);
/* The file that describes the GPUs of the table's process. */
char *tool_file_agents(const char *path);
/* The usual names of results, for a message. */
char *tool_file_names(void);

/* The tables of copies, calls and ranges that the table's process left beside it. */
struct string_list tool_file_traces(const char *path);

/* Whether it is one of the folders that a tool makes for its passes. */
bool is_pass_folder(const char *name);

/* Whether a row of that name in the file at `path` is a barrier, a copy or a host call. */
bool names_no_kernel(const char *name, const char *path, bool is_summary);
