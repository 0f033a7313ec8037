#include "record/gap.h"

#include "common/memory.h"
#include "common/text.h"
#include "record/process.h"

#include <inttypes.h>
#include <stdlib.h>

#define WAYS_WITH_A_LOSS "; put them back, name that table to read it, or remove it to go on without them"

static const char *const code_words[] = {
    [GAP_STORED] = "stored",
    [GAP_UNDESCRIBED] = "undescribed",
    [GAP_UNFINISHED] = "unfinished",
    [GAP_ROWS_LOST] = "rows_lost",
    [GAP_UNSEEN_KERNELS] = "unseen_kernels",
    [GAP_MORE_PROCESSES] = "more_processes",
    [GAP_ABSENT_RANKS] = "absent_ranks",
    [GAP_ABSENT_PASSES] = "absent_passes",
    [GAP_REPLAYS_DIFFER] = "replays_differ",
    [GAP_TOTALS_UNREAD] = "totals_unread",
    [GAP_SAMPLES_LOST] = "samples_lost",
    [GAP_ROWS_GONE] = "rows_gone",
    [GAP_FOLDERS_GONE] = "folders_gone",
    [GAP_TABLE_OUTDATED] = "table_outdated",
    [GAP_TABLE_SHORT] = "table_short",
    [GAP_TABLE_TORN] = "table_torn",
    [GAP_WRITER_SHORT] = "writer_short",
    [GAP_COPIES_LOST] = "copies_lost",
    [GAP_HIP_CALLS_LOST] = "hip_calls_lost",
    [GAP_MPI_CALLS_LOST] = "mpi_calls_lost",
    [GAP_RANGES_LOST] = "ranges_lost",
    NULL,
};

static const struct member gap_members[] = {
    {"code", MEMBER_WORD, AT(gap, code), .words = code_words},
    {"rows_missing", MEMBER_COUNT, AT(gap, rows_missing)},
    {"rows", MEMBER_COUNT, AT(gap, rows)},
    {"count", MEMBER_COUNT, AT(gap, count)},
    {"total", MEMBER_COUNT, AT(gap, total)},
    {"more", MEMBER_COUNT, AT(gap, more)},
    {"details", MEMBER_COUNT, AT(gap, details)},
    {"rank", MEMBER_NUMBER, AT(gap, rank)},
    {"pass", MEMBER_NUMBER, AT(gap, pass)},
    {"pid", MEMBER_NUMBER, AT(gap, pid)},
    {"path", MEMBER_TEXT, AT(gap, path)},
    {"names", MEMBER_TEXT, AT(gap, names)},
    {0},
};

const struct member gaps_members[] = {
    {"gaps", MEMBER_LIST, ARRAY_AT(gaps, items, count), .members = gap_members},
    {0},
};

static bool are_same(const struct gap *a, const struct gap *b)
{
    return a->code == b->code && a->rows_missing == b->rows_missing && a->rows == b->rows && a->count == b->count &&
           a->total == b->total && a->pass == b->pass && same_string(a->path, b->path) &&
           same_string(a->names, b->names);
}

void gaps_add(struct gaps *gaps, struct gap gap)
{
    if (!gaps)
        return;
    gap.path = gap.path ? gap.path : "";
    gap.names = gap.names ? gap.names : "";
    for (size_t i = 0; i < gaps->count; i++)
        if (are_same(&gaps->items[i], &gap))
            return;
    gap.path = copy_string(gap.path);
    gap.names = copy_string(gap.names);
    *APPEND(gaps->items, gaps->count) = gap;
}

void gaps_add_all(struct gaps *gaps, const struct gaps *more)
{
    for (size_t i = 0; i < more->count; i++)
        gaps_add(gaps, more->items[i]);
}

void gaps_destroy(struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->count; i++) {
        free((char *)gaps->items[i].path);
        free((char *)gaps->items[i].names);
    }
    free(gaps->items);
    *gaps = (struct gaps){0};
}

bool gaps_make_partial(const struct gaps *gaps)
{
    for (size_t i = 0; i < gaps->count; i++)
        if (gap_makes_partial(&gaps->items[i]))
            return true;
    return false;
}

