/* A journal's bytes, in the machine's order, and the two files that hold them. For journal.c and journal_visit.c. */
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "writers/journal.h"

#define JOURNAL_MAGIC "pmctapJ1"
#define SHARED_FOLDER "/dev/shm"
#define SHARED_PREFIX "pmctap-journal-"

enum { ENTRY_COUNT = 2048, NAME_BYTES = 32000, SHARED_PATH_SIZE = 64 };

struct journal_entry {
    _Atomic uint64_t dispatch_id_plus_one; /* 0 while the entry is free. */
    _Atomic uint32_t name;                 /* Offset into `names`, where 0 is the empty name. */
    uint32_t reserved;
};

/* `begun` and `ended` have a cache line each, as two threads write them. */
struct journal_head {
    char magic[sizeof JOURNAL_MAGIC - 1];
    uint32_t has_kinds; /* 0 in older journals, where `owed`, `cancelled` and `is_holding` are padding. */
    uint32_t standing;  /* An enum journal_standing. */
    _Atomic uint32_t doubts;
    uint32_t pid;
    uint64_t token;           /* With `pid`, names the shared file. */
    _Atomic uint64_t flushed; /* What `ended` was when the rows were last written. */
    _Atomic uint32_t is_awaited;
    _Atomic uint32_t is_holding;
    _Alignas(64) _Atomic uint64_t begun;
    _Atomic uint64_t owed[RECORD_KIND_COUNT]; /* These two only grow, and kernels are in neither. */
    _Alignas(64) _Atomic uint64_t ended;
    _Atomic uint64_t cancelled[RECORD_KIND_COUNT];
};
_Static_assert(sizeof(struct journal_head) == 192, "journals are told by their size");

/* The file in_flight. Where the disk is short it holds only the head. */
struct journal_page {
    struct journal_head head;
    struct journal_entry entries[ENTRY_COUNT];
    char names[NAME_BYTES];
};

/* The file in shared memory. Its process has it locked for as long as it lives. */
struct shared_journal {
    struct journal_page page;
    char copy_path[PATH_MAX];
    uint64_t root; /* From which that path starts. */
};

/* Tells the caller's root folder from that of another container. */
uint64_t journal_root(void);

void journal_shared_path(const struct journal_head *head, char path[SHARED_PATH_SIZE]);

/* Writes over a file in_flight. False, with errno, if not even the head got there. */
bool journal_page_write(const struct journal_page *page, enum journal_standing standing, int descriptor);
