#include "cli/results/runs/survey.h"

#include "cli/results/runs/gaps.h"
#include "cli/results/runs/join.h"
#include "cli/results/runs/row_scan.h"
#include "cli/results/runs/sample_table.h"
#include "cli/results/runs/traced_files.h"
#include "cli/workers/progress.h"
#include "common/memory.h"
#include "common/string_list.h"

#include <inttypes.h>
#include <string.h>

enum { NAMED_LIMIT = 3, NAMED_COUNTER_LIMIT = 8 };

static void report_seldom_kernels(const struct row_scan *scan)
{
    SCOPED(text) names = {0};
    size_t seldom = 0;
    for (size_t i = 0; i < scan->kernels.count; i++) {
        const struct string_map_entry *entry = &scan->kernels.entries[i];
        const struct seen_passes *passes = entry->pointer;
        if (seen_passes_count(passes) < passes->needed && ++seldom <= NAMED_LIMIT) {
            text_append(&names, seldom > 1 ? ", " : "");
            append_kernel_name(&names, entry->key, entry->length);
            text_format(&names, " got %u of %u", seen_passes_count(passes), passes->needed);
        }
    }
    if (seldom > 0)
        problems_add(scan->problems, PROBLEM_NOTE, NULL,
                     "%zu kernel%s ran too seldom for all passes: %s%s; --passes %s gets every counter for "
                     "every dispatch",
                     seldom, plural(seldom), text_string(&names), seldom > NAMED_LIMIT ? ", ..." : "",
                     scan->replays_kernels ? "replay" : "kernel or replay");
}

/* Rank, host, pass and run get a column where they tell rows of any kind apart. */
static void choose_own_columns(struct survey *survey, const struct output_folder *folder)
{
    struct join_column *columns = survey->columns.items;
    const struct process *first = NULL;
    for (size_t i = 0; i < folder->process_count; i++) {
        const struct process *process = &folder->processes[i];
        bool has_rows = false;
        for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
            has_rows |=
                process->traced[kind].is_traced && (process->traced[kind].rows_written > 0 || !process->finished);
        for (const struct process_file *file = process->files; file < process->files + process->file_count; file++) {
            has_rows |= file->rows > 0;
            columns[FIELD_PASS].is_filled |= file->rows > 0 && process->replay_pass == NOT_GIVEN &&
                                             file->pass != NOT_GIVEN && (file->pass > 0 || process->passes_needed > 1);
        }
        if (!has_rows)
            continue;
        first = first ? first : process;
        columns[FIELD_RANK].is_filled |= process->rank != NOT_GIVEN;
        columns[FIELD_HOST].is_filled |= *process->host && (process->rank != NOT_GIVEN || process->host != first->host);
        columns[FIELD_RUN].is_filled |= process->run != first->run;
    }
}

struct process_variety {
    uint64_t unpaired_rows;
    struct text examples;
    size_t example_count;
    const struct process *last_example; /* one example for each pass is enough */
    struct text reordered;
    bool has_single_pass_rows;
};

static void describe_row(struct text *text, const struct process_table *row)
{
    struct slice kernel = process_table_field(row, FIELD_KERNEL);
    text_format(text, "Dispatch_ID %" PRIu64 " of pass %" PRId64, row->dispatch_id, row->process->replay_pass);
    if (row->process->rank != NOT_GIVEN)
        text_format(text, " on rank %" PRId64, row->process->rank);
    text_append(text, ", ");
    append_kernel_name(text, kernel.text, kernel.length);
    text_format(text, " with grid %" PRIu64, process_table_count(row, FIELD_GRID_SIZE));
}

static void compare_passes(struct process_variety *differences, const struct joined_row *row)
{
    const struct process *lacking = NULL;
    bool expected = false;
    for (size_t i = 0; i < row->pass_count; i++) {
        const struct process_table *part = row->parts[i];
        expected |= row->passes[i].has_own_selection;
        if (!part && !lacking)
            lacking = &row->passes[i];
        if (part && part->dispatch_id != row->first->dispatch_id && differences->reordered.length == 0) {
            describe_row(&differences->reordered, row->first);
            text_format(&differences->reordered, ", is Dispatch_ID %" PRIu64 " in pass %" PRId64, part->dispatch_id,
                        row->passes[i].replay_pass);
        }
    }
    differences->has_single_pass_rows |= lacking != NULL;
    if (!lacking || expected)
        return;
    differences->unpaired_rows++;
    if (differences->example_count < NAMED_LIMIT && differences->last_example != row->first->process) {
        differences->last_example = row->first->process;
        text_append(&differences->examples, differences->example_count++ > 0 ? "; " : "");
        describe_row(&differences->examples, row->first);
        text_format(&differences->examples, ", is not in pass %" PRId64, lacking->replay_pass);
    }
}

static bool has_all_cells(const struct joined_row *row, const struct join_columns *columns)
{
    for (size_t i = RECORD_FIELD_COUNT; i < columns->count; i++)
        if (columns->items[i].is_filled && row->cells[i].length == 0)
            return false;
    return true;
}

/* A trial of the join, since the header and the gaps are needed before the first row. It finds the rows, the columns
 * that only a join fills, and where the passes differ. */
