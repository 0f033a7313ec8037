/* The formats of pmctap export. */
#pragma once

#include "cli/files/output_file.h"
#include "cli/results/results.h"

struct export
{
    const char *path;
    const struct settings *settings;
    const char *missing;     /* --missing, or NULL */
    struct results *results; /* open, unless the format reads `path` itself */
    struct output_file *output;
    struct problems *problems;
};

struct export_format {
    const char *name;
    bool (*write)(struct export *export);
    bool (*takes)(const char *path); /* set where another row of that name takes all other paths */
    bool reads_path_itself;
    bool takes_summary; /* needs no single dispatches */
    bool takes_missing;
};

/* NULL if there is none of that name. */
const struct export_format *export_format_find(const char *name, const char *path);

/* Opens the results, if the format wants them, and writes them. */
bool export_run(struct export *export, const struct export_format *format);

/* Calls `write` for each dispatch, flushing as it goes. */
bool export_each_dispatch(struct export *export, void (*write)(void *context, const struct record *dispatch),
                          void *context);

bool export_rocprof(struct export *export);
bool export_rocprof_stats(struct export *export);
bool export_rocprofv3(struct export *export);
bool export_long(struct export *export);
bool export_mummi(struct export *export);
bool export_perfetto(struct export *export);
bool export_perfetto_trace(struct export *export);
