/* The command's side of reading by workers: they send it either sums or parsed records. */
#include "cli/results/results_state.h"
#include "cli/results/summing.h"
#include "cli/results/table_ranges.h"
#include "cli/workers/progress.h"
#include "common/memory.h"

struct shared_reading {
    struct results *results;
    const struct summing *summing; /* NULL for records */
    struct sharing *sharing;       /* NULL once the command reads on by itself */
    struct folder_cutter folder;
    struct table_cutter table;
    struct table_place reached; /* the row up to which the shares of a table have been taken */
    struct wired_names names;
    struct wire *piece;
    size_t processes; /* of the share at hand */
};

static bool keeps_processes_whole(const struct results *results, const struct summing *summing)
{
    return summing && summing->follow && results->description.process_count >= FEWEST_WHOLE_PROCESSES &&
           (results->files.count == 0 || results->are_own_files);
}

static bool is_followed(const struct shared_reading *reading)
{
    return reading->summing && reading->summing->follow && !keeps_processes_whole(reading->results, reading->summing);
}

static void set_up(void *context, struct wire *setup)
{
    struct shared_reading *reading = context;
    struct results *results = reading->results;
    const struct result_file *file = results->files.count > 0 ? &results->files.items[results->file] : NULL;
    wire_text(setup, file ? file->path : NULL);
    wire_text(setup, file ? file->accumulator : NULL);
    wire_number(setup, file && results_file_is_own(results, results->file));
    wire_number(setup, is_followed(reading));
    results_wire(results, setup, reading->summing != NULL);
    if (!file)
        folder_set_up(&reading->folder, setup);
}

static bool ask(void *context, struct wire *request)
{
    struct shared_reading *reading = context;
    uint64_t range[2] = {0};
    if (reading->table.probe ? !table_cutter_next(&reading->table, range) : !folder_ask(&reading->folder, request))
        return false;
    WIRE(request, range);
    if (reading->summing && reading->summing->ask)
        reading->summing->ask(reading->summing->context, request);
    return true;
}

/* A worker holds bulky sums, and the times that are to be followed, until its share is done. */
static bool cut_folder(struct shared_reading *reading)
{
    struct results *results = reading->results;
    const struct summing *summing = reading->summing;
    reading->folder = (struct folder_cutter){&results->folder, &results->survey.columns,
                                             .cuts_processes = !keeps_processes_whole(results, summing)};
    bool holds_rows = summing && (summing->is_bulky || is_followed(reading));
    return folder_has_shares(&reading->folder) && (!holds_rows || folder_has_small_shares(&reading->folder));
}

static bool cut_table(struct shared_reading *reading)
{
    struct results *results = reading->results;
    const struct summing *summing = reading->summing;
    struct table_cutter *table = &reading->table;
    if (!results->source || !table_cutter_init(table, results->source, results_file_is_own(results, results->file)))
        return false;
    table->keeps_processes_whole = keeps_processes_whole(results, summing);
    table->range_bytes = summing && !summing->is_bulky ? share_bytes_of(table->size) : share_bytes();
    reading->reached = table_source_place(results->source);
    return true;
}

static struct shared_reading *reading_begin(struct results *results, const struct summing *summing)
{
    struct shared_reading *reading = allocate(1, sizeof *reading);
    *reading = (struct shared_reading){results, summing, .names.buffer = &results->buffer};
    bool is_large = results->files.count == 0 ? cut_folder(reading) : cut_table(reading);
    struct shared_work work = {summing ? summing->task : &parsing_task, reading, set_up, ask,
                               summing && !summing->is_exact};
    reading->sharing = is_large ? sharing_begin(&work, results->problems) : NULL;
    if (reading->sharing)
        return reading;
    shared_reading_close(reading);
    return NULL;
}

struct shared_reading *shared_reading_open(struct results *results)
{
    return reading_begin(results, NULL);
}

void shared_reading_close(struct shared_reading *reading)
{
    if (!reading)
        return;
    if (reading->sharing)
        sharing_end(reading->sharing);
    table_cutter_destroy(&reading->table);
    wired_names_destroy(&reading->names);
    free(reading);
}

/* Whatever is amiss in a table is left to the command, which knows the line and what it has said before. */
static bool begin_share(struct shared_reading *reading, struct wire *piece)
{
    struct share_outcome outcome = {0};
    WIRE(piece, outcome);
    size_t name_bytes = reading->results->buffer.name_bytes + outcome.name_bytes;
    if (!outcome.is_sound || (reading->table.probe && name_bytes > (size_t)RECORD_NAMES_MIB_LIMIT << 20))
        return false;
    /* Workers open it by name, and a merge may have given that to another table. */
    if (reading->table.probe && table_was_replaced(((struct pmc_perf_reader *)reading->results->source)->table))
        return false;
    reading->reached = (struct table_place){outcome.end.offset, reading->reached.line + outcome.end.line};
    reading->results->description.rows_read += outcome.rows_read;
    reading->results->description.rows_selected += outcome.rows_selected;
    reading->results->backward_times += outcome.backward_times;
    reading->processes = outcome.processes;
    progress_add(outcome.rows_read);
    wired_names_destroy(&reading->names);
    return true;
}