static bool survey_replays(struct survey *survey, const struct output_folder *folder, struct problems *problems)
{
    struct join_columns *columns = &survey->columns;
    struct join *join = join_create(folder, columns, false, problems);
    struct process_variety differences = {0};
    const struct joined_row *row;
    enum table_status status;
    bool has_full_row = false;
    progress_begin("matching the passes", 0);
    for (survey->rows = 0; (status = join_next(join, &row)) == TABLE_ROW; survey->rows++) {
        progress_add(1);
        compare_passes(&differences, row);
        for (size_t i = 0; i < folder->joined_metric_count; i++) {
            size_t column = join_columns_find(columns, folder->joined_metrics[i].name);
            if (column != TABLE_NO_COLUMN && row->cells[column].length > 0)
                columns->items[column].is_filled = columns->items[column].was_counted = true;
        }
        has_full_row = has_full_row || has_all_cells(row, columns);
    }
    progress_end();
    join_destroy(join);

    columns->items[FIELD_PASS].is_filled |= differences.has_single_pass_rows;
    if (differences.unpaired_rows > 0)
        gaps_add(&survey->missing, (struct gap){GAP_REPLAYS_DIFFER, .count = differences.unpaired_rows,
                                                .rows = survey->rows, .names = text_string(&differences.examples)});
    else if (differences.reordered.length > 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "the replayed runs differ in order: %s; rows are joined on kernel, grid and occurrence",
                     text_string(&differences.reordered));
    if (survey->rows > 0 && !has_full_row && folder->processes[0].replay_pass != NOT_GIVEN)
        problems_add(
            problems, PROBLEM_NOTE, NULL,
            "every row has an empty cell, so rocprof-compute analyze will refuse this table; pmctap report reads it");
    text_destroy(&differences.examples);
    text_destroy(&differences.reordered);
    return status == TABLE_END;
}

/* Lists the counters without any value that were, or were not, in a pass that ran. The caller frees the result. */
static char *list_empty_counters(const struct join_columns *columns, bool was_counted)
{
    size_t last, accumulators = join_columns_count_accumulators(columns, &last);
    struct short_list names = {.limit = NAMED_COUNTER_LIMIT};
    for (size_t i = RECORD_FIELD_COUNT; i < columns->count; i++) {
        const struct join_column *column = &columns->items[i];
        if (column->is_filled || column->was_counted != was_counted)
            continue;
        if (!column->level_counter && strcmp(column->name, ACCUMULATOR_COLUMN) == 0 && accumulators > 0)
            continue;
        short_list_add(&names, column->name);
    }
    return short_list_release(&names);
}

static const char *advise_on_passes(const struct output_folder *folder)
{
    const struct process *process = &folder->processes[0];
    if (process->replay_pass != NOT_GIVEN)
        return "no dispatch was counted in the passes needed";
    if (strcmp(process->passes, "ranks") == 0)
        return "no rank counted all that it takes; --passes ranks needs a rank for each pass, and --passes replay does "
               "not";
    return "no dispatch was counted in the passes needed; --passes kernel or replay gets them all";
}

static void report_empty_counters(struct survey *survey, const struct output_folder *folder, struct problems *problems)
{
    OWNED char *uncounted = list_empty_counters(&survey->columns, false);
    OWNED char *empty = list_empty_counters(&survey->columns, true);
    if (*uncounted) {
        survey->lacks_counters = true;
        problems_add(problems, PROBLEM_WARNING, NULL, "no column for %s: %s", uncounted, advise_on_passes(folder));
    }
    survey->lacks_counters |= survey->emptied_rows > 0;
    if (survey->emptied_rows > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "counts are missing from %" PRIu64 " row%s, whose Flags say why%s%s", survey->emptied_rows,
                     plural(survey->emptied_rows), *empty ? "; no row has " : "", empty);
}

void survey_note_blank_columns(const struct survey *survey, struct problems *problems)
{
    OWNED char *empty = list_empty_counters(&survey->columns, true);
    if (*empty && survey->rows > 0 && survey->emptied_rows == 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "the joined table leaves out %s, empty in every row: a metric that divides by zero, or a counter "
                     "that did not apply to these dispatches",
                     empty);
}

bool survey_traces(struct survey *survey, struct output_folder *folder, struct problems *problems)
{
    if (!survey->has_surveyed_traces && traced_files_count(folder, &survey->columns, problems)) {
        survey->has_surveyed_traces = true;
        find_traced_gaps(folder, &survey->traces_missing);
    }
    return survey->has_surveyed_traces;
}

bool survey_folder(struct survey *survey, struct output_folder *folder, struct problems *problems)
{
    *survey = (struct survey){.lacks_counters = folder->lacks_counters};
    join_columns_init(&survey->columns, folder);
    SCOPED(row_scan) scan = {&survey->columns, .problems = problems};
    if (!row_scan_folder(&scan, folder))
        return false;
    survey->rows = scan.rows;
    survey->emptied_rows = scan.emptied_rows;
    bool has_replays = false, has_unfinished = false;
    for (size_t i = 0; i < folder->process_count; i++) {
        struct process *process = &folder->processes[i];
        has_unfinished |= !process->finished;
        has_replays |= process->replay_pass != NOT_GIVEN;
    }
    report_seldom_kernels(&scan);
    choose_own_columns(survey, folder);
    survey->rows_missing = find_gaps(folder, &survey->missing);
    sample_tables_survey(folder, &survey->missing);
    /* Only a join tells whether a joined metric gets a value. */
    if ((has_replays || folder->joined_metric_count > 0) && !survey_replays(survey, folder, problems))
        return false;
    if (has_unfinished && !survey_traces(survey, folder, problems))
        return false;
    if (survey->missing.count == 0 && survey->traces_missing.count == 0)
        note_stopped_processes(folder, problems);
    if (survey->rows > 0)
        report_empty_counters(survey, folder, problems);
    return true;
}

void survey_destroy(struct survey *survey)
{
    join_columns_destroy(&survey->columns);
    gaps_destroy(&survey->missing);
    gaps_destroy(&survey->traces_missing);
}
