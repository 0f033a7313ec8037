#include "cli/results/runs/gaps.h"

#include "common/memory.h"
#include "common/number_set.h"
#include "common/paths.h"
#include "writers/journal.h"

#include <inttypes.h>

enum { DETAILED_PROCESS_LIMIT = 8, NAMED_KERNEL_LIMIT = 4, KERNEL_NAME_LIMIT = 100, NAMED_RANGE_LIMIT = 200 };

void append_kernel_name(struct text *text, const char *name, size_t length)
{
    text_append_bytes(text, name, length > KERNEL_NAME_LIMIT ? KERNEL_NAME_LIMIT : length);
    text_append(text, length > KERNEL_NAME_LIMIT ? "..." : "");
}

/* Ascending numbers, written as a SET. */
struct number_runs {
    struct text text;
    int64_t first, last;
    size_t number_count, range_count;
};

static void close_range(struct number_runs *ranges)
{
    if (ranges->number_count == 0 || ranges->range_count++ > NAMED_RANGE_LIMIT)
        return;
    if (ranges->range_count > NAMED_RANGE_LIMIT) {
        text_append(&ranges->text, ",...");
        return;
    }
    text_format(&ranges->text, "%s%" PRId64, ranges->text.length > 0 ? "," : "", ranges->first);
    if (ranges->last > ranges->first)
        text_format(&ranges->text, "-%" PRId64, ranges->last);
}

static void ranges_add(struct number_runs *ranges, int64_t number)
{
    if (ranges->number_count > 0 && number == ranges->last)
        return;
    if (ranges->number_count == 0 || number - 1 != ranges->last) {
        close_range(ranges);
        ranges->first = number;
    }
    ranges->last = number;
    ranges->number_count++;
}

/* Adds the gap, named by the ranges, if either counts anything. Destroys them. */
static void add_gap_of_ranges(struct gaps *gaps, struct gap gap, struct number_runs *ranges)
{
    close_range(ranges);
    gap.names = text_string(&ranges->text);
    gap.count = gap.count > 0 ? gap.count : ranges->number_count;
    if (gap.count > 0)
        gaps_add(gaps, gap);
    text_destroy(&ranges->text);
}

static uint64_t rows_on_disk(const struct process *process)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < process->file_count; i++)
        rows += process->files[i].rows;
    return rows;
}

/* Names each kernel once, with its first dispatch: a queued loop would only repeat itself. Returns how many are left.
 */
static uint64_t name_in_flight(struct text *text, const struct journal_contents *journal)
{
    SCOPED(string_list) named = {0};
    for (size_t i = 0; i < journal->unfinished_count && named.count < NAMED_KERNEL_LIMIT; i++) {
        const char *kernel = journal->unfinished[i].kernel ? journal->unfinished[i].kernel : "a kernel";
        if (!string_list_add_once(&named, kernel))
            continue;
        text_append(text, named.count > 1 ? ", " : "");
        append_kernel_name(text, kernel, strlen(kernel));
        text_format(text, " (Dispatch_ID %" PRIu64 ")", journal->unfinished[i].dispatch_id);
    }
    return journal->unfinished_total > named.count ? journal->unfinished_total - named.count : 0;
}

/* These two return whether it owes rows or totals. */
static bool judge_unfinished(struct gap *gap, const struct journal_contents *journal, bool has_journal)
{
    bool lags = journal->standing == JOURNAL_LAGGING;
    gap->code = GAP_UNFINISHED;
    gap->details = (journal->standing != JOURNAL_FINAL ? GAP_MAY_STILL_RUN : 0) | (lags ? GAP_LOSS_AT_LEAST : 0) |
                   (!has_journal || (lags && gap->rows_missing == 0) ? GAP_LOSS_UNKNOWN : 0) |
                   (journal->doubts & DOUBT_RUN_TOTALS ? GAP_LACKS_TOTALS : 0);
    return gap->rows_missing > 0 || gap->details != 0;
}

static bool judge_finished(struct gap *gap, const struct process *process)
{
    uint64_t vanished = process->rows_written > gap->rows ? process->rows_written - gap->rows : 0;
    gap->code = GAP_ROWS_LOST;
    gap->count = vanished > process->damaged_rows ? vanished : process->damaged_rows;
    if (gap->rows_missing < gap->count + process->rows_lost)
        gap->rows_missing = gap->count + process->rows_lost;
    return gap->rows_missing > 0;
}

