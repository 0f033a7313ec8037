#include "cli/results/runs/folder.h"

#include "cli/results/runs/process_rows.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/settings.h"

#include <inttypes.h>

enum { NAMED_LIMIT = 3 };

enum runs runs_asked_for(const struct settings *settings)
{
    return settings && settings_is(settings, SETTING_RUNS, "all") ? RUNS_ALL : RUNS_NEWEST;
}

const struct output_folder *output_folder_whole(const struct output_folder *folder)
{
    return folder->whole ? folder->whole : folder;
}

/* The caller frees it. */
static char *identity_of(const struct process *process)
{
    return format_string("%s\n%s\n%" PRId64 " %" PRId64 " %" PRId64 "\n%s\n%p\n", process->run_id, process->host,
                         process->pid, process->rank, process->replay_pass, process->start_time,
                         (const void *)process->command);
}

static uint64_t *count_of_identity(struct string_map *identities, const struct process *process)
{
    OWNED char *identity = identity_of(process);
    return &string_map_insert(identities, identity, strlen(identity), NULL)->number;
}

/* A program that executes itself keeps its identity, but its rows have other times. */
static void append_first_row(struct text *key, const struct process *process)
{
    OWNED char *path = path_join(process->path, process->file_count > 0 ? process->files[0].name : PROCESS_FILE_NAME);
    struct table *table = process->file_count > 0 ? table_open(path, &own_table_options, NULL) : NULL;
    SCOPED(text) description = {0};
    if (table && table_next(table) == TABLE_ROW)
        for (size_t i = 0; i < table_column_count(table); i++)
            text_format(key, "%.*s,", (int)table_row(table)[i].length, table_row(table)[i].text);
    else if (process->file_count == 0 && process->is_described &&
             read_file(path, PROCESS_FILE_BYTE_LIMIT, &description))
        text_append(key, text_string(&description));
    else
        text_append(key, path);
    table_close(table);
}

/* Where the kept folder's place, plus one, is noted: `own`, unless an earlier one has the same name or first row. */
static size_t *find_original(struct string_map *seen, const struct process *process, size_t *own)
{
    OWNED char *identity = identity_of(process);
    SCOPED(text) by_name = {0}, by_row = {0};
    text_format(&by_name, "%s%s", identity, path_name(process->path));
    text_append(&by_row, identity);
    append_first_row(&by_row, process);
    const struct text *keys[] = {&by_name, &by_row};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct string_map_entry *entry = string_map_insert(seen, keys[i]->bytes, keys[i]->length, NULL);
        own = entry->pointer = entry->pointer ? entry->pointer : own;
    }
    return own;
}

/* A copy may have been made while the process ran, or have been interrupted. */
static bool is_fuller(const struct process *one, const struct process *other)
{
    return one->bytes != other->bytes ? one->bytes > other->bytes : one->finished > other->finished;
}

static void leave_out_copies(const struct output_folder *folder, bool *is_left_out, struct problems *problems)
{
    const struct process *processes = folder->processes, *copy = NULL, *original = NULL;
    size_t count = folder->process_count, copies = 0;
    OWNED size_t *kept = allocate(count, sizeof *kept);
    SCOPED(string_map) identities = {0}, seen = {0};
    for (size_t i = 0; i < count; i++)
        ++*count_of_identity(&identities, &processes[i]);
    for (size_t i = 0; i < count; i++) {
        size_t *place = *count_of_identity(&identities, &processes[i]) > 1
                            ? find_original(&seen, &processes[i], &kept[i])
                            : &kept[i];
        if (*place == 0) {
            *place = i + 1;
            continue;
        }
        size_t other = *place - 1, worse = is_fuller(&processes[i], &processes[other]) ? other : i;
        *place = (worse == i ? other : i) + 1;
        is_left_out[worse] = true;
        if (copies++ == 0) {
            copy = &processes[worse];
            original = &processes[*place - 1];
        }
    }
    if (copy)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s is a copy of %s, so that process counts once; %zu such folder%s left out", copy->path,
                     original->path, copies, copies == 1 ? " is" : "s are");
}

/* A run stays if it is the last to have run any of its commands. The caller frees the result. */
static bool *find_newest_runs(const struct output_folder *folder)
{
    SCOPED(string_map) last_runs = {0};
    for (const struct process *next = folder->processes; next < folder->processes + folder->process_count; next++)
        if (next->is_described)
            string_map_insert(&last_runs, &next->command, sizeof next->command, NULL)->number = next->run;
    bool *is_newest = allocate(folder->run_count, sizeof *is_newest);
    for (size_t i = 0; i < last_runs.count; i++)
        is_newest[last_runs.entries[i].number] = true;
    return is_newest;
}

static void leave_out_older_runs(const struct output_folder *folder, const char *path, bool *is_left_out,
                                 struct problems *problems)
{
    OWNED bool *is_newest = find_newest_runs(folder);
    struct short_list taken = {.limit = NAMED_LIMIT};
    size_t older = 0, next_run = 0;
    for (size_t i = 0; i < folder->process_count; i++) {
        const struct process *process = &folder->processes[i];
        is_left_out[i] |= process->is_described && !is_newest[process->run];
        if (!process->is_described || process->run < next_run)
            continue;
        next_run = process->run + 1;
        older += !is_newest[process->run];
        OWNED char *name = format_string("%s of %s", process->run_id, process->start_time);
        if (is_newest[process->run])
            short_list_add(&taken, name);
    }
    OWNED char *names = short_list_release(&taken);
    if (older > 0)
        problems_add(
            problems, PROBLEM_WARNING, NULL,
            "%s holds %zu runs; only the newest of %s command is read (%s), and --runs all takes them together", path,
            folder->run_count, older + 1 == folder->run_count ? "that" : "each", names);
}

bool output_folder_choose(struct output_folder *folder, const char *const *paths, size_t path_count, enum runs runs,
                          struct problems *problems)
{
    if (!output_folder_read(folder, paths, path_count, problems))
        return false;
    if (folder->process_count < 2)
        return true;
    OWNED bool *is_left_out = allocate(folder->process_count, sizeof *is_left_out);
    leave_out_copies(folder, is_left_out, problems);
    if (runs == RUNS_NEWEST)
        leave_out_older_runs(folder, paths[0], is_left_out, problems);
    SCOPED(string_list) chosen = {0};
    for (size_t i = 0; i < folder->process_count; i++)
        if (!is_left_out[i])
            string_list_add(&chosen, folder->processes[i].path);
    if (chosen.count == folder->process_count)
        return true;

    /* Reading them anew leaves no GPU, counter or message of the others behind. */
    struct output_folder *whole = allocate(1, sizeof *whole);
    *whole = *folder;
    bool ok = output_folder_read_processes(folder, &chosen, problems);
    folder->whole = whole;
    return ok;
}

void warn_of_several_runs(const struct output_folder *folder, const char *path, struct problems *problems)
{
    if (folder->run_count < 2)
        return;
    SCOPED(text) runs = {0};
    size_t named = 0;
    for (size_t i = 0; i < folder->process_count && named < NAMED_LIMIT; i++) {
        const struct process *process = &folder->processes[i];
        if (process->run == named && process->is_described)
            text_format(&runs, "%s%s of %s", named++ > 0 ? ", " : "", process->run_id, process->start_time);
    }
    problems_add(problems, PROBLEM_WARNING, NULL,
                 "%s holds %zu runs (%s%s), whose rows are taken together, with a Run_ID column to tell them apart; "
                 "give each run a folder of its own to keep them apart",
                 path, folder->run_count, text_string(&runs), folder->run_count > NAMED_LIMIT ? ", ..." : "");
}
