#include "cli/results/runs/gaps.h"

#include "common/memory.h"
#include "common/number_set.h"
#include "common/paths.h"
#include "writers/journal.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DETAILED_PROCESS_LIMIT = 8, NAMED_KERNEL_LIMIT = 4, KERNEL_NAME_LIMIT = 100, NAMED_RANGE_LIMIT = 200 };

void append_kernel_name(struct text *text, const char *name, size_t length)
{
    text_append_bytes(text, name, length > KERNEL_NAME_LIMIT ? KERNEL_NAME_LIMIT : length);
    text_append(text, length > KERNEL_NAME_LIMIT ? "..." : "");
}

/* Ascending numbers, written as a SET. */
struct ranges {
    struct text text;
    int64_t first, last;
    size_t number_count, range_count;
};

static void close_range(struct ranges *ranges)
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

static void ranges_add(struct ranges *ranges, int64_t number)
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

static uint64_t rows_on_disk(const struct process *process)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < process->file_count; i++)
        rows += process->files[i].rows;
    return rows;
}

/* Names each kernel once, with its first dispatch: a queued loop would only repeat itself. */
static void append_in_flight(struct text *text, const struct journal_contents *journal)
{
    struct string_list named = {0};
    text_append(text, journal->unfinished_total > 0 ? "; in flight: " : "; no kernel was in flight");
    for (size_t i = 0; i < journal->unfinished_count && named.count < NAMED_KERNEL_LIMIT; i++) {
        const char *kernel = journal->unfinished[i].kernel ? journal->unfinished[i].kernel : "a kernel";
        if (!string_list_add_once(&named, kernel))
            continue;
        text_append(text, named.count > 1 ? ", " : "");
        append_kernel_name(text, kernel, strlen(kernel));
        text_format(text, " (Dispatch_ID %" PRIu64 ")", journal->unfinished[i].dispatch_id);
    }
    if (journal->unfinished_total > named.count)
        text_format(text, "%s%" PRIu64 " more", named.count > 0 ? " and " : "",
                    journal->unfinished_total - named.count);
    string_list_destroy(&named);
}

static void append_missing_rows(struct text *text, uint64_t missing, uint64_t rows)
{
    text_format(text, "%" PRIu64 " of %" PRIu64 " row%s missing", missing, rows + missing,
                rows + missing == 1 ? " is"
                : missing == 1      ? "s is"
                                    : "s are");
}

/* What a process owes. */
struct account {
    uint64_t rows, missing;
    bool has_journal;
    struct journal_contents journal;
};

static void describe_unfinished(const struct account *account, struct text *text)
{
    const struct journal_contents *journal = &account->journal;
    bool has_ended = journal->standing == JOURNAL_FINAL;
    if (has_ended && account->missing == 0 && !(journal->doubts & DOUBT_RUN_TOTALS))
        return;
    text_format(text, "did not finish (it was killed or crashed%s): ", has_ended ? "" : ", or still runs");
    if (!account->has_journal || (journal->standing == JOURNAL_LAGGING && account->missing == 0)) {
        text_format(text, "it left %" PRIu64 " row%s, and how many are missing is unknown", account->rows,
                    plural(account->rows));
    } else {
        text_append(text, journal->standing == JOURNAL_LAGGING ? "at least " : "");
        append_missing_rows(text, account->missing, account->rows);
        append_in_flight(text, journal);
    }
    if (journal->doubts & DOUBT_RUN_TOTALS)
        text_append(text, "; its run totals are missing");
    if (journal->standing == JOURNAL_LAGGING)
        text_append(text, "; pmctap merge on the machine where it ran may learn more");
}

static void describe_finished(const struct process *process, struct account *account, struct text *text)
{
    uint64_t vanished = process->rows_written > account->rows ? process->rows_written - account->rows : 0;
    vanished = vanished > process->damaged_rows ? vanished : process->damaged_rows;
    if (account->missing < vanished + process->rows_lost)
        account->missing = vanished + process->rows_lost;
    if (account->missing == 0)
        return;
    text_append(text, "is not whole: ");
    append_missing_rows(text, account->missing, account->rows);
    if (vanished > 0)
        text_format(text, "; its files have lost %" PRIu64 " since they were written (cut short, damaged or removed)",
                    vanished);
    if (account->journal.unfinished_total > 0)
        append_in_flight(text, &account->journal);
}

/* Leaves `text` empty for a process that is whole. Returns the rows known to be missing. */
static uint64_t describe_shortfall(const struct process *process, struct text *text)
{
    struct account account = {.rows = rows_on_disk(process)};
    char *path = path_join(process->path, JOURNAL_FILE_NAME);
    account.has_journal = journal_read(path, &account.journal);
    free(path);
    uint64_t expected = account.journal.rows_expected;
    account.missing = expected > account.rows ? expected - account.rows : 0;

    if (!process->is_described)
        text_append(text, "has no readable " PROCESS_FILE_NAME ", so whether its rows are all there is unknown");
    else if (process->finished)
        describe_finished(process, &account, text);
    else
        describe_unfinished(&account, text);
    unsigned doubts = DOUBT_UNSEEN_KERNELS | (process->finished ? 0 : DOUBT_NO_RUNTIME);
    if (process->has_unseen_kernels || (account.journal.doubts & doubts))
        text_format(text, "%s may have run kernels that pmctap could not see, which have no rows",
                    text->length > 0 ? "; it" : "is not whole: it");
    journal_contents_destroy(&account.journal);
    return account.missing;
}

