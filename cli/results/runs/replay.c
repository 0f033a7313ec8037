#include "cli/results/runs/replay.h"

#include "common/memory.h"

#include <string.h>

struct likeness {
    uint64_t kernel, grid_size, workgroup_size, gpu, dispatch_id;
};

/* Rows that were passed in the search for another, oldest first. */
struct waiting_rows {
    struct row_place *places;
    size_t count, taken;
};

struct pass_reader {
    struct process_rows *rows;
    struct string_map waiting; /* from likeness to waiting_rows */
};

struct replay {
    struct pass_reader *passes;
    const struct process_table **rows;
    size_t pass_count;
    /* Where passes select different dispatches, a kernel's n-th row is not its n-th run. */
    bool pairs_by_id;
    struct string_map kernels;
    size_t leader;               /* the pass whose rows now look for partners */
    struct waiting_rows backlog; /* its rows that no earlier pass took */
};

struct replay *replay_open(const struct process *passes, size_t pass_count, struct join_columns *columns,
                           struct problems *problems)
{
    struct replay *replay = allocate(1, sizeof *replay);
    replay->passes = allocate(pass_count, sizeof *replay->passes);
    replay->rows = allocate(pass_count, sizeof *replay->rows);
    replay->pass_count = pass_count;
    for (size_t i = 0; i < pass_count; i++) {
        replay->pairs_by_id |= passes[i].has_own_selection;
        replay->passes[i].rows = process_rows_open(&passes[i], columns, problems);
        if (!replay->passes[i].rows) {
            replay_close(replay);
            return NULL;
        }
    }
    return replay;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    for (size_t i = 0; i < replay->pass_count; i++) {
        struct pass_reader *pass = &replay->passes[i];
        for (size_t j = 0; j < pass->waiting.count; j++) {
            OWNED struct waiting_rows *waiting = pass->waiting.entries[j].pointer;
            free(waiting->places);
        }
        string_map_destroy(&pass->waiting);
        process_rows_close(pass->rows);
    }
    string_map_destroy(&replay->kernels);
    free(replay->backlog.places);
    free(replay->passes);
    free(replay->rows);
    free(replay);
}

static struct likeness likeness_of(struct replay *replay, const struct process_table *row)
{
    struct slice name = process_table_field(row, FIELD_KERNEL);
    const struct string_map_entry *kernel = string_map_insert(&replay->kernels, name.text, name.length, NULL);
    /* A scheduler may give each pass another GPU, which the process then knows by the same number. */
    uint64_t gpu_id = process_table_count(row, FIELD_GPU_ID);
    const struct numbered_gpu *gpu = process_find_gpu(row->process, gpu_id);
    return (struct likeness){.kernel = kernel - replay->kernels.entries,
                             .grid_size = process_table_count(row, FIELD_GRID_SIZE),
                             .workgroup_size = process_table_count(row, FIELD_WORKGROUP_SIZE),
                             .gpu = gpu ? (uint64_t)gpu->index : gpu_id,
                             .dispatch_id = replay->pairs_by_id ? row->dispatch_id : 0};
}

static void keep_waiting(struct pass_reader *pass, const struct likeness *likeness, const struct process_table *row)
{
    struct string_map_entry *entry = string_map_insert(&pass->waiting, likeness, sizeof *likeness, NULL);
    if (!entry->pointer)
        entry->pointer = allocate(1, sizeof(struct waiting_rows));
    struct waiting_rows *waiting = entry->pointer;
    *APPEND(waiting->places, waiting->count) = process_table_place(row);
}

static enum table_status take_partner(struct replay *replay, struct pass_reader *pass, const struct likeness *wanted,
                                      const struct process_table **partner)
{
    const struct string_map_entry *entry = string_map_find(&pass->waiting, wanted, sizeof *wanted);
    struct waiting_rows *waiting = entry ? entry->pointer : NULL;
    if (waiting && waiting->taken < waiting->count)
        return process_rows_revisit(pass->rows, waiting->places[waiting->taken++], partner);

    enum table_status status;
    const struct process_table *row;
    while ((status = process_rows_next(pass->rows, &row)) == TABLE_ROW) {
        struct likeness likeness = likeness_of(replay, row);
        if (memcmp(&likeness, wanted, sizeof likeness) == 0) {
            *partner = row;
            break;
        }
        keep_waiting(pass, &likeness, row);
    }
    return status;
}

static void gather_backlog(struct replay *replay)
{
    const struct string_map *map = &replay->passes[replay->leader].waiting;
    struct waiting_rows *backlog = &replay->backlog;
    free(backlog->places);
    *backlog = (struct waiting_rows){0};
    for (size_t i = 0; i < map->count; i++) {
        const struct waiting_rows *waiting = map->entries[i].pointer;
        for (size_t j = waiting->taken; j < waiting->count; j++)
            *APPEND(backlog->places, backlog->count) = waiting->places[j];
    }
    row_places_sort(backlog->places, backlog->count);
}

static enum table_status next_leading_row(struct replay *replay)
{
    for (;;) {
        struct process_rows *rows = replay->passes[replay->leader].rows;
        const struct process_table **row = &replay->rows[replay->leader];
        if (replay->backlog.taken < replay->backlog.count)
            return process_rows_revisit(rows, replay->backlog.places[replay->backlog.taken++], row);
        enum table_status status = process_rows_next(rows, row);
        if (status != TABLE_END || replay->leader + 1 == replay->pass_count)
            return status;
        replay->leader++;
        gather_backlog(replay);
    }
}

enum table_status replay_next(struct replay *replay, const struct process_table *const **rows)
{
    memset(replay->rows, 0, replay->pass_count * sizeof *replay->rows);
    *rows = replay->rows;
    enum table_status status = next_leading_row(replay);
    if (status != TABLE_ROW || replay->leader + 1 == replay->pass_count)
        return status;
    struct likeness wanted = likeness_of(replay, replay->rows[replay->leader]);
    for (size_t i = replay->leader + 1; i < replay->pass_count; i++)
        if (take_partner(replay, &replay->passes[i], &wanted, &replay->rows[i]) == TABLE_FAILED)
            return TABLE_FAILED;
    return TABLE_ROW;
}
