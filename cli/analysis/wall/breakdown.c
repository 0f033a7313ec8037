#include "cli/analysis/wall/breakdown.h"

#include "cli/files/scratch.h"
#include "common/memory.h"
#include "common/text.h"
#include "record/selection.h"

#include <inttypes.h>
#include <math.h>

struct life_key {
    int64_t pid, rank, namesakes; /* the last counts those before it, as of other hosts, runs or programs */
};

static void list_life(struct breakdown *breakdown, const struct process *process)
{
    struct life_key key = {process->pid, process->rank, 0};
    while (string_map_find(&breakdown->lives, &key, sizeof key))
        key.namesakes++;
    string_map_insert(&breakdown->lives, &key, sizeof key, NULL)->pointer = (void *)process;
}

/* The process that lived when `split` had its first row; NULL if none is known to. */
static const struct process *find_life(const struct breakdown *breakdown, const struct process_split *split,
                                       uint64_t first_ns)
{
    struct life_key key = {(int64_t)split->pid.count,
                           split->rank.kind == CELL_EMPTY ? NOT_GIVEN : (int64_t)split->rank.count, 0};
    const struct process *found = NULL;
    for (const struct string_map_entry *entry; (entry = string_map_find(&breakdown->lives, &key, sizeof key));
         key.namesakes++) {
        const struct process *process = entry->pointer;
        if (process->start_ns.count <= first_ns &&
            (process->end_ns.kind != CELL_COUNT || process->end_ns.count >= first_ns) &&
            (!*split->host || strcmp(split->host, process->host) == 0) &&
            (!found || process->start_ns.count > found->start_ns.count))
            found = process;
    }
    return found;
}

void breakdown_init(struct breakdown *breakdown, const struct results_description *description,
                    const struct settings *settings)
{
    struct selection_spec chosen = settings ? settings_selection(settings) : (struct selection_spec){0};
    *breakdown =
        (struct breakdown){description, .is_selected_from = chosen.kernels || chosen.exclude_kernels ||
                                                            chosen.regions || chosen.dispatches || chosen.iterations};
    breakdown->is_gpu_counter = allocate(description->counter_count, sizeof *breakdown->is_gpu_counter);
    for (size_t i = 0; i < description->counter_count; i++)
        breakdown->is_gpu_counter[i] = !column_is_of_cpu(description->counters[i].name);
    for (const struct process *process = description->processes;
         process < description->processes + description->process_count; process++) {
        if (process->start_ns.kind == CELL_COUNT)
            list_life(breakdown, process);
        if (process->finished && process->replay_pass <= 0 && process->dispatches > process->rows_written)
            breakdown->unrecorded += process->dispatches - process->rows_written;
    }
}

bool breakdown_has(const struct breakdown *breakdown, enum record_kind kind)
{
    return breakdown->description->kinds & KIND_BIT(kind);
}

bool breakdown_is_traced(const struct breakdown *breakdown)
{
    return breakdown->description->kinds & ~(KERNELS_ALONE | KIND_BIT(RECORD_RANGE));
}

void breakdown_sweep(struct breakdown *breakdown)
{
    struct interval interval;
    for (bool has_more = intervals_take(&breakdown->intervals, &interval); has_more;) {
        uint32_t owner = interval.owner;
        struct process_split *process = &breakdown->processes[owner];
        struct wall_sweep sweep = {&process->split, &breakdown->activities, .is_counted = process->is_counted};
        const struct process *life = find_life(breakdown, process, interval.start_ns);
        sweep.born_ns = life ? life->start_ns.count : 0;
        sweep.ended_ns = life && life->end_ns.kind == CELL_COUNT ? life->end_ns.count : 0;
        for (; has_more && interval.owner == owner; has_more = intervals_take(&breakdown->intervals, &interval))
            sweep_add(&sweep, &interval);
        sweep_finish(&sweep);
    }
    breakdown->is_unreadable |= breakdown->intervals.is_unreadable;
    intervals_destroy(&breakdown->intervals);
    string_map_destroy(&breakdown->open_by_pid);
    breakdown->first_open = breakdown->process_count;
}

static size_t add_process(struct breakdown *breakdown, const struct record *record)
{
    *APPEND(breakdown->processes, breakdown->process_count) =
        (struct process_split){record->process ? copy_string(record->process) : NULL, record->numbers[FIELD_RANK],
                               record->numbers[FIELD_PID], .host = copy_string(record->host)};
    return breakdown->process_count - 1;
}