/* False for a process that is whole. The gap's names are in `in_flight`. */
static bool find_shortfall(const struct process *process, struct gap *gap, struct text *in_flight)
{
    SCOPED(journal_contents) journal = {0};
    OWNED char *path = path_join(process->path, JOURNAL_FILE_NAME);
    bool has_journal = journal_read(path, &journal);
    *gap = (struct gap){GAP_UNDESCRIBED,       .rows = rows_on_disk(process),
                        .rank = process->rank, .pass = process->replay_pass,
                        .pid = process->pid,   .path = process->path};
    gap->rows_missing = journal.rows_expected > gap->rows ? journal.rows_expected - gap->rows : 0;
    in_flight->length = 0;
    gap->more = name_in_flight(in_flight, &journal);
    gap->names = text_string(in_flight);

    bool owes = !process->is_described ||
                (process->finished ? judge_finished(gap, process) : judge_unfinished(gap, &journal, has_journal));
    unsigned doubts = DOUBT_UNSEEN_KERNELS | (process->finished ? 0 : DOUBT_NO_RUNTIME);
    bool has_unseen = process->has_unseen_kernels || (journal.doubts & doubts);
    gap->code = owes ? gap->code : GAP_UNSEEN_KERNELS;
    gap->details |= has_unseen ? GAP_HAS_UNSEEN_KERNELS : 0;
    return owes || has_unseen;
}

static uint64_t find_short_processes(const struct output_folder *folder, struct gaps *gaps)
{
    SCOPED(text) in_flight = {0};
    struct number_runs other_ranks = {0};
    struct gap gap, others = {.code = GAP_MORE_PROCESSES};
    uint64_t missing = 0;
    for (size_t i = 0, short_count = 0; i < folder->process_count; i++) {
        if (!find_shortfall(&folder->processes[i], &gap, &in_flight))
            continue;
        missing += gap.rows_missing;
        if (++short_count <= DETAILED_PROCESS_LIMIT) {
            gaps_add(gaps, gap);
            continue;
        }
        others.count++;
        others.rows_missing += gap.rows_missing;
        if (gap.rank != NOT_GIVEN)
            ranges_add(&other_ranks, gap.rank);
    }
    add_gap_of_ranges(gaps, others, &other_ranks);
    return missing;
}

/* The processes of one run, which are sorted by rank. */
struct run_span {
    const struct process *processes;
    size_t count;
    const struct process *widest; /* the one that knows the largest job size */
    int64_t last_pass;
    unsigned passes_needed;
};

static struct run_span run_from(const struct output_folder *folder, size_t first)
{
    const struct process *processes = &folder->processes[first];
    struct run_span run = {.processes = processes, .widest = processes, .last_pass = NOT_GIVEN};
    for (; first + run.count < folder->process_count && processes[run.count].run == processes->run; run.count++) {
        const struct process *process = &processes[run.count];
        run.widest = process->ranks > run.widest->ranks ? process : run.widest;
        run.last_pass = process->replay_pass > run.last_pass ? process->replay_pass : run.last_pass;
        run.passes_needed = process->passes_needed > run.passes_needed ? process->passes_needed : run.passes_needed;
    }
    return run;
}

static bool run_has_pass(const struct run_span *run, int64_t pass)
{
    for (size_t i = 0; i < run->count; i++)
        if (run->processes[i].replay_pass == pass)
            return true;
    return false;
}

static void find_absent_ranks(const struct run_span *run, int64_t pass, struct gaps *gaps)
{
    SCOPED(number_set) selected = {0};
    number_set_parse(&selected, *run->widest->selected_ranks ? run->widest->selected_ranks : NULL);
    struct number_runs absent = {0};
    size_t at = 0;
    for (int64_t rank = 0; rank < run->widest->ranks; rank++) {
        bool present = false;
        for (; at < run->count && run->processes[at].rank <= rank; at++)
            present |= run->processes[at].rank == rank &&
                       (run->processes[at].replay_pass == pass || !run->processes[at].is_described);
        if (!present && number_set_contains(&selected, rank))
            ranges_add(&absent, rank);
    }
    add_gap_of_ranges(gaps, (struct gap){GAP_ABSENT_RANKS, .total = run->widest->ranks, .pass = pass}, &absent);
}

