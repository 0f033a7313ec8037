#include "cli/results/merge/merging.h"

#include "cli/results/merge/cleanup.h"
#include "cli/results/merge/joined_files.h"
#include "cli/results/runs/earlier_join.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/string_list.h"
#include "common/text.h"

#include <inttypes.h>

/* Messages that name a host or a number differ from rank to rank. */
enum { MESSAGE_LIMIT = 100 };

static void take_messages(struct merge_summary *summary, const struct output_folder *folder)
{
    size_t taken[PROBLEM_WARNING + 1] = {0};
    for (size_t i = 0; i < folder->messages.count; i++) {
        const struct string_map_entry *entry = &folder->messages.entries[i];
        if (++taken[entry->number] <= MESSAGE_LIMIT)
            problems_add(&summary->problems, entry->number, NULL, "%s", entry->key);
    }
    for (enum severity severity = PROBLEM_NOTE; severity <= PROBLEM_WARNING; severity++)
        if (taken[severity] > MESSAGE_LIMIT)
            problems_add(&summary->problems, severity, NULL, "%zu more %s are in the processes' " PROCESS_FILE_NAME,
                         taken[severity] - MESSAGE_LIMIT, severity == PROBLEM_NOTE ? "notes" : "warnings");
}

static void take_processes(struct merge_summary *summary, const struct output_folder *folder)
{
    SCOPED(string_map) ranks = {0};
    for (size_t i = 0; i < folder->process_count; i++) {
        const struct process *process = &folder->processes[i];
        summary->processes += process_leads(folder, process);
        if (process->rank != NOT_GIVEN)
            string_map_insert(&ranks, &process->rank, sizeof process->rank, NULL);
        if (process->passes_needed > summary->passes_needed)
            summary->passes_needed = process->passes_needed;
    }
    summary->ranks = ranks.count;
    for (size_t i = 0; i < folder->devices.count; i++)
        string_list_add_once(&summary->products, device_name(&folder->devices.items[i]));
}

static enum runs runs_of(enum merge_mode mode)
{
    return mode == MERGE_JOIN_ALL_RUNS ? RUNS_ALL : RUNS_NEWEST;
}

static bool join(const struct output_folder *folder, struct survey *survey, struct earlier_join earlier,
                 struct merge_summary *summary)
{
    summary->keeps_earlier_table = earlier.knows_more;
    if (earlier.knows_more && earlier.lacks_rows)
        problems_add(&summary->problems, PROBLEM_MISTAKE, NULL,
                     "the new rows in %s are not joined, as that would lose old ones; move its " JOINED_FILE_NAME
                     " away, and run pmctap merge",
                     summary->folder);
    if (earlier.knows_more)
        return !earlier.lacks_rows;
    bool has_rows = survey->rows > 0;
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
        has_rows |= summary->traced[kind].rows_written > 0;
    if (has_rows && !write_joined_files(summary->folder, folder, survey, earlier.holds_older_runs, &summary->problems))
        return false;
    if (survey->rows > 0)
        summary->table = path_join(summary->folder, JOINED_FILE_NAME);
    return write_run_table(summary->folder, folder, &summary->has_run_table, &summary->problems);
}

static bool summarise(struct output_folder *folder, enum merge_mode mode, struct merge_summary *summary)
{
    bool joins = mode == MERGE_JOIN || mode == MERGE_JOIN_ALL_RUNS;
    take_processes(summary, folder);
    take_messages(summary, folder);
    warn_of_several_runs(folder, summary->folder, &summary->problems);

    SCOPED(survey) survey = {0};
    bool ok = survey_folder(&survey, folder, &summary->problems);
    if (ok && joins)
        survey_note_blank_columns(&survey, &summary->problems);
    struct earlier_join earlier = {0};
    if (folder->process_count > 0)
        earlier = earlier_join_judge(folder, summary->folder, runs_of(mode), &survey.missing);
    ok = ok && survey_traces(&survey, folder, &summary->problems);
    gaps_add_all(&survey.missing, &survey.traces_missing);
    for (size_t i = 0; i < folder->process_count; i++)
        for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
            summary->traced[kind].rows_written += folder->processes[i].traced[kind].rows_found;
    gaps_warn(&survey.missing, &summary->problems);
    summary->rows = survey.rows;
    summary->rows_missing = survey.rows_missing > earlier.rows_gone ? survey.rows_missing : earlier.rows_gone;
    summary->is_partial = gaps_make_partial(&survey.missing);
    summary->incomplete = summary->is_partial || survey.lacks_counters;
    return ok && (!joins || join(folder, &survey, earlier, summary));
}

