#include "cli/results/process_walk.h"

#include "cli/formats/member_reader.h"
#include "cli/results/nesting.h"
#include "common/memory.h"

#include <inttypes.h>

/* Reads each process's ranges and host calls ahead of the walk. It keeps silent: faults are the walk's to report. */
struct range_scout {
    struct record_buffer buffer;
    struct side_reader *sides;    /* it has these, or */
    struct record_source *source; /* the walk's own once more */
    enum results_status status;   /* of the source's record, which is still to be taken */
    struct nesting nesting;
};

struct process_walk {
    struct walk_plan plan;
    struct side_reader *sides;
    struct range_scout *scout; /* NULL if the records bring their regions */
    bool is_source_over;

    /* The current process. */
    bool has_process;
    size_t source_process;
    struct cell pid;
    const char *name;
    bool is_in_sides, holds_record; /* its first record from the source waits for those of the sides */
    struct held_record held;
};

static bool needs_scout(const struct record_source *source, const struct side_tables *sides)
{
    unsigned kinds = sides->kinds | (source ? source->kinds : 0);
    return (kinds & KIND_BIT(RECORD_RANGE)) && !sides->is_own &&
           !(source && (source->is_own || source->has_field[FIELD_REGION]));
}

static struct range_scout *scout_open(const struct walk_plan *plan)
{
    struct range_scout *scout = allocate(1, sizeof *scout);
    struct record_buffer *buffer = &scout->buffer;
    buffer->wanted_kinds = KIND_BIT(RECORD_RANGE) | KIND_BIT(RECORD_HOST_CALL);
    if (plan->sides->kinds & KIND_BIT(RECORD_RANGE))
        scout->sides = side_reader_open(plan->sides, buffer, NULL, NULL);
    else if (plan->source && plan->source->format->open_twin)
        scout->source = plan->source->format->open_twin(plan->source, buffer);
    else if (plan->path)
        scout->source = source_open(plan->path, false, buffer, NULL);
    buffer->record.columns = buffer->columns = allocate(buffer->column_names.count, sizeof *buffer->columns);
    scout->status = scout->source ? scout->source->format->next(scout->source) : RESULTS_END;
    return scout;
}

static void scout_close(struct range_scout *scout)
{
    if (!scout)
        return;
    side_reader_close(scout->sides);
    source_close(scout->source);
    nesting_destroy(&scout->nesting);
    record_buffer_destroy(&scout->buffer);
    free(scout);
}

static void scout_process(struct range_scout *scout, const char *key, size_t process)
{
    const struct record *record = &scout->buffer.record;
    struct record_source *source = scout->source;
    nesting_destroy(&scout->nesting);
    if (scout->sides)
        side_reader_enter(scout->sides, key);
    while (scout->sides && side_reader_next(scout->sides) == RESULTS_RECORD)
        nesting_add(&scout->nesting, record);
    for (; scout->status == RESULTS_RECORD && source->process <= process; scout->status = source->format->next(source))
        if (source->process == process && (scout->buffer.wanted_kinds & KIND_BIT(record->kind)))
            nesting_add(&scout->nesting, record);
    nesting_arrange(&scout->nesting);
}

struct process_walk *walk_open(const struct walk_plan *plan)
{
    struct side_reader *sides = side_reader_open(plan->sides, plan->buffer, plan->missing, plan->problems);
    if (!sides)
        return NULL;
    struct process_walk *walk = allocate(1, sizeof *walk);
    *walk = (struct process_walk){*plan, sides, .is_source_over = !plan->source};
    walk->held.record.columns = walk->held.columns = allocate(plan->column_count, sizeof *walk->held.columns);
    walk->held.record.counters = plan->buffer->record.counters;
    if (needs_scout(plan->source, plan->sides))
        walk->scout = scout_open(plan);
    return walk;
}

void walk_close(struct process_walk *walk)
{
    if (!walk)
        return;
    if (walk->is_in_sides)
        record_buffer_swap(walk->plan.buffer, &walk->held);
    scout_close(walk->scout);
    side_reader_close(walk->sides);
    held_record_destroy(&walk->held);
    free(walk);
}