/* RESULTS_END leaves the source of a table where the workers have stopped. */
static enum results_status next_piece(struct shared_reading *reading)
{
    reading->piece = sharing_next(reading->sharing);
    if (reading->piece && (!sharing_has_new_share(reading->sharing) || begin_share(reading, reading->piece)))
        return RESULTS_RECORD;
    bool ok = sharing_end(reading->sharing);
    reading->sharing = NULL;
    reading->piece = NULL;
    return ok && (!reading->table.probe || table_source_seek(reading->results->source, reading->reached))
               ? RESULTS_END
               : RESULTS_FAILED;
}

static void take_record(struct shared_reading *reading)
{
    struct record_buffer *buffer = &reading->results->buffer;
    struct row_decoder *decoder = (struct row_decoder *)reading->results->source;
    const char *key = wire_text(reading->piece, NULL);
    if (key && strcmp(key, text_string(&decoder->process_key)) != 0) {
        decoder->process_key.length = 0;
        text_append(&decoder->process_key, key);
        decoder->source.process_key = text_string(&decoder->process_key);
        decoder->source.process++;
    }
    record_take(&buffer->record, buffer->columns, buffer->column_names.count, &reading->names, reading->piece);
}

enum results_status shared_reading_next(void *context)
{
    struct shared_reading *reading = context;
    struct record_source *source = reading->results->source;
    while (reading->sharing && !(reading->piece && wire_has_more(reading->piece)))
        if (next_piece(reading) == RESULTS_FAILED)
            return RESULTS_FAILED;
    if (!reading->sharing)
        return reading->table.probe ? source->format->next(source) : RESULTS_END;
    take_record(reading);
    return RESULTS_RECORD;
}

/* A worker knows of no other file, so it cannot pair rows with those of the tables beside this one. */
static bool can_be_summed(const struct results *results, const struct summing *summing)
{
    if (results->has_failed || results->filter.selection.iterations.count > 0 || results->added.count > 0)
        return false;
    bool has_traces = results->sides->kinds & results->wanted_kinds;
    if (results->files.count == 0)
        return !has_traces || keeps_processes_whole(results, summing);
    const struct result_file *file = results->files.items;
    return results->files.count == 1 && file->pass == NOT_GIVEN && !file->process && results->levels.count == 0 &&
           !results->description.is_summary && !results->description.has_field[FIELD_GUID] &&
           (results->are_own_files ? !has_traces : results->sides->count == 0);
}

/* Returns the process_index of the share's first record. */
static size_t count_processes(struct results *results, size_t count, struct wire *piece)
{
    const char *first = wire_text(piece, NULL), *last = wire_text(piece, NULL);
    if (!first)
        return 0;
    size_t index = results->processes_walked - same_string(first, results->summed_process);
    results->processes_walked = index + count;
    free(results->summed_process);
    results->summed_process = copy_string(last);
    return index;
}

static void follow_share(struct shared_reading *reading)
{
    struct results *results = reading->results;
    wired_names_take_all(&reading->names, reading->piece);
    size_t first_process = count_processes(results, reading->processes, reading->piece);
    size_t length = wire_number(reading->piece, 0);
    struct wire times = {.at = wire_skip(reading->piece, length)};
    times.end = times.at + length;
    OWNED struct cell *counters = allocate(results->description.counter_count + 1, sizeof *counters);
    struct record dispatch = {RECORD_KERNEL, .region = "", .call_site = "",     .flags = "",
                              .run = "",     .calls = 1,   .counters = counters};
    while (wire_has_more(&times)) {
        struct cell *count = times_take(&dispatch, counters, &reading->names, &times);
        dispatch.process_index += first_process;
        reading->summing->follow(reading->summing->context, &dispatch);
        *count = (struct cell){CELL_EMPTY};
    }
}

void results_sum(struct results *results, const struct summing *summing)
{
    struct shared_reading *reading = can_be_summed(results, summing) ? reading_begin(results, summing) : NULL;
    if (!reading)
        return;
    results_begin_progress(results);
    enum results_status status;
    while ((status = next_piece(reading)) == RESULTS_RECORD) {
        if (sharing_has_new_share(reading->sharing))
            follow_share(reading);
        summing->take(summing->context, reading->piece, &reading->names);
    }
    results->has_failed = status == RESULTS_FAILED;
    results->was_summed = true;
    call_ledger_pass(&results->ledger, results->buffer.names[RECORD_KERNEL].count);
    shared_reading_close(reading);
}