static void find_absent_ranks_and_passes(const struct run_span *run, struct gaps *gaps)
{
    if (run->last_pass == NOT_GIVEN) {
        find_absent_ranks(run, NOT_GIVEN, gaps);
        return;
    }
    struct number_runs absent = {0};
    for (int64_t pass = 0; pass <= run->last_pass || pass < run->passes_needed; pass++) {
        if (run_has_pass(run, pass))
            find_absent_ranks(run, pass, gaps);
        else
            ranges_add(&absent, pass);
    }
    add_gap_of_ranges(gaps, (struct gap){.code = GAP_ABSENT_PASSES}, &absent);
}

uint64_t find_gaps(const struct output_folder *folder, struct gaps *gaps)
{
    uint64_t missing = find_short_processes(folder, gaps);
    for (size_t first = 0; first < folder->process_count;) {
        struct run_span run = run_from(folder, first);
        find_absent_ranks_and_passes(&run, gaps);
        first += run.count;
    }
    return missing;
}

/* Sets a gap for each kind besides kernels, and returns the KIND_BITs of those that are to be told. */
static unsigned find_traced_losses(const struct process *process, struct gap losses[RECORD_KIND_COUNT])
{
    SCOPED(journal_contents) journal = {0};
    OWNED char *path = path_join(process->path, JOURNAL_FILE_NAME);
    bool has_journal = !process->finished && journal_read(path, &journal);
    bool lags = has_journal && journal.standing == JOURNAL_LAGGING;
    unsigned traced = 0, short_kinds = 0;
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
        const struct traced_count *count = &process->traced[kind];
        uint64_t owed = process->finished ? count->rows_written + count->rows_lost : journal.traced_expected[kind];
        struct gap *gap = &losses[kind];
        *gap = (struct gap){
            gap_code_of_loss(kind),       .rows_missing = owed > count->rows_found ? owed - count->rows_found : 0,
            .rows = count->rows_found,    .rank = process->rank,
            .pass = process->replay_pass, .pid = process->pid,
            .path = process->path};
        if (!process->finished)
            gap->details = !has_journal || (lags && gap->rows_missing == 0) ? GAP_LOSS_UNKNOWN
                           : lags                                           ? GAP_LOSS_AT_LEAST
                                                                            : 0;
        traced |= count->is_traced || owed > 0 ? KIND_BIT(kind) : 0;
        short_kinds |= gap->rows_missing > 0 || gap->details != 0 ? KIND_BIT(kind) : 0;
    }
    bool is_short = (short_kinds & traced & ~KIND_BIT(RECORD_RANGE)) || journal.rows_expected > rows_on_disk(process);
    return traced & (is_short && !process->finished ? ALL_KINDS : short_kinds);
}

void find_traced_gaps(const struct output_folder *folder, struct gaps *gaps)
{
    struct gap losses[RECORD_KIND_COUNT], others[RECORD_KIND_COUNT] = {0};
    for (size_t i = 0, short_count = 0; i < folder->process_count; i++) {
        const struct process *process = &folder->processes[i];
        unsigned kinds = process_leads(folder, process) ? find_traced_losses(process, losses) : 0;
        short_count += kinds != 0;
        for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
            if ((kinds & KIND_BIT(kind)) && short_count <= DETAILED_PROCESS_LIMIT) {
                gaps_add(gaps, losses[kind]);
            } else if (kinds & KIND_BIT(kind)) {
                others[kind].code = losses[kind].code;
                others[kind].count++;
                others[kind].rows_missing += losses[kind].rows_missing;
            }
        }
    }
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
        if (others[kind].count > 0)
            gaps_add(gaps, others[kind]);
}

void note_stopped_processes(const struct output_folder *folder, struct problems *problems)
{
    size_t count = 0;
    for (size_t i = 0; i < folder->process_count; i++)
        count += !folder->processes[i].finished;
    if (count > 0)
        problems_add(problems, PROBLEM_NOTE, NULL, "%zu process%s, but no row is missing", count,
                     count == 1 ? " was killed or crashed" : "es were killed or crashed");
}