static void append_loss(struct text *text, const struct gap *gap)
{
    uint64_t owed = gap->rows + gap->rows_missing;
    text_format(text, "%s%" PRIu64 " of %" PRIu64 " row%s %s missing",
                gap->details & GAP_LOSS_AT_LEAST ? "at least " : "", gap->rows_missing, owed, plural(owed),
                owed == 1 || gap->rows_missing == 1 ? "is" : "are");
    if (gap->count > 0)
        text_format(text, "; its files have lost %" PRIu64 " since they were written (cut short, damaged or removed)",
                    gap->count);
    if (*gap->names || gap->more > 0)
        text_format(text, "; in flight: %s", gap->names);
    else if (gap->code == GAP_UNFINISHED)
        text_append(text, "; no kernel was in flight");
    if (gap->more > 0)
        text_format(text, "%s%" PRIu64 " more", *gap->names ? " and " : "", gap->more);
}

static void append_unfinished(struct text *text, const struct gap *gap)
{
    text_format(text, " did not finish (it was killed or crashed%s): ",
                gap->details & GAP_MAY_STILL_RUN ? ", or still runs" : "");
    if (gap->details & GAP_LOSS_UNKNOWN)
        text_format(text, "it left %" PRIu64 " row%s, and how many are missing is unknown", gap->rows,
                    plural(gap->rows));
    else
        append_loss(text, gap);
    if (gap->details & GAP_LACKS_TOTALS)
        text_append(text, "; its run totals are missing");
    if (gap->details & GAP_LOSS_AT_LEAST)
        text_append(text, "; pmctap merge on the machine where it ran may learn more");
}

static void append_number(struct text *text, const char *before, int64_t number)
{
    if (number != NOT_GIVEN)
        text_format(text, "%s%" PRId64, before, number);
}

static struct text name_process(const struct gap *gap)
{
    struct text text = {0};
    append_number(&text, "rank ", gap->rank);
    text_format(&text, gap->rank != NOT_GIVEN ? " (%s)" : "the process of %s", gap->path);
    append_number(&text, " in pass ", gap->pass);
    return text;
}

static char *describe_traced_loss(const struct gap *gap)
{
    const char *kind = kind_specs[gap_kind(gap->code)].plural;
    if (gap->count > 0)
        return format_string("%" PRIu64 " more lost at least %" PRIu64 " of their %s", gap->count, gap->rows_missing,
                             kind);
    struct text text = name_process(gap);
    if (gap->details & GAP_LOSS_UNKNOWN)
        text_format(&text, " left %" PRIu64 " of its %s, and how many are missing is unknown", gap->rows, kind);
    else
        text_format(&text, " lost %s%" PRIu64 " of its %" PRIu64 " %s",
                    gap->details & GAP_LOSS_AT_LEAST ? "at least " : "", gap->rows_missing,
                    gap->rows + gap->rows_missing, kind);
    return text_release(&text);
}

static char *describe_process(const struct gap *gap)
{
    struct text text = name_process(gap);
    if (gap->code == GAP_UNDESCRIBED)
        text_append(&text, " has no readable " PROCESS_FILE_NAME ", so whether its rows are all there is unknown");
    else if (gap->code == GAP_UNFINISHED)
        append_unfinished(&text, gap);
    else
        text_append(&text, " is not whole: ");
    if (gap->code == GAP_ROWS_LOST)
        append_loss(&text, gap);
    if (gap->details & GAP_HAS_UNSEEN_KERNELS)
        text_format(&text, "%sit may have run kernels that pmctap could not see, which have no rows",
                    gap->code == GAP_UNSEEN_KERNELS ? "" : "; ");
    return text_release(&text);
}

static char *describe_absent_ranks(const struct gap *gap)
{
    struct text text = {0};
    text_format(&text, "rank%s %s of %" PRIu64 " left no results", plural(gap->count), gap->names, gap->total);
    append_number(&text, " in pass ", gap->pass);
    text_append(&text, ": killed early, not preloaded, or on a node that does not share this folder");
    return text_release(&text);
}

static char *describe_rows_gone(const struct gap *gap)
{
    struct text text = {0};
    text_format(&text, "%s has %" PRIu64 " row%s that the process folders have lost (first: pid %" PRId64, gap->path,
                gap->rows_missing, plural(gap->rows_missing), gap->pid);
    append_number(&text, " of rank ", gap->rank);
    text_format(&text, ", whose folder %s)" WAYS_WITH_A_LOSS,
                gap->details & GAP_FOLDER_REMAINS ? "is damaged" : "has gone");
    return text_release(&text);
}

