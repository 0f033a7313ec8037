/* Files of rows that workers write together. A worker holds the rows of a share until the command has told it how long
 * the earlier shares are, and then writes them in their place. What it cannot write it sends, for the command to. */
#pragma once

#include "cli/files/output_file.h"
#include "cli/workers/sharing.h"

/* The command's side. Start from the first two members, which are files that replace others. */
struct shared_files {
    struct output_file *const *items;
    size_t count;
    uint64_t rows;
    bool is_whole; /* else a share or a file failed */
};

/* Adds the rows of all shares to what the files have. False if there are no workers, and then it has added none. */
bool shared_files_write(struct shared_files *files, const struct shared_work *work, struct problems *problems);

/* The worker's side. Start from {0}, and keep it from share to share. */
struct held_rows {
    struct text *texts; /* for each file; append here */
    uint64_t *sent;     /* the bytes of each that were too many to hold */
    size_t count, most_bytes;
    uint64_t rows;
    struct reply *reply;
};

/* First of all for each request. False if that has no share, and the work is done. */
bool held_rows_begin(struct held_rows *held, struct wire *request, struct reply *reply);
/* After each row. */
void held_rows_count(struct held_rows *held);
void held_rows_end(struct held_rows *held);
void held_rows_destroy(struct held_rows *held);
