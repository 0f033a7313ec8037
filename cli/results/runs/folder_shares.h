/* An output folder, cut into shares of whole processes, or of some of the dispatches of a large one. A worker's folder
 * has those of one share at a time, with what reading their rows takes and nothing else. */
#pragma once

#include "cli/results/runs/process_rows.h"
#include "cli/workers/shared_files.h"

/* With fewer, sums too are shared by cutting through processes. */
enum { FEWEST_WHOLE_PROCESSES = 8 };

/* What reading it takes, in bytes. */
uint64_t folder_weight(const struct output_folder *folder);
bool folder_is_worth_sharing(const struct output_folder *folder);
/* Whether it is too large a part of a folder of that weight to be one share. */
bool process_is_worth_cutting(const struct process *process, uint64_t weight);

/* The command's place in a folder. Start from the first three members. */
struct folder_cutter {
    const struct output_folder *folder;
    const struct join_columns *columns; /* as the survey has found them, or as it starts from */
    bool cuts_processes;                /* those whose files have marks; not for the other kinds */
    size_t next;
    uint64_t next_id; /* within that process */
    uint64_t weight, share_weight;
};

/* These two fit a shared_work whose context starts with a cutter. */
void folder_set_up(void *context, struct wire *setup);
bool folder_ask(void *context, struct wire *request);

/* A request for just that process. */
void folder_ask_for(const struct output_folder *folder, size_t place, struct wire *request);
/* Whether a worker can hold the rows of any share. */
bool folder_has_small_shares(const struct folder_cutter *cutter);
bool folder_has_shares(const struct folder_cutter *cutter);
/* With those two alone. NULL if the folder is small, or as from sharing_begin(). */
struct sharing *folder_sharing_begin(const struct task *task, struct folder_cutter *cutter, struct problems *problems);

/* The worker's. Start from {0}. */
struct folder_share {
    struct output_folder folder;
    struct join_columns columns;
    struct held_rows held; /* of a merge */
};

void folder_share_begin(struct folder_share *share, struct wire *setup);
void folder_share_enter(struct folder_share *share, struct wire *request);
void folder_share_destroy(struct folder_share *share);

/* For a task whose state is just that. */
void *folder_task_begin(struct wire *setup, struct problems *problems);
void folder_task_end(void *share);

void join_columns_send(const struct join_columns *columns, struct wire *wire);
/* Adds those that are new, and what is known of all. */
void join_columns_take(struct join_columns *columns, struct wire *wire);