static char *describe_lost_samples(const struct gap *gap)
{
    struct text text = {0};
    if (gap->count > 0)
        text_format(&text, "%" PRIu64 " of %" PRIu64 " dispatches may lack PC samples", gap->count, gap->rows);
    if (gap->more > 0)
        text_format(&text, "%s%" PRIu64 " PC sample%s gone from the files since the run",
                    gap->count > 0 ? ", and " : "", gap->more, gap->more == 1 ? " has" : "s have");
    text_format(&text, " (first in %s)", gap->path);
    return text_release(&text);
}

char *gap_describe(const struct gap *gap)
{
    switch (gap->code) {
    case GAP_STORED:
        break;
    case GAP_UNDESCRIBED:
    case GAP_UNFINISHED:
    case GAP_ROWS_LOST:
    case GAP_UNSEEN_KERNELS:
        return describe_process(gap);
    case GAP_COPIES_LOST:
    case GAP_HIP_CALLS_LOST:
    case GAP_MPI_CALLS_LOST:
    case GAP_RANGES_LOST:
        return describe_traced_loss(gap);
    case GAP_MORE_PROCESSES:
        return format_string(
            "%" PRIu64 " more did not finish or are not whole, with at least %" PRIu64 " row%s missing%s%s", gap->count,
            gap->rows_missing, plural(gap->rows_missing), *gap->names ? ": ranks " : "", gap->names);
    case GAP_ABSENT_RANKS:
        return describe_absent_ranks(gap);
    case GAP_ABSENT_PASSES:
        return format_string("replay pass%s %s (counted from 0) left no results, so those counters are missing",
                             gap->count == 1 ? "" : "es", gap->names);
    case GAP_REPLAYS_DIFFER:
        return format_string("the replayed runs differ: %s. %" PRIu64 " of %" PRIu64
                             " rows lack a pass, and have empty "
                             "cells for it; --passes rotate needs only one run",
                             gap->names, gap->count, gap->rows);
    case GAP_TOTALS_UNREAD:
        return format_string("the whole run's totals lack %" PRIu64 " process%s that ended early", gap->count,
                             gap->count == 1 ? "" : "es");
    case GAP_SAMPLES_LOST:
        return describe_lost_samples(gap);
    case GAP_ROWS_GONE:
        return describe_rows_gone(gap);
    case GAP_FOLDERS_GONE:
        return format_string("of the process folders that %s was joined from, %" PRIu64
                             " %s gone or lost the " PROCESS_FILE_NAME WAYS_WITH_A_LOSS,
                             gap->path, gap->count, gap->count == 1 ? "has" : "have");
    case GAP_TABLE_OUTDATED:
        return format_string(
            "%s is out of date: the process folders beside it have changed; run pmctap merge again, or name the folder",
            gap->path);
    case GAP_TABLE_SHORT:
        return format_string("%s has %" PRIu64 " of the %" PRIu64 " rows that pmctap merge wrote; merge again",
                             gap->path, gap->rows, gap->rows + gap->rows_missing);
    case GAP_TABLE_TORN:
        return format_string(
            "%s:%" PRIu64
            ": the file is cut short here, so a torn last line is left out; if that line is whole, give it a line end",
            gap->path, gap->count);
    case GAP_WRITER_SHORT:
        return format_string(
            "the process that wrote %s did not finish, or lost rows; read its folder to learn how many", gap->path);
    }
    return copy_string(gap->names);
}

void gaps_describe(const struct gaps *gaps, struct string_list *sentences)
{
    for (size_t i = 0; i < gaps->count; i++)
        string_list_take(sentences, gap_describe(&gaps->items[i]));
}

void gaps_warn(const struct gaps *gaps, struct problems *problems)
{
    for (size_t i = 0; i < gaps->count; i++) {
        OWNED char *sentence = gap_describe(&gaps->items[i]);
        problems_put(problems, &(struct problem){PROBLEM_WARNING, CAUSE_GAP, .text = sentence});
    }
}
