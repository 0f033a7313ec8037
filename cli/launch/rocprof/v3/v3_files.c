#include "cli/launch/rocprof/v3/v3_files.h"

#include "cli/files/authorship.h"
#include "cli/files/output_file.h"
#include "cli/formats/format_table.h"
#include "cli/formats/rocprofv3_stats.h"
#include "cli/launch/rocprof/v3/v3_agents.h"
#include "cli/launch/rocprof/v3/v3_names.h"
#include "cli/launch/rocprof/v3/v3_records.h"
#include "common/ascii.h"
#include "common/memory.h"

#include <inttypes.h>
#include <unistd.h>

/* The formats that hold all of a process in one file. */
static const struct {
    const char *name, *ending;
    const struct format *format;
} whole_formats[] = {
    {"rocpd", "results.db", &rocpd_format},
    {"json", "results.json", &rocprofv3_json_format},
    {"pftrace", "results.pftrace", &pftrace_format},
};

/* A file of records, which is begun with the first that it takes. */
struct record_file {
    struct record_sink sink; /* first, since flush() is given this */
    const struct format *format;
    const char *ending;
    unsigned kinds;
    struct output_file file;
    void *writer;
};

/* Of one process. */
struct v3_conversion {
    const struct v3_job *job;
    const struct process *process;
    struct tool_stand_in *stand_in;
    struct string_list *prefixes;
    const char *prefix; /* NULL until there is something to write */
    struct v3_records *records;
    struct v3_agents agents;
    struct rocprofv3_stats stats;
    struct record_file files[COUNT_OF(whole_formats) + RECORD_KIND_COUNT + 1];
    size_t file_count;
    struct string_list endings, written;
};

/* In an earlier run this rank may not have got the name. What it wrote then would pass for a part of this run. */
static void remove_earlier(const struct v3_conversion *conversion, const char *ending)
{
    OWNED char *path = format_string("%s.rank%d_%s", conversion->prefix, conversion->stand_in->job.rank, ending);
    if (conversion->stand_in->is_one_of_several && authorship_allows_replacing(path, FILE_OF_RESULTS))
        unlink(path);
}

static bool open_file(struct v3_conversion *conversion, const char *ending, struct output_file *file)
{
    struct problems *problems = &conversion->stand_in->problems;
    if (!conversion->prefix)
        conversion->prefix =
            v3_take_prefix(conversion->job, conversion->process, conversion->stand_in, conversion->prefixes);
    if (!conversion->prefix)
        return false;
    OWNED char *path = format_string("%s_%s", conversion->prefix, ending);
    remove_earlier(conversion, ending);
    string_list_add(&conversion->written, ending);
    return stand_in_make_room(path, problems) && output_file_open(file, path, false, problems);
}

static bool write_text(struct v3_conversion *conversion, const char *ending, struct text *text)
{
    struct output_file file;
    if (!open_file(conversion, ending, &file))
        return false;
    text_append_bytes(&file.text, text->bytes, text->length);
    return output_file_close(&file, true, &conversion->stand_in->problems);
}

static void add_file(struct v3_conversion *conversion, const struct format *format, const char *ending, unsigned kinds)
{
    conversion->files[conversion->file_count++] =
        (struct record_file){.format = format, .ending = ending, .kinds = kinds};
}

static const char *domain_ending(struct v3_conversion *conversion, enum record_kind kind, const char *sort)
{
    const char *stem = kind < RECORD_KIND_COUNT ? rocprofv3_domains[kind].file_stem : "domain";
    return string_list_take(&conversion->endings, format_string("%s_%s.csv", stem, sort));
}

static void choose_files(struct v3_conversion *conversion)
{
    for (size_t i = 0; i < COUNT_OF(whole_formats); i++)
        if (v3_job_writes(conversion->job, whole_formats[i].name))
            add_file(conversion, whole_formats[i].format, whole_formats[i].ending, ALL_KINDS);
    if (!v3_job_writes(conversion->job, "csv"))
        return;
    add_file(conversion, &rocprofv3_counters_format, "counter_collection.csv", KERNELS_ALONE);
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        if (v3_job_traces(conversion->job) & KIND_BIT(kind))
            add_file(conversion, &rocprofv3_domain_format, domain_ending(conversion, kind, "trace"), KIND_BIT(kind));
}

