#include "cli/formats/formats.h"

#include "cli/extras/instructions/stall_trace.h"
#include "common/memory.h"

static const struct export_format formats[] = {
    {.name = "rocprof", .write = export_rocprof},
    {.name = "rocprof-stats", .write = export_rocprof_stats, .takes_summary = true},
    {.name = "rocprofv3", .write = export_rocprofv3},
    {.name = "long", .write = export_long},
    {.name = "mummi", .write = export_mummi, .reads_path_itself = true, .takes_missing = true},
    {.name = "perfetto", .write = export_perfetto_trace, .takes = is_stall_trace, .reads_path_itself = true},
    {.name = "perfetto", .write = export_perfetto},
};

const struct export_format *export_format_find(const char *name, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0 && (!formats[i].takes || formats[i].takes(path)))
            return &formats[i];
    return NULL;
}

bool export_run(struct export *export, const struct export_format *format)
{
    if (format->reads_path_itself)
        return format->write(export);
    export->results = results_open(export->path, export->settings, export->problems);
    if (!export->results)
        return false;
    const struct results_description *description = results_describe(export->results);
    bool ok = format->takes_summary || !description->is_summary;
    if (!ok)
        problems_add(export->problems, PROBLEM_MISTAKE, NULL,
                     "%s is a summary, and --format %s needs the single dispatches; name the results file beside it",
                     export->path, format->name);
    ok = ok && format->write(export);
    if (ok && description->has_unjoined_passes && !format->takes_summary)
        problems_add(export->problems, PROBLEM_WARNING, NULL,
                     "the passes of %s were never joined, so each dispatch is there once for each pass", export->path);
    if (ok && description->gaps.count > 0)
        problems_add(export->problems, PROBLEM_WARNING, NULL, "the export is partial, as %s is", export->path);
    results_close(export->results);
    export->results = NULL;
    return ok;
}

bool export_each_dispatch(struct export *export, void (*write)(void *context, const struct record *dispatch),
                          void *context)
{
    const struct record *dispatch;
    enum results_status status;
    while ((status = results_next(export->results, &dispatch)) == RESULTS_DISPATCH) {
        write(context, dispatch);
        if (!output_file_flush(export->output))
            return false;
    }
    return status == RESULTS_END;
}