/* Another tool's table may mix processes, and its other tables may not name theirs. */
static size_t find_process(struct breakdown *breakdown, const struct record *record)
{
    if (record->process_index != breakdown->process_index)
        breakdown_sweep(breakdown);
    breakdown->process_index = record->process_index;
    if (breakdown->first_open == breakdown->process_count)
        return add_process(breakdown, record);
    struct cell pid = record->numbers[FIELD_PID], *first = &breakdown->processes[breakdown->first_open].pid;
    *first = first->kind == CELL_EMPTY ? pid : *first;
    if (pid.kind == CELL_EMPTY || pid.count == first->count)
        return breakdown->first_open;
    bool is_new;
    struct string_map_entry *entry = string_map_insert(&breakdown->open_by_pid, &pid.count, sizeof pid.count, &is_new);
    return entry->number = is_new ? add_process(breakdown, record) : entry->number;
}

static bool has_gpu_counts(const struct breakdown *breakdown, const struct record *dispatch)
{
    for (size_t i = 0; i < breakdown->description->counter_count; i++)
        if (dispatch->counters[i].kind != CELL_EMPTY && breakdown->is_gpu_counter[i])
            return true;
    return false;
}

/* The counters are set up after the dispatch is submitted, and read before it is complete. */
static void add_counting(struct breakdown *breakdown, const struct record *dispatch, struct interval kernel)
{
    struct cell submitted = dispatch->numbers[FIELD_DISPATCH_NS], complete = dispatch->numbers[FIELD_COMPLETE_NS];
    breakdown->processes[kernel.owner].is_counted = true;
    if (submitted.kind == CELL_EMPTY || submitted.count == 0) {
        breakdown->hides_counting = true;
        return;
    }
    struct interval before = kernel, after = kernel;
    before.role = ROLE_COUNTING;
    before.start_ns = submitted.count < kernel.start_ns ? submitted.count : kernel.start_ns;
    after.role = ROLE_READING;
    after.end_ns = complete.kind != CELL_EMPTY && complete.count > kernel.end_ns ? complete.count : kernel.end_ns;
    /* The reading only holds up a host that waits for it. Without its calls, it may always be waiting. */
    if (breakdown_has(breakdown, RECORD_HOST_CALL))
        intervals_add(&breakdown->intervals, after);
    else
        before.end_ns = after.end_ns;
    intervals_add(&breakdown->intervals, before);
}

void breakdown_add(struct breakdown *breakdown, const struct record *record)
{
    bool is_kernel = record->kind == RECORD_KERNEL;
    size_t name = is_kernel ? 0 : activities_add(&breakdown->activities, record);
    if (name == SIZE_MAX || !record_is_placed(record) || (breakdown->is_selected_from && record->kind != RECORD_RANGE))
        return;
    uint64_t start = record->numbers[FIELD_START_NS].count, end = record->numbers[FIELD_END_NS].count;
    struct interval interval = {start,
                                end > start ? end : start,
                                find_process(breakdown, record),
                                record->kind,
                                name,
                                record->numbers[is_kernel ? FIELD_GPU_ID : FIELD_TID].count};
    breakdown->processes[interval.owner].has_mpi |= record->kind == RECORD_MPI_CALL;
    if (is_kernel && has_gpu_counts(breakdown, record))
        add_counting(breakdown, record, interval);
    if (is_kernel && kernel_is_copy(record->kernel)) {
        breakdown->copy_kernels++;
        breakdown->copy_kernel_ns += record->duration_ns;
        interval.role = breakdown_has(breakdown, RECORD_COPY) ? RECORD_COPY : RECORD_KERNEL;
    }
    if (record->kind == RECORD_COPY && copy_is_host_timed(record))
        interval.role = ROLE_HOST_COPY;
    intervals_add(&breakdown->intervals, interval);
}

static uint64_t rank_of(const struct process_split *process)
{
    return process->rank.kind == CELL_EMPTY ? UINT64_MAX : process->rank.count;
}

static int compare_processes(const void *left, const void *right)
{
    const struct process_split *a = left, *b = right;
    if (rank_of(a) != rank_of(b))
        return rank_of(a) < rank_of(b) ? -1 : 1;
    int order = strverscmp(a->host, b->host);
    return order ? order : (a->pid.count > b->pid.count) - (a->pid.count < b->pid.count);
}