static void preview(const struct v3_conversion *conversion, const struct record_file *file)
{
    struct v3_records *records = v3_records_open(conversion->process->path, conversion->job, NULL);
    for (const struct record *record; records && v3_records_next(records, &record) == RESULTS_RECORD;)
        file->format->preview(file->writer, record);
    v3_records_close(records);
}

static bool flush(struct record_sink *sink)
{
    return output_file_flush(&((struct record_file *)sink)->file);
}

static bool begin_file(struct v3_conversion *conversion, struct record_file *file, enum record_kind kind)
{
    if (!open_file(conversion, file->ending, &file->file))
        return false;
    bool is_csv = strstr(file->ending, ".csv");
    file->sink =
        (struct record_sink){v3_records_describe(conversion->records), is_csv ? &conversion->agents.style : NULL,
                             &file->file.text, .problems = &conversion->stand_in->problems, .flush = flush};
    file->writer = file->format->begin ? file->format->begin(&file->sink) : rocprofv3_trace_begin(&file->sink, kind);
    if (!file->writer)
        return output_file_close(&file->file, false, file->sink.problems);
    if (file->sink.wants_preview)
        preview(conversion, file);
    return true;
}

static bool put_record(struct v3_conversion *conversion, const struct record *record)
{
    if (v3_job_traces(conversion->job) & KIND_BIT(record->kind))
        rocprofv3_stats_add(&conversion->stats, record);
    for (struct record_file *file = conversion->files; file < conversion->files + conversion->file_count; file++) {
        if (!(file->kinds & KIND_BIT(record->kind)) ||
            (file->format == &rocprofv3_counters_format && !v3_record_is_counted(conversion->records, record)))
            continue;
        if (!file->writer && !begin_file(conversion, file, record->kind))
            return false;
        file->format->put(file->writer, record);
        if (!output_file_flush(&file->file))
            return false;
    }
    return true;
}

static bool write_records(struct v3_conversion *conversion)
{
    const struct record *record;
    enum results_status status;
    do
        status = v3_records_next(conversion->records, &record);
    while (status == RESULTS_RECORD && put_record(conversion, record));
    bool ok = status == RESULTS_END;
    for (struct record_file *file = conversion->files; file < conversion->files + conversion->file_count; file++)
        if (file->writer)
            ok &= output_file_close(&file->file, file->format->end(file->writer, status == RESULTS_END),
                                    file->sink.problems);
    return ok;
}

static bool write_statistics(struct v3_conversion *conversion)
{
    unsigned kinds = conversion->stats.kinds ? conversion->stats.kinds | KIND_BIT(RECORD_KIND_COUNT) : 0;
    bool ok = true;
    for (enum record_kind kind = 0; ok && kind <= RECORD_KIND_COUNT; kind++) {
        SCOPED(text) table = {0};
        if (kinds & KIND_BIT(kind)) {
            rocprofv3_stats_write(&conversion->stats, kind, &table);
            ok = write_text(conversion, domain_ending(conversion, kind, "stats"), &table);
        }
    }
    return ok;
}

/* The kinds whose domains match as a whole. */
static unsigned match_domains(const char *expression, struct problems *problems)
{
    OWNED char *posix = pattern_from_ecmascript(expression), *whole = format_string("^(%s)$", posix);
    regex_t *pattern = pattern_create(v3_options[V3_SUMMARY_GROUPS].name, whole, problems);
    unsigned kinds = 0;
    for (const enum record_kind *kind = rocprofv3_order; pattern && *kind < RECORD_KIND_COUNT; kind++)
        if (regexec(pattern, rocprofv3_domains[*kind].name, 0, NULL, 0) == 0)
            kinds |= KIND_BIT(*kind);
    pattern_destroy(pattern);
    return kinds;
}

bool v3_check_summaries(const struct v3_job *job, struct problems *problems)
{
    const struct string_list *groups = &job->flags.values[V3_SUMMARY_GROUPS];
    for (size_t i = 0; i < groups->count; i++)
        if (!(match_domains(groups->items[i], problems) & v3_job_traces(job)))
            problems_add(
                problems, PROBLEM_WARNING, NULL,
                "--summary-groups '%s' matches none that is traced of HIP_API, MARKER_API, KERNEL_DISPATCH and "
                "MEMORY_COPY",
                groups->items[i]);
    return !problems_any(problems, PROBLEM_MISTAKE);
}

