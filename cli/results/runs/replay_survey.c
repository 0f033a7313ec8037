#include "cli/results/runs/replay_survey.h"

#include "cli/results/runs/gaps.h"
#include "cli/results/runs/join.h"

#include <inttypes.h>

enum { EXAMPLE_LIMIT = 3 };

struct differences {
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

static void compare_passes(struct differences *differences, const struct joined_row *row)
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
    if (differences->example_count < EXAMPLE_LIMIT && differences->last_example != row->first->process) {
        differences->last_example = row->first->process;
        text_append(&differences->examples, differences->example_count++ > 0 ? "; " : "");
        describe_row(&differences->examples, row->first);
        text_format(&differences->examples, ", is not in pass %" PRId64, lacking->replay_pass);
    }
}

static void report_differences(struct differences *differences, struct survey *survey, struct problems *problems)
{
    if (differences->unpaired_rows > 0)
        gaps_add(&survey->missing, (struct gap){GAP_REPLAYS_DIFFER, .count = differences->unpaired_rows,
                                                .rows = survey->rows, .names = text_string(&differences->examples)});
    else if (differences->reordered.length > 0)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "the replayed runs differ in order: %s; rows are joined on kernel, grid and occurrence",
                     text_string(&differences->reordered));
}

static bool has_all_cells(const struct joined_row *row, const struct join_columns *columns)
{
    for (size_t i = RECORD_FIELD_COUNT; i < columns->count; i++)
        if (columns->items[i].is_filled && row->cells[i].length == 0)
            return false;
    return true;
}

bool survey_replays(struct survey *survey, const struct output_folder *folder, struct problems *problems)
{
    struct join_columns *columns = &survey->columns;
    struct join *join = join_create(folder, columns, false, problems);
    struct differences differences = {0};
    const struct joined_row *row;
    enum table_status status;
    bool has_full_row = false;
    for (survey->rows = 0; (status = join_next(join, &row)) == TABLE_ROW; survey->rows++) {
        compare_passes(&differences, row);
        for (size_t i = 0; i < folder->joined_metric_count; i++) {
            size_t column = join_columns_find(columns, folder->joined_metrics[i].name);
            if (column != TABLE_NO_COLUMN && row->cells[column].length > 0)
                columns->items[column].is_filled = columns->items[column].was_counted = true;
        }
        has_full_row = has_full_row || has_all_cells(row, columns);
    }
    join_destroy(join);

    columns->items[FIELD_PASS].is_filled |= differences.has_single_pass_rows;
    report_differences(&differences, survey, problems);
    if (survey->rows > 0 && !has_full_row && folder->processes[0].replay_pass != NOT_GIVEN)
        problems_add(
            problems, PROBLEM_NOTE, NULL,
            "every row has an empty cell, so rocprof-compute analyze will refuse this table; pmctap report reads it");
    text_destroy(&differences.examples);
    text_destroy(&differences.reordered);
    return status == TABLE_END;
}