/* NULL where the record's own fields tell its process from the others of the source. */
static const char *name_process(const struct process_walk *walk, const char *key)
{
    const struct record_source *source = walk->plan.source;
    struct string_map *store = &walk->plan.buffer->store;
    if (source && source->process_count > 1 && !source->is_own && !source->has_field[FIELD_RANK]) {
        const struct process *process = &source->processes[source->process];
        const char *host = process->host ? process->host : "";
        OWNED char *name = format_string("%s%s%" PRIu64, host, *host ? "/" : "", walk->pid.count);
        return store_string(store, name);
    }
    bool has_guid = *key && !walk->plan.sides->is_own && (!source || source->has_field[FIELD_GUID]);
    return has_guid && walk->pid.kind == CELL_EMPTY ? store_string(store, key) : NULL;
}

static void begin_process(struct process_walk *walk, const char *key, bool is_of_source)
{
    const struct walk_plan *plan = &walk->plan;
    *plan->process_count += walk->has_process || !same_string(plan->continued, key);
    walk->has_process = walk->is_in_sides = true;
    walk->holds_record = is_of_source;
    walk->source_process = is_of_source ? plan->source->process : SIZE_MAX;
    side_reader_enter(walk->sides, key);
    if (walk->scout)
        scout_process(walk->scout, key, walk->source_process);

    /* rocprofv3's tables of kernels and of copies have no process id. */
    walk->pid = is_of_source ? plan->buffer->record.numbers[FIELD_PID] : (struct cell){CELL_EMPTY};
    if (walk->pid.kind == CELL_EMPTY)
        walk->pid = side_reader_pid(walk->sides);
    walk->name = name_process(walk, key);
    record_buffer_swap(plan->buffer, &walk->held);
}

static enum results_status read_record(struct process_walk *walk)
{
    struct record_source *source = walk->plan.source;
    for (;;) {
        if (walk->is_in_sides) {
            enum results_status status = side_reader_next(walk->sides);
            if (status != RESULTS_END)
                return status;
            record_buffer_swap(walk->plan.buffer, &walk->held);
            walk->is_in_sides = false;
            if (walk->holds_record)
                return RESULTS_RECORD;
        }
        enum results_status status = walk->is_source_over ? RESULTS_END
                                     : walk->plan.next    ? walk->plan.next(walk->plan.context)
                                                          : source->format->next(source);
        if (status == RESULTS_FAILED ||
            (status == RESULTS_RECORD && walk->has_process && source->process == walk->source_process))
            return status;
        walk->is_source_over = status == RESULTS_END;
        const char *key = walk->is_source_over ? side_reader_find_rest(walk->sides) : source->process_key;
        if (walk->is_source_over && !key)
            return RESULTS_END;
        begin_process(walk, key ? key : "", !walk->is_source_over);
    }
}

enum results_status walk_next(struct process_walk *walk)
{
    struct record *record = &walk->plan.buffer->record;
    enum results_status status;
    do
        status = read_record(walk);
    while (status == RESULTS_RECORD && !(walk->plan.buffer->wanted_kinds & KIND_BIT(record->kind)));
    if (status != RESULTS_RECORD)
        return status;
    struct cell *numbers = record->numbers;
    record->process_index = *walk->plan.process_count - 1;
    record->process = walk->name;
    if (numbers[FIELD_PID].kind == CELL_EMPTY && walk->plan.sides->count > 0)
        numbers[FIELD_PID] = walk->pid;
    if (record->kind == RECORD_KERNEL && numbers[FIELD_CORRELATION_ID].kind == CELL_EMPTY)
        numbers[FIELD_CORRELATION_ID] = side_reader_cause(walk->sides, numbers[FIELD_DISPATCH_ID].count);
    if (walk->scout)
        record->region = nesting_find_region(&walk->scout->nesting, record);
    return status;
}