static bool write_summaries(struct v3_conversion *conversion)
{
    const struct v3_flags *flags = &conversion->job->flags;
    const char *name = v3_text(flags, V3_SUMMARY_FILE, "stderr");
    int stream = ascii_compare(name, "stderr") == 0   ? STDERR_FILENO
                 : ascii_compare(name, "stdout") == 0 ? STDOUT_FILENO
                                                      : -1;
    struct summary_style style = {v3_text(flags, V3_SUMMARY_UNITS, "nsec"), stream < 0 ? "" : "    "};
    SCOPED(text) tables = {0};
    for (const enum record_kind *kind = rocprofv3_order; *kind < RECORD_KIND_COUNT; kind++)
        if (v3_truth(flags, V3_SUMMARY_PER_DOMAIN, false))
            rocprofv3_stats_summarise(&conversion->stats, KIND_BIT(*kind), true, style, &tables);
    for (size_t i = 0; i < flags->values[V3_SUMMARY_GROUPS].count; i++)
        rocprofv3_stats_summarise(&conversion->stats, match_domains(flags->values[V3_SUMMARY_GROUPS].items[i], NULL),
                                  true, style, &tables);
    if (v3_truth(flags, V3_SUMMARY, false))
        rocprofv3_stats_summarise(&conversion->stats, ALL_KINDS, false, style, &tables);
    if (stream >= 0 || tables.length == 0)
        return write_all(stream, tables.bytes, tables.length) == tables.length || stream == STDERR_FILENO;
    OWNED char *expanded = v3_expand_keys(name, conversion->process), *ending = format_string("%s.txt", expanded);
    return write_text(conversion, ending, &tables);
}

static bool write_all_files(struct v3_conversion *conversion)
{
    const struct v3_job *job = conversion->job;
    choose_files(conversion);
    bool ok = write_records(conversion);
    if (ok && conversion->prefix && v3_job_writes(job, "csv"))
        ok = write_text(conversion, AGENTS_FILE_NAME, &conversion->agents.table) &&
             (!v3_truth(&job->flags, V3_STATS, false) || write_statistics(conversion));
    uint64_t untimed = conversion->stats.untimed;
    if (untimed > 0)
        problems_add(&conversion->stand_in->problems, PROBLEM_WARNING, NULL,
                     "any statistics leave out %" PRIu64 " row%s without times", untimed, plural(untimed));
    return ok && write_summaries(conversion);
}

/* The survey has said all that the reader would warn of, so the reader is heard only if it fails. */
static bool convert_process(struct v3_conversion *conversion)
{
    SCOPED(problems) reading = {0};
    conversion->records = v3_records_open(conversion->process->path, conversion->job, &reading);
    conversion->agents =
        v3_agents_describe(conversion->process, v3_text(&conversion->job->flags, V3_AGENT_INDEX, "relative"));
    bool ok = conversion->records && write_all_files(conversion);
    OWNED char *endings = string_list_join(&conversion->written, ",");
    bool are_several = conversion->written.count > 1;
    if (!ok)
        problems_print(&reading, PROBLEM_WARNING);
    else if (conversion->prefix)
        problems_add(&conversion->stand_in->problems, PROBLEM_NOTE, NULL, "wrote %s_%s%s%s", conversion->prefix,
                     are_several ? "{" : "", endings, are_several ? "}" : "");
    v3_records_close(conversion->records);
    v3_agents_destroy(&conversion->agents);
    rocprofv3_stats_destroy(&conversion->stats);
    string_list_destroy(&conversion->endings);
    string_list_destroy(&conversion->written);
    return ok;
}

static bool has_rows(const struct process *process)
{
    bool has_any = process->file_count > 0;
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
        has_any = has_any || process->traced[kind].rows_found > 0;
    return has_any;
}

bool v3_write_files(const struct v3_job *job, const struct output_folder *folder, struct tool_stand_in *stand_in)
{
    SCOPED(string_list) prefixes = {0};
    bool ok = true;
    for (const struct process *process = folder->processes; process < folder->processes + folder->process_count;
         process++)
        if (has_rows(process))
            ok &= convert_process(&(struct v3_conversion){job, process, stand_in, .prefixes = &prefixes});
    if (ok && folder->process_count > 0 && prefixes.count == 0 && (v3_job_traces(job) || v3_job_counters(job)))
        problems_add(&stand_in->problems, PROBLEM_WARNING, NULL,
                     "no files: the program did nothing that the flags and filters ask for");
    return ok;
}
