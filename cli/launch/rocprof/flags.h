/* The command line of rocprof v1. */
#pragma once

#include "common/problems.h"

#include <stdbool.h>

enum rocprof_action {
    ROCPROF_PROFILE,
    ROCPROF_LIST_BASIC,
    ROCPROF_LIST_DERIVED,
    ROCPROF_SHORT_HELP, /* -h, after which rocprof fails */
    ROCPROF_HELP,
    ROCPROF_VERSION,
};

/* The strings are those of the command line, or NULL. */
struct rocprof_flags {
    enum rocprof_action action;
    const char *input;
    const char *output;
    const char *data_folder;
    const char *temporary_folder;
    const char *metrics;
    bool timestamps;
    bool basenames;
    bool stats;
    bool quotes_command;
    char *const *command; /* ends with NULL */
};

/* rocprof's defaults, changed by the first rpl_rc.xml in the working or the home directory. */
struct rocprof_flags rocprof_flags_default(void);
/* The part of that which reads the file's text. */
void rocprof_flags_read_defaults(struct rocprof_flags *flags, const char *text);

/* Returns false, with a PROBLEM_MISTAKE, for a flag that rocprof would refuse or that pmctap does not serve. */
bool rocprof_flags_parse(struct rocprof_flags *flags, char *const *words, struct problems *problems);

/* -o, or else the input's name with .csv in the working directory, or else results.csv. The caller frees it. */
char *rocprof_flags_output(const struct rocprof_flags *flags);

/* The text for a shell, if the command was written to be split by one: under --cmd-qts off, or as a single word with
 * double quotes around it, as rocprof-compute gives it. Else NULL. The caller frees it. */
char *rocprof_flags_shell_command(const struct rocprof_flags *flags);