static bool merge_folders(const char *const *paths, size_t count, enum merge_mode mode, struct merge_summary *summary)
{
    enum { NAMED_FOLDER_LIMIT = 3 };
    struct short_list names = {.limit = NAMED_FOLDER_LIMIT};
    for (size_t i = 0; i < count; i++)
        short_list_add(&names, paths[i]);
    *summary = (struct merge_summary){.folder = short_list_release(&names), .passes_needed = 1};

    return output_folder_choose(&summary->contents, paths, count, runs_of(mode), &summary->problems) &&
           summarise(&summary->contents, mode, summary);
}

bool merge_folder(const char *folder, enum merge_mode mode, struct merge_summary *summary)
{
    return merge_folders(&folder, 1, mode, summary);
}

bool merge_survey_folders(const char *const *folders, size_t count, struct merge_summary *summary)
{
    return merge_folders(folders, count, MERGE_SURVEY, summary);
}

static void append_samples(struct text *text, const struct output_folder *folder)
{
    uint64_t samples = 0;
    bool is_sampled = false;
    for (size_t i = 0; i < folder->process_count; i++) {
        samples += folder->processes[i].sampling.found;
        is_sampled |= folder->processes[i].sampling.is_on;
    }
    if (is_sampled)
        text_format(text, ", %" PRIu64 " PC sample%s", samples, plural(samples));
}

static char *describe_outcome(const struct merge_summary *summary)
{
    if (summary->processes == 0)
        return format_string("no results in %s", summary->folder);
    struct text line = {0};
    bool has_only_totals = summary->has_run_table && summary->rows == 0;
    OWNED char *run_table = path_join(summary->folder, RUN_TABLE_FILE_NAME);
    if (has_only_totals)
        text_append(&line, "run totals");
    else
        text_format(&line, "%" PRIu64 " row%s", summary->rows, plural(summary->rows));
    if (summary->ranks > 0)
        text_format(&line, " from %zu rank%s", summary->ranks, plural(summary->ranks));
    else if (summary->processes > 1)
        text_format(&line, " from %zu processes", summary->processes);
    text_format(&line, " in %s", has_only_totals ? run_table : summary->table ? summary->table : summary->folder);
    SCOPED(text) others = {0};
    process_append_traced(&others, summary->traced);
    append_samples(&others, &summary->contents);
    if (others.length > 0)
        text_format(&line, "; also%s", text_string(&others) + strlen(","));
    if (summary->has_run_table && !has_only_totals)
        text_format(&line, "; run totals in %s", run_table);
    if (summary->rows_missing > 0)
        text_format(&line, "; partial: %" PRIu64 " missing", summary->rows_missing);
    else if (summary->is_partial)
        text_append(&line, "; partial");
    if (summary->keeps_earlier_table)
        text_append(&line, "; " JOINED_FILE_NAME " stays as it was");
    else if (!summary->table && summary->rows > 0)
        text_append(&line, "; pmctap merge joins them");
    for (size_t i = 0; i < summary->products.count; i++)
        text_format(&line, "%s%s", i == 0 ? "; on " : " and ", summary->products.items[i]);
    return text_release(&line);
}

void merge_summary_print(const struct merge_summary *summary, bool quiet)
{
    problems_print(&summary->problems, quiet ? PROBLEM_WARNING : PROBLEM_NOTE);
    if (quiet || problems_any(&summary->problems, PROBLEM_MISTAKE))
        return;
    OWNED char *outcome = describe_outcome(summary);
    message("%s", outcome);
}

void merge_summary_destroy(struct merge_summary *summary)
{
    free(summary->folder);
    free(summary->table);
    output_folder_destroy(&summary->contents);
    string_list_destroy(&summary->products);
    problems_destroy(&summary->problems);
    *summary = (struct merge_summary){0};
}
