/* results_next(): from file to file, with each record completed and selected. */
#include "cli/results/counters.h"
#include "cli/results/results.h"
#include "cli/results/results_state.h"
#include "cli/workers/progress.h"
#include "common/paths.h"

#include <inttypes.h>

static void report_at_end(struct results *results)
{
    const struct results_description *description = &results->description;
    if (description->rows_read < results->rows_promised)
        results_add_gap(results, (struct gap){GAP_TABLE_SHORT, .rows = description->rows_read,
                                              .rows_missing = results->rows_promised - description->rows_read,
                                              .path = results->files.items[0].path});
    call_ledger_note(&results->ledger, results->path, results->problems);
    if (results->backward_times > 0)
        problems_add(results->problems, PROBLEM_WARNING, NULL,
                     "%s: %" PRIu64 " row%s an end before the start, and so no time", results->path,
                     results->backward_times, results->backward_times == 1 ? " has" : "s have");
    if (description->rows_read > 0 && description->rows_selected == 0)
        problems_add(results->problems, PROBLEM_WARNING, NULL,
                     "the selection takes none of the %" PRIu64 " rows of %s%s", description->rows_read, results->path,
                     results->filter.selection.gpus.count > 0 && results->gpus.gpu_count == 0
                         ? "; it does not say how its GPUs are numbered, so --gpus goes by its GPU_ID column"
                         : "");
}

static const struct result_file *current_file(const struct results *results)
{
    return results->files.count > 0 ? &results->files.items[results->file] : NULL;
}

void results_begin_progress(struct results *results)
{
    if (!results->shows_progress)
        progress_begin("reading", results->files.count > 0 ? results->rows_promised : results->survey.rows);
    results->shows_progress = true;
}

bool results_begin_walk(struct results *results, enum results_status (*next)(void *context), void *context)
{
    const struct result_file *file = current_file(results);
    if (!(results->description.kinds & results->wanted_kinds)) {
        refuse_as_no_kernels(results->path, results->problems);
        return false;
    }
    results->buffer.wanted_kinds = results->wanted_kinds & (!file || file->gives_traces ? ALL_KINDS : KERNELS_ALONE);
    results->walk = walk_open(&(struct walk_plan){.source = results->source,
                                                  .next = next,
                                                  .context = context,
                                                  .path = file && is_regular_file(file->path) ? file->path : NULL,
                                                  .sides = &results->sides[results->file],
                                                  .buffer = &results->buffer,
                                                  .column_count = results->description.column_count,
                                                  .process_count = &results->processes_walked,
                                                  .continued = results->summed_process,
                                                  .missing = &results->walk_gaps,
                                                  .problems = results->problems});
    return results->walk != NULL;
}

static bool begin_walk(struct results *results)
{
    results_begin_progress(results);
    results->shared = results->was_summed ? NULL : shared_reading_open(results);
    return results_begin_walk(results, results->shared ? shared_reading_next : NULL, results->shared);
}

static enum results_status next_of_walk(struct results *results)
{
    if (results->has_failed)
        return RESULTS_FAILED;
    if (results->was_summed && results->files.count == 0)
        return RESULTS_END;
    return results->walk || begin_walk(results) ? walk_next(results->walk) : RESULTS_FAILED;
}

static void end_walk(struct results *results)
{
    if (results->source && results->source->torn_line > 0)
        results_add_gap(results, (struct gap){GAP_TABLE_TORN, .count = results->source->torn_line,
                                              .path = current_file(results)->path});
    results_add_gaps(results, &results->walk_gaps);
    gaps_destroy(&results->walk_gaps);
    walk_close(results->walk);
    shared_reading_close(results->shared);
    source_close(results->source);
    results->shared = NULL;
    results->walk = NULL;
    results->source = NULL;
}

static bool open_next_source(struct results *results)
{
    end_walk(results);
    if (++results->file >= results->files.count) {
        results->is_over = true;
        if (results->description.rows_read == 0 && results->ledger.has_host_calls) {
            refuse_as_no_kernels(results->path, results->problems);
            return false;
        }
        report_at_end(results);
        return true;
    }
    record_buffer_begin(&results->buffer, RECORD_KERNEL);
    if (!results_open_source(results, results->file, &results->source))
        return false;
    /* The cells were allocated for the columns that it had at first. */
    bool fits = results->buffer.column_names.count + results->added.count == results->description.column_count;
    if (!fits)
        problems_add(results->problems, PROBLEM_MISTAKE, NULL, "%s changed while it was read; try again",
                     current_file(results)->path);
    return fits;
}

static uint64_t identify_gpu(const struct results *results, struct record *record)
{
    const struct record_source *source = results->source;
    return gpu_directory_identify(&results->gpus, results->file,
                                  source && source->process_count > 0 ? source->process : RESULTS_NONE, record);
}

/* These three return whether it is selected. */
static bool complete_kernel(struct results *results, struct record *dispatch)
{
    const struct result_file *file = current_file(results);
    level_files_read(&results->levels, dispatch, results->buffer.columns, results->problems);
    if (file && !results->are_own_files &&
        !call_ledger_enter(&results->ledger, file, results->source->format->is_summary, dispatch))
        return false;
    results->description.rows_read++;
    progress_add(results->shows_progress);
    const struct cell *start = &dispatch->numbers[FIELD_START_NS], *end = &dispatch->numbers[FIELD_END_NS];
    results->backward_times += end->kind != CELL_EMPTY && end->count < start->count;
    if (file && file->pass != NOT_GIVEN)
        dispatch->numbers[FIELD_PASS] = count_cell(file->pass);
    if (dispatch->is_later_pass)
        dispatch->calls = 0;
    if (!filter_takes(&results->filter, dispatch, identify_gpu(results, dispatch), results->file))
        return false;
    results->description.rows_selected++;
    return true;
}

/* --gpus takes a copy by either of its ends. */
static bool complete_copy(struct results *results, struct record *copy)
{
    const struct number_set *gpus = &results->filter.selection.gpus;
    bool is_taken = gpus->count == 0;
    copy->device = NULL;
    for (enum field end = FIELD_SOURCE_GPU; end <= FIELD_DESTINATION_GPU; end++) {
        if (copy->numbers[end].kind == CELL_EMPTY)
            continue;
        copy->numbers[FIELD_GPU_ID] = copy->numbers[end];
        is_taken |= selection_takes_cell(gpus, count_cell(identify_gpu(results, copy)));
    }
    return is_taken;
}

static bool complete_record(struct results *results, struct record *record)
{
    const struct result_file *file = current_file(results);
    if (file && file->process)
        record->process = file->process;
    if (record->kind == RECORD_KERNEL)
        return complete_kernel(results, record);
    return (record->kind != RECORD_COPY || complete_copy(results, record)) &&
           filter_takes_other(&results->filter, record);
}

enum results_status results_next(struct results *results, const struct record **record)
{
    struct record *current = &results->buffer.record;
    *record = current;
    while (!results->is_over) {
        enum results_status status = next_of_walk(results);
        if (status != RESULTS_RECORD && results->is_share)
            return status;
        if (status == RESULTS_FAILED || (status == RESULTS_END && !open_next_source(results))) {
            results->is_over = true;
            progress_end();
            return RESULTS_FAILED;
        }
        if (status == RESULTS_RECORD && complete_record(results, current)) {
            result_counters_evaluate(&results->description, current->columns, current->device, results->counters);
            return status;
        }
    }
    progress_end();
    return RESULTS_END;
}
