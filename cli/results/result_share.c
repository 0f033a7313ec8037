/* A worker's side of reading: results that are made of what the command sends, and give one share at a time. */
#include "cli/files/scratch.h"
#include "cli/formats/tool_files.h"
#include "cli/results/results_state.h"
#include "cli/results/runs/join.h"
#include "cli/results/summing.h"
#include "cli/results/table_ranges.h"
#include "common/memory.h"

struct result_share {
    struct results *results;
    const struct summer *summer; /* NULL if it only parses */
    void *sums;
    const char *table; /* NULL for process folders */
    bool is_own;
    struct folder_share folder;
    struct problems faults; /* of a table, which the command finds again */
    uint64_t end;
    bool is_followed; /* by the command, as it cuts through processes */
    bool *is_gpu_counter;
    struct text times;
    char *first_process; /* its key */
};

/* Of each process, only who it is and when it lived. */
static void wire_lives(struct results_description *description, struct wire *wire)
{
    WIRE(wire, description->process_count);
    if (!wire->out)
        description->processes = allocate(description->process_count, sizeof *description->processes);
    for (size_t i = 0; i < description->process_count; i++) {
        struct process *process = (struct process *)&description->processes[i];
        process->host = wire_text(wire, process->host);
        WIRE(wire, process->pid);
        WIRE(wire, process->rank);
        WIRE(wire, process->start_ns);
        WIRE(wire, process->end_ns);
    }
}

void results_wire(struct results *results, struct wire *wire, bool with_selection)
{
    struct results_description *description = &results->description;
    description->path = wire_text(wire, description->path);
    WIRE(wire, description->is_own);
    WIRE(wire, description->kinds);
    WIRE(wire, description->has_field);
    WIRE(wire, results->wanted_kinds);
    wire_map(wire, &results->buffer.column_names);
    if (!with_selection)
        return;
    wire_lives(description, wire);
    gpu_directory_wire(&results->gpus, wire);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const char *value = wire_text(wire, results->selection.given[setting]);
        if (!wire->out)
            settings_set(&results->selection, setting, value, NULL);
    }
}

void *summer_begin(const struct summer *summer, struct wire *setup, struct problems *problems)
{
    struct result_share *share = allocate(1, sizeof *share);
    struct results *results = share->results = allocate(1, sizeof *results);
    share->summer = summer;
    share->table = wire_text(setup, NULL);
    results->buffer.accumulator = wire_text(setup, NULL);
    share->is_own = wire_number(setup, 0);
    share->is_followed = wire_number(setup, 0);
    results_wire(results, setup, summer != NULL);
    if (!share->table)
        folder_share_begin(&share->folder, setup);
    results->is_share = true;
    results->description.devices = results->gpus.devices.items;
    results->description.device_count = results->gpus.devices.count;
    results_describe_columns(results);
    share->is_gpu_counter = allocate(results->description.counter_count, sizeof *share->is_gpu_counter);
    for (size_t i = 0; i < results->description.counter_count; i++)
        share->is_gpu_counter[i] = !column_is_of_cpu(results->description.counters[i].name);
    results->problems = share->table ? &share->faults : problems;
    APPEND(results->sides, results->side_count)->is_own = share->is_own;
    share->sums = summer ? summer->create(results, &results->selection) : NULL;
    return share;
}

void summer_end(void *state)
{
    OWNED struct result_share *share = state;
    if (share->summer)
        share->summer->destroy(share->sums);
    free((void *)share->results->description.processes);
    results_close(share->results);
    folder_share_destroy(&share->folder);
    problems_destroy(&share->faults);
    text_destroy(&share->times);
    free(share->is_gpu_counter);
    free(share->first_process);
}

static enum results_status next_of_source(void *context)
{
    struct result_share *share = context;
    struct record_source *source = share->results->source;
    enum results_status status = share->table ? table_source_next(source, share->end) : source->format->next(source);
    if (status == RESULTS_RECORD && !share->first_process)
        share->first_process = copy_string(source->process_key);
    return status;
}

/* Names are numbered anew, so that a share's sums are the same whichever the worker had before it. */
static void forget_share(struct results *results)
{
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        string_map_destroy(&results->buffer.names[kind]);
    string_map_destroy(&results->buffer.long_texts);
    results->buffer.name_bytes = 0;
    results->description.rows_read = results->description.rows_selected = results->backward_times = 0;
    filter_release(&results->filter);
    results->filter = (struct record_filter){0};
    filter_init(&results->filter, &results->selection, &results->description, NULL);
    results->processes_walked = 0;
    walk_close(results->walk);
    results->walk = NULL;
}

