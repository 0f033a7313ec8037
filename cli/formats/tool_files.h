/* What the profilers call their files, and the rows in them that are no kernels. The names are in format_table.h. */
#pragma once

#include <stdbool.h>

/* A folder's result is its tables of the first family that it has. */
enum file_family {
    FAMILY_JOINED,     /* each table has all passes */
    FAMILY_PASS_FILES, /* each table of a folder is a pass of one program */
    FAMILY_ROCPROFV3,
    FAMILY_ROCPROF,
    FAMILY_SUMMARIES,
    FAMILY_NONE,
};

enum file_content {
    HOLDS_KERNELS,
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
    bool shares_stem;       /* the files of one process differ only from `usual_name` on */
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

/* Whether it is one of the folders that a tool makes for its passes. */
bool is_pass_folder(const char *name);

/* Whether a row of that name in the file at `path` is a barrier, a copy or a host call. */
bool names_no_kernel(const char *name, const char *path, bool is_summary);