static void name_processes(struct process_split *first, struct process_split *end)
{
    for (struct process_split *process = first; process < end; process++) {
        bool has_rank = process->rank.kind != CELL_EMPTY;
        bool is_shared = (process > first && rank_of(process - 1) == rank_of(process)) ||
                         (process + 1 < end && rank_of(process + 1) == rank_of(process));
        OWNED char *given = process->name;
        struct text name = {0};
        if (has_rank)
            text_format(&name, "rank %" PRIu64 "%s", process->rank.count, is_shared ? ", " : "");
        if ((!has_rank || is_shared) && process->pid.kind != CELL_EMPTY && (!given || end - first == 1))
            text_format(&name, "pid %" PRIu64, process->pid.count);
        else if (!has_rank || is_shared)
            text_append(&name, given && *given ? given : "process");
        if (!has_rank && !given && strcmp(first->host, end[-1].host) != 0)
            text_format(&name, " on %s", process->host);
        process->name = text_release(&name);
    }
}

static void add_split(struct wall_split *total, const struct wall_split *more)
{
    for (size_t part = 0; part < WALL_PART_COUNT; part++)
        total->parts[part] += more->parts[part];
    total->wall += more->wall;
    total->hidden_copies += more->hidden_copies;
    total->hidden_mpi += more->hidden_mpi;
    total->own_code += more->own_code;
    total->starting += more->starting;
    total->ending += more->ending;
    total->starting_runtime += more->starting_runtime;
    total->rowless += more->rowless;
    total->waiting += more->waiting;
    total->working += more->working;
    total->gpus += more->gpus;
    total->gpu_kernels += more->gpu_kernels;
    total->gpu_wall += more->gpu_wall;
    total->launches += more->launches;
    total->synchronised += more->synchronised;
    total->synchronised_idle += more->synchronised_idle;
}

static void drop_processes(struct breakdown *breakdown)
{
    for (size_t i = 0; i < breakdown->process_count; i++) {
        free(breakdown->processes[i].name);
        free(breakdown->processes[i].host);
    }
    breakdown->process_count = 0;
}

static bool traces_hip(const struct breakdown *breakdown)
{
    SCOPED(activity_list) calls = activities_of_kind(&breakdown->activities, RECORD_HOST_CALL);
    for (size_t i = 0; i < calls.count; i++)
        if (strncmp(calls.items[i]->name, "hip", strlen("hip")) == 0)
            return true;
    return calls.count == 0 && breakdown_has(breakdown, RECORD_HOST_CALL);
}

bool breakdown_finish(struct breakdown *breakdown, struct problems *problems)
{
    breakdown_sweep(breakdown);
    breakdown->has_hip = traces_hip(breakdown);
    breakdown->hides_counting &= !breakdown->has_hip;
    for (size_t i = 0; i < breakdown->process_count && !breakdown->is_selected_from; i++)
        add_split(&breakdown->total, &breakdown->processes[i].split);
    if (breakdown->total.wall > 0) {
        qsort(breakdown->processes, breakdown->process_count, sizeof *breakdown->processes, compare_processes);
        name_processes(breakdown->processes, breakdown->processes + breakdown->process_count);
    } else {
        drop_processes(breakdown);
    }
    if (breakdown->is_unreadable)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "cannot read back a temporary file in %s; set TMPDIR to another folder", scratch_place());
    return !breakdown->is_unreadable;
}

void breakdown_destroy(struct breakdown *breakdown)
{
    drop_processes(breakdown);
    free(breakdown->processes);
    free(breakdown->is_gpu_counter);
    string_map_destroy(&breakdown->lives);
    activities_destroy(&breakdown->activities);
    intervals_destroy(&breakdown->intervals);
    string_map_destroy(&breakdown->open_by_pid);
}

double breakdown_part(const struct breakdown *breakdown, const struct wall_split *split, enum wall_part part)
{
    bool is_known = part == WALL_KERNELS    ? breakdown_has(breakdown, RECORD_KERNEL)
                    : part == WALL_COPIES   ? breakdown_has(breakdown, RECORD_COPY)
                    : part == WALL_MPI      ? breakdown_has(breakdown, RECORD_MPI_CALL)
                    : part == WALL_COUNTING ? !breakdown->hides_counting || split->parts[part] > 0
                                            : true;
    return is_known ? split->parts[part] : NAN;
}
