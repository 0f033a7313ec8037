#include "cli/analysis/vocabulary.h"
#include "cli/extras/instructions/stall_trace.h"
#include "cli/extras/mummi/mummi.h"
#include "cli/files/output_file.h"
#include "cli/formats/format_table.h"
#include "cli/options/command.h"
#include "cli/results/locate.h"
#include "cli/results/row_export.h"
#include "cli/workers/progress.h"
#include "common/memory.h"
#include "common/paths.h"

#include <unistd.h>

#define NAME_OF(name, format, help) name
#define HELP_OF(name, format, help) " " name " " help
#define ROW_OF(name, format, help) {name, format},
#define FORMAT_NAMES WRITTEN_FORMATS(NAME_OF, "|")

static const struct {
    const char *name;
    const struct format *format;
} formats[] = {WRITTEN_FORMATS(ROW_OF, )};

static const struct command_option options[] = {
    {.name = "format", .argument = FORMAT_NAMES, .help = "What to write"},
    {.name = "output", .letter = 'o', .argument = "FILE", .help = "Where to write it, in place of standard output"},
    {.name = "missing", .argument = "LIST", .help = "For a saved MuMMI page: the columns whose cells it has lost"},
    {.name = "metrics", .argument = "LIST", .help = "Metrics to compute for each dispatch, and to add as counters"},
    {.name = "definitions", .argument = "FILE", .help = "More metrics; without --metrics, all of them are added"},
};

struct export_job {
    const struct invocation *invocation;
    const char *path;
    const struct format *format; /* NULL for MuMMI's, which has no records */
    bool is_stall_trace;
    bool adds_metrics;
    struct output_file output;
    struct problems problems;
    bool has_later_passes;
};

/* The metrics that become further columns. */
struct added_metrics {
    struct vocabulary *vocabulary;
    const struct metric **items;
    size_t count;
};

static bool add_metrics(struct added_metrics *added, struct results *results, struct export_job *job)
{
    const char *list = invocation_value(job->invocation, "metrics");
    if (!job->adds_metrics)
        return true;
    added->vocabulary = vocabulary_create(results, invocation_values(job->invocation, "definitions"), &job->problems);
    SCOPED(string_list) names = {0}, columns = {0};
    if (list)
        string_list_split(&names, list, ", ");
    else if (added->vocabulary)
        vocabulary_own_metrics(added->vocabulary, &names);
    bool ok = added->vocabulary != NULL;
    for (size_t i = 0; ok && i < names.count; i++) {
        if (description_find_column(results_describe(results), names.items[i]) != RESULTS_NONE ||
            !string_list_add_once(&columns, names.items[i]))
            continue;
        const struct metric *metric = metric_find(added->vocabulary, names.items[i], FOR_DISPATCHES);
        *APPEND(added->items, added->count) = metric;
        ok = metric != NULL;
        if (!ok)
            problems_add(&job->problems, PROBLEM_MISTAKE, NULL, "cannot add %s: %s", names.items[i],
                         vocabulary_failure(added->vocabulary));
    }
    for (size_t i = 0; i < columns.count; i++)
        results_add_column(results, columns.items[i]);
    return ok;
}

static void compute_metrics(const struct added_metrics *added, struct results *results, const struct record *record)
{
    for (size_t i = 0; i < added->count; i++) {
        struct cell cell = {.kind = CELL_REAL};
        if (record->kind != RECORD_KERNEL ||
            metric_of_sample(added->items[i], (struct sample){.dispatch = record}, &cell.real) != FORMULA_OK)
            cell = (struct cell){.kind = CELL_EMPTY};
        results_fill_added(results, i, cell);
    }
}

static void preview_records(const struct export_job *job, void *writer)
{
    struct results *results = results_open(job->path, &job->invocation->settings, NULL);
    if (results)
        results_want(results, KERNELS_ALONE | job->format->written_kinds);
    for (const struct record *record; results && results_next(results, &record) == RESULTS_RECORD;)
        job->format->preview(writer, record);
    results_close(results);
}

static bool flush_sink(struct record_sink *sink)
{
    return output_file_flush((struct output_file *)((char *)sink->out - offsetof(struct output_file, text)));
}

