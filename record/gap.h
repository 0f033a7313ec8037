/* Why a result is partial. A gap is a code with numbers, and becomes a sentence only to be shown. */
#pragma once

#include "common/problems.h"
#include "common/string_list.h"
#include "record/fields.h"
#include "record/member.h"

/* With the members of struct gap that each uses. */
enum gap_code {
    GAP_STORED, /* names: a sentence from a sysinfo.csv that has no codes */

    /* Of one process: path, rank, pass, details, rows_missing, and its `rows`. `names` are kernels in flight, and
     * `more` counts those not named. */
    GAP_UNDESCRIBED,
    GAP_UNFINISHED,
    GAP_ROWS_LOST, /* count: of those, how many have vanished from its files */
    GAP_UNSEEN_KERNELS,

    GAP_MORE_PROCESSES, /* count, rows_missing, names: their ranks */
    GAP_ABSENT_RANKS,   /* count, names, pass, total: the job's size */
    GAP_ABSENT_PASSES,  /* count, names */
    GAP_REPLAYS_DIFFER, /* count: how many of the `rows` lack a pass; names: examples */
    GAP_TOTALS_UNREAD,  /* count: processes */
    GAP_SAMPLES_LOST,   /* count: how many of the `rows` may lack PC samples; more: vanished ones; path of the first */

    /* Of the table at `path`. */
    GAP_ROWS_GONE,      /* rows_missing from the process folders; pid, rank and details of the first */
    GAP_FOLDERS_GONE,   /* count */
    GAP_TABLE_OUTDATED, /* the process folders beside it have changed */
    GAP_TABLE_SHORT,    /* rows, rows_missing */
    GAP_TABLE_TORN,     /* count: the line */
    GAP_WRITER_SHORT,   /* the process that wrote it is not whole */

    /* Of one process and one kind besides kernels: path, rank, pass, details, rows_missing, and its `rows`. Or of
     * `count` further processes: rows_missing. */
    GAP_COPIES_LOST,
    GAP_HIP_CALLS_LOST,
    GAP_MPI_CALLS_LOST,
    GAP_RANGES_LOST,
};

/* The code for what a process has lost of that kind. */
static inline enum gap_code gap_code_of_loss(enum record_kind kind)
{
    return kind == RECORD_KERNEL ? GAP_ROWS_LOST : GAP_COPIES_LOST + (kind - RECORD_COPY);
}

/* The kind that a gap's rows are of. */
static inline enum record_kind gap_kind(enum gap_code code)
{
    return code < GAP_COPIES_LOST ? RECORD_KERNEL : RECORD_COPY + (code - GAP_COPIES_LOST);
}

enum gap_detail {
    GAP_MAY_STILL_RUN = 1,
    GAP_LOSS_UNKNOWN = 2,
    GAP_LOSS_AT_LEAST = 4, /* the machine where it ran may know more */
    GAP_LACKS_TOTALS = 8,
    GAP_HAS_UNSEEN_KERNELS = 16,
    GAP_FOLDER_REMAINS = 32,
};

struct gap {
    enum gap_code code;
    uint64_t rows_missing; /* those known to be; with 0 there may be some all the same */
    uint64_t rows, count, total, more, details;
    int64_t rank, pass, pid; /* or NOT_GIVEN */
    const char *path, *names;
};

/* Ranges come unasked, and a server that is stopped is within one. So their loss is told, and the result is whole. */
static inline bool gap_makes_partial(const struct gap *gap)
{
    return gap->code != GAP_RANGES_LOST;
}

/* Start from {0}. */
struct gaps {
    struct gap *items;
    size_t count;
};

/* Of struct gaps. */
extern const struct member gaps_members[];

/* Copies the gap and its texts, unless the list has the very same. `gaps` may be NULL. */
void gaps_add(struct gaps *gaps, struct gap gap);
void gaps_add_all(struct gaps *gaps, const struct gaps *more);
void gaps_destroy(struct gaps *gaps);

bool gaps_make_partial(const struct gaps *gaps);

/* The thing, the cause and the way out. The caller frees it. */
char *gap_describe(const struct gap *gap);
/* Appends a sentence for each. */
void gaps_describe(const struct gaps *gaps, struct string_list *sentences);
/* Adds a warning of CAUSE_GAP for each. */
void gaps_warn(const struct gaps *gaps, struct problems *problems);