static char *name_process(const struct process *process)
{
    struct text name = {0};
    if (process->rank != NOT_GIVEN)
        text_format(&name, "rank %" PRId64 " (%s)", process->rank, process->path);
    else
        text_format(&name, "the process of %s", process->path);
    if (process->replay_pass != NOT_GIVEN)
        text_format(&name, " in pass %" PRId64, process->replay_pass);
    return text_release(&name);
}

static uint64_t find_short_processes(const struct output_folder *folder, struct string_list *gaps)
{
    struct text shortfall = {0};
    struct ranges other_ranks = {0};
    uint64_t missing = 0, missing_of_others = 0;
    size_t short_count = 0;
    for (size_t i = 0; i < folder->process_count; i++) {
        const struct process *process = &folder->processes[i];
        shortfall.length = 0;
        uint64_t rows = describe_shortfall(process, &shortfall);
        missing += rows;
        if (shortfall.length == 0)
            continue;
        if (++short_count <= DETAILED_PROCESS_LIMIT) {
            char *name = name_process(process);
            string_list_take(gaps, format_string("%s %s", name, text_string(&shortfall)));
            free(name);
            continue;
        }
        missing_of_others += rows;
        if (process->rank != NOT_GIVEN)
            ranges_add(&other_ranks, process->rank);
    }
    close_range(&other_ranks);
    if (short_count > DETAILED_PROCESS_LIMIT)
        string_list_take(
            gaps, format_string("%zu more did not finish or are not whole, with at least %" PRIu64 " row%s missing%s%s",
                                short_count - DETAILED_PROCESS_LIMIT, missing_of_others, plural(missing_of_others),
                                other_ranks.number_count ? ": ranks " : "", text_string(&other_ranks.text)));
    text_destroy(&other_ranks.text);
    text_destroy(&shortfall);
    return missing;
}

/* The processes of one run, which are sorted by rank. */
struct run {
    const struct process *processes;
    size_t count;
    const struct process *widest; /* the one that knows the largest job size */
    int64_t last_pass;
    unsigned passes_needed;
};

static struct run run_from(const struct output_folder *folder, size_t first)
{
    const struct process *processes = &folder->processes[first];
    struct run run = {.processes = processes, .widest = processes, .last_pass = NOT_GIVEN};
    for (; first + run.count < folder->process_count && processes[run.count].run == processes->run; run.count++) {
        const struct process *process = &processes[run.count];
        run.widest = process->ranks > run.widest->ranks ? process : run.widest;
        run.last_pass = process->replay_pass > run.last_pass ? process->replay_pass : run.last_pass;
        run.passes_needed = process->passes_needed > run.passes_needed ? process->passes_needed : run.passes_needed;
    }
    return run;
}

static bool run_has_pass(const struct run *run, int64_t pass)
{
    for (size_t i = 0; i < run->count; i++)
        if (run->processes[i].replay_pass == pass)
            return true;
    return false;
}

static void find_absent_ranks(const struct run *run, int64_t pass, struct string_list *gaps)
{
    struct number_set selected;
    number_set_parse(&selected, *run->widest->selected_ranks ? run->widest->selected_ranks : NULL);
    struct ranges absent = {0};
    size_t at = 0;
    for (int64_t rank = 0; rank < run->widest->ranks; rank++) {
        bool present = false;
        for (; at < run->count && run->processes[at].rank <= rank; at++)
            present |= run->processes[at].rank == rank &&
                       (run->processes[at].replay_pass == pass || !run->processes[at].is_described);
        if (!present && number_set_contains(&selected, rank))
            ranges_add(&absent, rank);
    }
    close_range(&absent);
    if (absent.number_count > 0) {
        struct text gap = {0};
        text_format(&gap, "rank%s %s of %" PRId64 " left no results", plural(absent.number_count),
                    text_string(&absent.text), run->widest->ranks);
        if (pass != NOT_GIVEN)
            text_format(&gap, " in pass %" PRId64, pass);
        text_append(&gap, ": killed early, not preloaded, or on a node that does not share this folder");
        string_list_take(gaps, text_release(&gap));
    }
    text_destroy(&absent.text);
    number_set_destroy(&selected);
}

static void find_absent_ranks_and_passes(const struct run *run, struct string_list *gaps)
{
    if (run->last_pass == NOT_GIVEN) {
        find_absent_ranks(run, NOT_GIVEN, gaps);
        return;
    }
    struct ranges absent = {0};
    for (int64_t pass = 0; pass <= run->last_pass || pass < run->passes_needed; pass++) {
        if (run_has_pass(run, pass))
            find_absent_ranks(run, pass, gaps);
        else
            ranges_add(&absent, pass);
    }
    close_range(&absent);
    if (absent.number_count > 0)
        string_list_take(gaps, format_string("replay pass%s %s (counted from 0) left no results, so those counters "
                                             "are missing",
                                             absent.number_count == 1 ? "" : "es", text_string(&absent.text)));
    text_destroy(&absent.text);
}

uint64_t find_gaps(const struct output_folder *folder, struct string_list *gaps)
{
    uint64_t missing = find_short_processes(folder, gaps);
    for (size_t first = 0; first < folder->process_count;) {
        struct run run = run_from(folder, first);
        find_absent_ranks_and_passes(&run, gaps);
        first += run.count;
    }
    return missing;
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
