#include "cli/results/runs/earlier_join.h"

#include "cli/formats/csv/pasted.h"
#include "cli/formats/member_reader.h"
#include "cli/formats/sysinfo.h"
#include "cli/results/runs/process_rows.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"

/* The rows that one process has in a joined table. */
struct share {
    const char *directory; /* of the table */
    int64_t rank, pid;
    const char *run_id, *host; /* "" where the table does not say */
    uint64_t rows;
    uint64_t rows_found; /* in its folder, if that is chosen */
    bool has_folder, is_chosen;
    size_t next; /* the place, plus one, of another with this rank and pid */
};

struct joined_table {
    const char *directory;
    char *path;
    struct sysinfo sysinfo;
    bool is_read; /* it is ours, and out of date */
    bool has_call_sites;
    size_t first_share, end_share;
};

struct join_audit {
    const struct output_folder *folder;
    struct joined_table *tables;
    size_t table_count;
    struct share *shares;
    size_t share_count;
    struct string_map by_process; /* rank and pid -> as share.next */
    struct string_map runs;       /* id -> how many of its described processes are chosen */
    struct string_map store;      /* the texts of the shares */
    bool has_read_any, has_unjoined_rows;
};

static struct string_map_entry *entry_of(struct join_audit *audit, int64_t rank, int64_t pid)
{
    return string_map_insert(&audit->by_process, (int64_t[]){rank, pid}, 2 * sizeof(int64_t), NULL);
}

/* A process's rows stand together. */
static void read_shares(struct join_audit *audit, struct joined_table *joined, struct table *table,
                        const size_t *columns)
{
    joined->has_call_sites = columns[FIELD_CALL_SITE] != TABLE_NO_COLUMN;
    struct share *share = NULL;
    while (table_next(table) == TABLE_ROW) {
        if (pasted_is_totals(table_cell(table, columns[FIELD_KERNEL]), table_cell(table, columns[FIELD_DISPATCH_ID])))
            continue;
        int64_t rank = (int64_t)slice_count(table_cell(table, columns[FIELD_RANK]), NOT_GIVEN);
        int64_t pid = (int64_t)slice_count(table_cell(table, columns[FIELD_PID]), NOT_GIVEN);
        struct slice host = slice_unguarded(table_cell(table, columns[FIELD_HOST]));
        struct slice run = columns[FIELD_RUN] == TABLE_NO_COLUMN && joined->sysinfo.run_id
                               ? slice_of(joined->sysinfo.run_id)
                               : slice_unguarded(table_cell(table, columns[FIELD_RUN]));
        if (!share || share->rank != rank || share->pid != pid || !slice_is(host, share->host) ||
            !slice_is(run, share->run_id)) {
            struct string_map_entry *entry = entry_of(audit, rank, pid);
            share = APPEND(audit->shares, audit->share_count);
            *share = (struct share){joined->directory,
                                    rank,
                                    pid,
                                    store_bytes(&audit->store, run.text, run.length),
                                    store_bytes(&audit->store, host.text, host.length),
                                    .next = entry->number};
            entry->number = audit->share_count;
        }
        share->rows++;
    }
}

static void add_table(struct join_audit *audit, const char *directory, uint64_t digest)
{
    struct joined_table *joined = APPEND(audit->tables, audit->table_count);
    *joined = (struct joined_table){
        .directory = directory, .path = path_join(directory, JOINED_FILE_NAME), .first_share = audit->share_count};
    if (sysinfo_read(directory, &joined->sysinfo, NULL) &&
        (!joined->sysinfo.pmctap_version || joined->sysinfo.digest == digest))
        return;
    size_t columns[RECORD_FIELD_COUNT];
    struct table *table = joined_table_open(joined->path, columns);
    if (table)
        read_shares(audit, joined, table, columns);
    joined->is_read = table != NULL;
    audit->has_read_any |= joined->is_read;
    joined->end_share = audit->share_count;
    table_close(table);
}

static void add_tables(struct join_audit *audit, const char *path)
{
    const struct output_folder *whole = output_folder_whole(audit->folder);
    SCOPED(string_map) digests = {0};
    for (size_t i = 0; i < whole->process_count; i++) {
        OWNED char *directory = path_directory(whole->processes[i].path);
        string_map_insert(&digests, directory, strlen(directory), NULL)->number += whole->processes[i].digest;
    }
    for (size_t i = 0; i < whole->joined_folders.count; i++) {
        const char *directory = whole->joined_folders.items[i];
        uint64_t beside = string_map_insert(&digests, directory, strlen(directory), NULL)->number;
        add_table(audit, directory, strcmp(directory, path) == 0 ? audit->folder->digest : beside);
    }
}

static uint64_t count_rows(const struct process *process)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < process->file_count; i++) {
        OWNED char *path = path_join(process->path, process->files[i].name);
        struct table *table = table_open(path, &own_table_options, NULL);
        while (table && table_next(table) == TABLE_ROW)
            rows++;
        table_close(table);
    }
    return rows;
}

static bool may_be_same(const char *one, const char *other)
{
    return !*one || !*other || strcmp(one, other) == 0;
}