static bool enter_share(struct result_share *share, struct wire *request)
{
    struct results *results = share->results;
    uint64_t range[2] = {0};
    forget_share(results);
    free(share->first_process);
    share->first_process = NULL;
    share->times.length = 0;
    if (!share->table) {
        source_close(results->source);
        side_tables_destroy(results->sides);
        folder_share_enter(&share->folder, request);
        side_tables_of_processes(results->sides, &share->folder.folder, &share->folder.columns);
        results->source =
            join_open_source(&share->folder.folder, &share->folder.columns, &results->buffer, results->problems);
    } else if (!results->source) {
        results->source = source_open(share->table, share->is_own, &results->buffer, &share->faults);
        problems_destroy(&share->faults);
    }
    WIRE(request, range);
    share->end = range[1];
    return !share->table || (results->source && results->source->format->next == pmc_perf_next &&
                             results->buffer.column_names.count == results->description.column_count &&
                             table_source_seek(results->source, (struct table_place){.offset = range[0]}));
}

static struct share_outcome outcome_of(const struct result_share *share, enum results_status status)
{
    const struct results *results = share->results;
    struct share_outcome outcome = {.is_sound = status == RESULTS_END && share->faults.count == 0,
                                    .rows_read = results->description.rows_read,
                                    .rows_selected = results->description.rows_selected,
                                    .backward_times = results->backward_times,
                                    .name_bytes = results->buffer.name_bytes,
                                    .processes = results->processes_walked};
    if (share->table && outcome.is_sound) {
        outcome.is_sound = table_source_ends_at(results->source, share->end);
        outcome.end = (struct table_place){share->end, table_source_place(results->source).line};
    }
    return outcome;
}

/* Which rows of another tool's table are no kernels is for the command to decide. */
static bool has_only_kernels(const struct result_share *share)
{
    const struct string_map *names = &share->results->buffer.names[RECORD_KERNEL];
    for (size_t i = 0; share->table && !share->is_own && i < names->count; i++)
        if (names_no_kernel(names->entries[i].key, share->table, false))
            return false;
    return true;
}

static enum results_status add_records(struct result_share *share)
{
    enum results_status status;
    for (const struct record *record; (status = results_next(share->results, &record)) == RESULTS_RECORD;) {
        share->summer->add(share->sums, record);
        if (share->is_followed)
            times_send(record, share->is_gpu_counter, share->results->description.counter_count,
                       &(struct wire){.out = &share->times});
        else if (share->summer->follow)
            share->summer->follow(share->sums, record);
    }
    return status;
}

bool summer_work(void *state, struct wire *request, struct reply *reply)
{
    struct result_share *share = state;
    struct results *results = share->results;
    bool has_begun = enter_share(share, request) && results_begin_walk(results, next_of_source, share);
    share->summer->renew(share->sums, request);
    struct share_outcome outcome = outcome_of(share, has_begun ? add_records(share) : RESULTS_FAILED);
    outcome.is_sound = outcome.is_sound && has_only_kernels(share);
    WIRE(&reply->wire, outcome);
    if (outcome.is_sound) {
        wired_names_send_all(&results->buffer, &reply->wire);
        wire_text(&reply->wire, share->first_process);
        wire_text(&reply->wire, results->source->process_key);
        wire_bytes(&reply->wire, share->times.bytes, wire_number(&reply->wire, share->times.length));
    }
    bool is_sent = !outcome.is_sound || share->summer->send(share->sums, reply);
    if (!is_sent)
        problems_add(&reply->problems, PROBLEM_MISTAKE, NULL,
                     "cannot read back a temporary file in %s; set TMPDIR to another folder", scratch_place());
    return is_sent && (outcome.is_sound || share->table);
}

static void *begin_parsing(struct wire *setup, struct problems *problems)
{
    return summer_begin(NULL, setup, problems);
}

/* A range of a table is sent whole, as only its end shows whether it is sound. */
static bool parse_share(void *state, struct wire *request, struct reply *reply)
{
    struct result_share *share = state;
    struct results *results = share->results;
    struct share_outcome outcome = {.is_sound = true};
    WIRE(&reply->wire, outcome);
    SCOPED(wired_names) names = {0};
    enum results_status status = RESULTS_FAILED;
    size_t process = SIZE_MAX;
    for (bool has_begun = enter_share(share, request);
         has_begun && (status = next_of_source(share)) == RESULTS_RECORD;) {
        if (!share->table)
            reply_may_end_piece(reply);
        wire_text(&reply->wire, results->source->process != process ? results->source->process_key : NULL);
        process = results->source->process;
        record_send(&results->buffer.record, results->description.column_count, &names, &reply->wire);
    }
    if (!share->table)
        return status == RESULTS_END;
    outcome = outcome_of(share, status);
    memcpy(reply->wire.out->bytes, &outcome, sizeof outcome);
    return true;
}

const struct task parsing_task = {"parse", begin_parsing, parse_share, summer_end};
