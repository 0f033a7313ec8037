/* rocprof v1's results.csv and results.stats.csv. */
#include "cli/formats/formats.h"

#include "cli/formats/rocprof_tables.h"

static bool has_times(const struct results_description *description)
{
    return description->has_field[FIELD_START_NS] || description->is_summary;
}

bool export_rocprof(struct export *export)
{
    enum rocprof_form form = has_times(results_describe(export->results)) ? ROCPROF_WITH_TIMES : ROCPROF_PLAIN;
    return rocprof_tables_write(export->results, &(struct rocprof_tables){.form = form, .rows = export->output},
                                export->problems);
}

bool export_rocprof_stats(struct export *export)
{
    if (has_times(results_describe(export->results)))
        return rocprof_tables_write(export->results, &(struct rocprof_tables){.stats = export->output},
                                    export->problems);
    problems_add(export->problems, PROBLEM_MISTAKE, NULL,
                 "%s has no times to sum up; rocprof records them with --timestamp on", export->path);
    return false;
}