static bool may_be_of(const struct share *share, const struct process *process)
{
    size_t length = strlen(share->directory);
    return may_be_same(share->run_id, process->run_id) && may_be_same(share->host, process->host) &&
           strncmp(process->path, share->directory, length) == 0 &&
           (process->path[length] == '/' || process->path[length - 1] == '/');
}

static void match_process(struct join_audit *audit, const struct process *process, bool is_chosen)
{
    uint64_t rows = is_chosen ? count_rows(process) : 0;
    bool is_joined = rows == 0 || process->replay_pass > 0;
    for (size_t place = entry_of(audit, process->rank, process->pid)->number; place > 0;) {
        struct share *share = &audit->shares[place - 1];
        place = share->next;
        if (!may_be_of(share, process))
            continue;
        share->has_folder = true;
        share->is_chosen |= is_chosen;
        share->rows_found += rows;
        is_joined |= share->rows_found <= share->rows;
    }
    audit->has_unjoined_rows |= !is_joined;
    string_map_insert(&audit->runs, process->run_id, strlen(process->run_id), NULL)->number += is_chosen;
}

static const struct string_map_entry *find_run(const struct join_audit *audit, const char *run_id)
{
    return run_id && *run_id ? string_map_find(&audit->runs, run_id, strlen(run_id)) : NULL;
}

/* Whether the table is of a run that has no folder left, and whose command has run again since. */
static bool was_run_again(const struct join_audit *audit, const struct joined_table *table)
{
    const struct sysinfo *sysinfo = &table->sysinfo;
    if (!sysinfo->run_id || !sysinfo->command || !sysinfo->start_time || find_run(audit, sysinfo->run_id))
        return false;
    for (size_t i = 0; i < audit->folder->process_count; i++) {
        const struct process *process = &audit->folder->processes[i];
        if (strcmp(process->command, sysinfo->command) == 0 && strcmp(process->start_time, sysinfo->start_time) >= 0)
            return true;
    }
    return false;
}

/* A later replay pass, or a process with nothing but run totals, has no row of its own to be missed by. */
static uint64_t count_folders_gone(const struct join_audit *audit, const struct joined_table *table)
{
    const struct string_map_entry *run = find_run(audit, table->sysinfo.run_id);
    uint64_t joined = table->sysinfo.processes;
    return run && run->number > 0 && joined > run->number ? joined - run->number : 0;
}

static struct earlier_join judge_table(const struct join_audit *audit, const struct joined_table *table, enum runs runs,
                                       struct gaps *gaps)
{
    struct earlier_join found = {.lacks_rows = audit->has_unjoined_rows};
    bool is_outdone = runs == RUNS_NEWEST && was_run_again(audit, table);
    const struct share *first = NULL;
    for (size_t i = table->first_share; i < table->end_share; i++) {
        const struct share *share = &audit->shares[i];
        const struct string_map_entry *run = find_run(audit, share->run_id);
        if (!share->is_chosen && (share->has_folder || is_outdone || (run && run->number == 0))) {
            found.holds_older_runs |= !share->has_folder || table->has_call_sites;
        } else if (share->rows > share->rows_found) {
            found.rows_gone += share->rows - share->rows_found;
            first = first ? first : share;
        }
    }
    uint64_t folders_gone = count_folders_gone(audit, table);
    found.knows_more = first || folders_gone > 0;
    if (first)
        gaps_add(gaps, (struct gap){GAP_ROWS_GONE, .rows_missing = found.rows_gone,
                                    .details = first->has_folder ? GAP_FOLDER_REMAINS : 0, .rank = first->rank,
                                    .pid = first->pid, .path = table->path});
    else if (folders_gone > 0)
        gaps_add(gaps, (struct gap){GAP_FOLDERS_GONE, .count = folders_gone, .path = table->path});
    return found;
}

static void join_audit_destroy(struct join_audit *audit)
{
    for (size_t i = 0; i < audit->table_count; i++) {
        free(audit->tables[i].path);
        sysinfo_destroy(&audit->tables[i].sysinfo);
    }
    string_map_destroy(&audit->store);
    free(audit->tables);
    free(audit->shares);
    string_map_destroy(&audit->by_process);
    string_map_destroy(&audit->runs);
}

struct earlier_join earlier_join_judge(const struct output_folder *folder, const char *path, enum runs runs,
                                       struct gaps *gaps)
{
    SCOPED(join_audit) audit = {.folder = folder};
    add_tables(&audit, path);
    if (!audit.has_read_any)
        return (struct earlier_join){0};
    for (size_t i = 0; i < folder->process_count; i++)
        match_process(&audit, &folder->processes[i], true);
    for (size_t i = 0; folder->whole && i < folder->whole->process_count; i++)
        match_process(&audit, &folder->whole->processes[i], false);

    struct earlier_join own = {0};
    uint64_t rows_gone = 0;
    for (size_t i = 0; i < audit.table_count; i++) {
        if (!audit.tables[i].is_read)
            continue;
        struct earlier_join found = judge_table(&audit, &audit.tables[i], runs, gaps);
        /* Several tables may miss the same rows. */
        rows_gone = found.rows_gone > rows_gone ? found.rows_gone : rows_gone;
        if (strcmp(audit.tables[i].directory, path) == 0)
            own = found;
    }
    own.rows_gone = rows_gone;
    return own;
}