static bool write_records(struct export_job *job, struct results *results, const struct added_metrics *added)
{
    struct record_sink sink = {.description = results_describe(results),
                               .out = &job->output.text,
                               .problems = &job->problems,
                               .flush = flush_sink};
    results_want(results, KERNELS_ALONE | job->format->written_kinds);
    void *writer = job->format->begin(&sink);
    if (!writer)
        return false;
    if (sink.wants_preview && (is_directory(job->path) || is_regular_file(job->path)))
        preview_records(job, writer);
    results_export_rows(results, job->format, &job->output);
    const struct record *record;
    enum results_status status;
    while ((status = results_next(results, &record)) == RESULTS_RECORD && output_file_flush(&job->output)) {
        job->has_later_passes |= record->is_later_pass;
        compute_metrics(added, results, record);
        job->format->put(writer, record);
    }
    return job->format->end(writer, status == RESULTS_END);
}

static bool export_results(struct export_job *job)
{
    struct results *results = results_open(job->path, &job->invocation->settings, &job->problems);
    if (!results)
        return false;
    bool ok = job->format->is_summary || !results_describe(results)->is_summary;
    if (!ok)
        problems_add(&job->problems, PROBLEM_MISTAKE, NULL,
                     "%s is a summary, and --format %s needs the single dispatches; name the results file beside it",
                     job->path, invocation_value(job->invocation, "format"));
    struct added_metrics added = {0};
    ok = ok && add_metrics(&added, results, job) && write_records(job, results, &added);
    vocabulary_destroy(added.vocabulary);
    free(added.items);
    if (ok && job->has_later_passes && !job->format->is_summary)
        problems_add(&job->problems, PROBLEM_WARNING, NULL,
                     "the passes of %s were never joined, so each dispatch is there once for each pass", job->path);
    if (ok && results_describe(results)->missing.count > 0)
        problems_add(&job->problems, PROBLEM_WARNING, NULL, "the export is partial, as %s is", job->path);
    results_close(results);
    return ok;
}

static bool export_path(struct export_job *job, const char *missing)
{
    const struct settings *settings = &job->invocation->settings;
    if (!job->format)
        return mummi_export(job->path, missing, settings, &job->output, &job->problems);
    if (job->is_stall_trace)
        return stall_trace_export(job->path, settings, &job->output, &job->problems);
    return export_results(job);
}

static int run_export(struct invocation *invocation)
{
    const char *name = invocation_value(invocation, "format"), *target = invocation_value(invocation, "output");
    const char *missing = invocation_value(invocation, "missing");
    if (invocation->operands.count != 1)
        return usage_error(invocation->command, "export takes one result, a file or a folder");
    struct export_job job = {.invocation = invocation, .path = invocation->operands.items[0]};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (same_string(name, formats[i].name))
            job.format = formats[i].format;
    if (!name)
        return usage_error(invocation->command, "export needs --format " FORMAT_NAMES);
    if (missing && job.format)
        return usage_error(invocation->command, "--missing goes with --format mummi");
    job.is_stall_trace = same_string(name, "perfetto") && is_stall_trace(job.path);
    if (job.format == &pftrace_format && is_stall_trace(job.path))
        return usage_error(invocation->command, "%s is a cycle-level trace, which only --format perfetto draws",
                           job.path);
    job.adds_metrics = invocation_value(invocation, "metrics") || invocation_value(invocation, "definitions");
    if (job.adds_metrics && (!job.format || job.format->is_summary || job.is_stall_trace))
        return usage_error(invocation->command, "--metrics and --definitions go with an export of single dispatches");
    if (job.format == &rocpd_format && is_standard_output(target) && isatty(STDOUT_FILENO))
        return usage_error(invocation->command, "--format rocpd is a database, and not for a terminal; add -o FILE.db");
    if (target && output_would_replace(target, job.path))
        return usage_error(invocation->command, "-o %s would replace the result that is read; choose another name",
                           target);

    if (is_standard_output(target) && isatty(STDOUT_FILENO))
        progress_forbid();
    bool ok = output_file_open(&job.output, target, true, &job.problems) &&
              output_file_close(&job.output, export_path(&job, missing), &job.problems);
    problems_print(&job.problems, PROBLEM_NOTE);
    problems_destroy(&job.problems);
    return ok ? 0 : EXIT_BAD_INPUT;
}

const struct command export_command = {
    .name = "export",
    .usage = "PATH --format " FORMAT_NAMES " [-o FILE]",
    .summary = "Write a result in another tool's format",
    .details = "PATH is an output folder, joined or not, or a file or folder of rocprof, rocprofv2, rocprofv3 or "
               "rocprof-compute." WRITTEN_FORMATS(HELP_OF, ),
    .options = options,
    .option_count = COUNT_OF(options),
    .setting_groups = GROUP_SELECTION | GROUP_READER,
    .is_shared_by_ranks = true,
    .run = run_export,
};
