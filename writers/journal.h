/* How many rows a process owes, and which dispatches have not finished.
 *
 * The journal lives in shared memory, so it costs a launch no system call and survives any ending. The file `in_flight`
 * of the process's folder is a copy, since a store into a mapping of that file could kill the program with SIGBUS: on a
 * full copy-on-write disk, or over a quota. Whoever next finds the process dead makes the copy final, and removes the
 * original. A clean exit removes both. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "record/fields.h"

#define JOURNAL_FILE_NAME "in_flight"

enum journal_standing {
    JOURNAL_CURRENT, /* Exact, but the process may go on. */
    JOURNAL_LAGGING, /* The process may have launched more. */
    JOURNAL_FINAL,
};

/* What may be missing besides the rows that are counted. */
enum journal_doubt {
    DOUBT_UNSEEN_KERNELS = 1,
    DOUBT_NO_RUNTIME = 2, /* The program uses a GPU, and its runtime has not yet let us in. */
    DOUBT_RUN_TOTALS = 4, /* They are only read at the end. */
};

/* The process's own side: journal.c. */

struct journal;

struct journal *journal_create(void);

/* Stores a kernel's name and returns the number to give journal_begin. Names are cut at 255 bytes, and left out once
 * their space is full. Any thread. */
uint32_t journal_add_name(struct journal *journal, const char *name);

/* A dispatch that is to get a row has been submitted. Returns the ticket for journal_end. Any thread. */
uint32_t journal_begin(struct journal *journal, uint64_t dispatch_id, uint32_t name);

/* That dispatch has finished on the GPU, and its row, if any, has been handed to the writer. Any thread. */
void journal_end(struct journal *journal, uint32_t ticket, uint64_t dispatch_id);

/* Rows of another kind have begun, or are not owed after all. Any thread. */
void journal_owe(struct journal *journal, enum record_kind kind, uint64_t count);
void journal_cancel(struct journal *journal, enum record_kind kind, uint64_t count);
uint64_t journal_owed(const struct journal *journal, enum record_kind kind);

/* Some of those have ended, and wait in memory until the next journal_flushed. Any thread. */
void journal_hold(struct journal *journal);

/* Any thread. */
void journal_set_doubt(struct journal *journal, enum journal_doubt doubt, bool holds);
bool journal_has_doubt(const struct journal *journal, enum journal_doubt doubt);

/* The rest of this side is for one thread. */

/* Whether another process waits in journal_await_rows. To answer, take journal_ended, write all rows that have been
 * handed over, and give that number to journal_flushed. */
bool journal_is_awaited(const struct journal *journal);
uint64_t journal_ended(const struct journal *journal);
void journal_flushed(struct journal *journal, uint64_t ended);

/* Whether the last journal_save failed, or is out of date. */
bool journal_has_news(const struct journal *journal);

/* Brings the copy at `path` up to date through `descriptor`, and makes the shared file if there is none. */
void journal_save(struct journal *journal, const char *path, int descriptor);

/* For the end: makes the copy final and removes the shared file, which stays if the copy cannot be written. */
void journal_seal(struct journal *journal, int descriptor);

/* Removes the shared file. */
void journal_withdraw(struct journal *journal);

/* Gives the disk back all of a copy but its counts. */
bool journal_shrink(int descriptor);

/* Other processes' side: journal_visit.c. */

struct unfinished_dispatch {
    uint64_t dispatch_id;
    char *kernel; /* NULL if the name was not stored. */
};

struct journal_contents {
    enum journal_standing standing;
    unsigned doubts;
    uint64_t rows_expected;                      /* Less the whole rows in the CSVs, this is the number missing. */
    uint64_t traced_expected[RECORD_KIND_COUNT]; /* Likewise for the other kinds, with those that are still open. */
    uint64_t unfinished_total;
    struct unfinished_dispatch *unfinished; /* The oldest of them, in order of Dispatch_ID. */
    size_t unfinished_count;
};

/* Reads the copy at `path`, or its original if this machine has it. False if there is no such journal. */
bool journal_read(const char *path, struct journal_contents *contents);
void journal_contents_destroy(struct journal_contents *contents);

/* Clears shared memory of the journals of this user's dead processes. */
void journal_sweep(void);

/* Waits, 2 s at most for each, until the idle processes that kill(`target`) reaches have written their rows; not for
 * the caller. Safe in a signal handler. */
void journal_await_rows(pid_t target);
