#include "cli/results/runs/choice.h"

#include "cli/results/runs/process_rows.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/settings.h"
#include "common/string_list.h"

#include <inttypes.h>

enum { NAMED_LIMIT = 3 };

struct folder_choice {
    const struct output_folder *found;
    bool *is_left_out; /* for each of its processes */
    const char *path;
    struct problems *problems;
};

enum runs runs_asked_for(const struct settings *settings)
{
    return settings && settings_is(settings, SETTING_RUNS, "all") ? RUNS_ALL : RUNS_NEWEST;
}

const struct output_folder *output_folder_whole(const struct output_folder *folder)
{
    return folder->whole ? folder->whole : folder;
}

static struct string_map_entry *insert_text(struct string_map *map, struct text *key, bool *is_new)
{
    struct string_map_entry *entry = string_map_insert(map, text_string(key), key->length, is_new);
    text_destroy(key);
    return entry;
}

static struct text identity_of(const struct process *process)
{
    struct text key = {0};
    text_format(&key, "%s\n%s\n%" PRId64 " %" PRId64 " %" PRId64 "\n%s\n%p\n", process->run_id, process->host,
                process->pid, process->rank, process->replay_pass, process->start_time, (const void *)process->command);
    return key;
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
    struct text keys[] = {identity_of(process), identity_of(process)};
    text_append(&keys[0], path_name(process->path));
    append_first_row(&keys[1], process);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct string_map_entry *entry = insert_text(seen, &keys[i], NULL);
        own = entry->pointer = entry->pointer ? entry->pointer : own;
    }
    return own;
}

/* A copy may have been made while the process ran, or have been interrupted. */
static bool is_fuller(const struct process *one, const struct process *other)
{
    return one->bytes != other->bytes ? one->bytes > other->bytes : one->finished > other->finished;
}

static void leave_out_copies(struct folder_choice *choice)
{
    const struct process *processes = choice->found->processes, *copy = NULL, *original = NULL;
    size_t count = choice->found->process_count, copies = 0, *kept = allocate(count, sizeof *kept);
    SCOPED(string_map) identities = {0}, seen = {0};
    for (size_t i = 0; i < count; i++) {
        struct text key = identity_of(&processes[i]);
        insert_text(&identities, &key, NULL)->number++;
    }
    for (size_t i = 0; i < count; i++) {
        struct text key = identity_of(&processes[i]);
        size_t *place =
            insert_text(&identities, &key, NULL)->number > 1 ? find_original(&seen, &processes[i], &kept[i]) : &kept[i];
        if (*place == 0) {
            *place = i + 1;
            continue;
        }
        size_t other = *place - 1, worse = is_fuller(&processes[i], &processes[other]) ? other : i;
        *place = (worse == i ? other : i) + 1;
        choice->is_left_out[worse] = true;
        if (copies++ == 0) {
            copy = &processes[worse];
            original = &processes[*place - 1];
        }
    }
    if (copy)
        problems_add(choice->problems, PROBLEM_WARNING, NULL,
                     "%s is a copy of %s, so that process counts once; %zu such folder%s left out", copy->path,
                     original->path, copies, copies == 1 ? " is" : "s are");
    free(kept);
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

static void leave_out_older_runs(struct folder_choice *choice)
{
    const struct output_folder *folder = choice->found;
    OWNED bool *is_newest = find_newest_runs(folder);
    struct short_list taken = {.limit = NAMED_LIMIT};
    size_t older = 0, next_run = 0;
    for (size_t i = 0; i < folder->process_count; i++) {
        const struct process *process = &folder->processes[i];
        choice->is_left_out[i] |= process->is_described && !is_newest[process->run];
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
            choice->problems, PROBLEM_WARNING, NULL,
            "%s holds %zu runs; only the newest of %s command is read (%s), and --runs all takes them together",
            choice->path, folder->run_count, older + 1 == folder->run_count ? "that" : "each", names);
}

/* Reading them anew leaves no GPU, counter or message of the others behind. */
static bool read_chosen(struct output_folder *folder, const struct folder_choice *choice)
{
    SCOPED(string_list) paths = {0};
    for (size_t i = 0; i < folder->process_count; i++)
        if (!choice->is_left_out[i])
            string_list_add(&paths, folder->processes[i].path);
    bool ok = true;
    if (paths.count < folder->process_count) {
        struct output_folder *whole = allocate(1, sizeof *whole);
        *whole = *folder;
        ok = output_folder_read_processes(folder, &paths, choice->problems);
        folder->whole = whole;
    }
    return ok;
}

bool output_folder_choose(struct output_folder *folder, const char *const *paths, size_t path_count, enum runs runs,
                          struct problems *problems)
{
    if (!output_folder_read(folder, paths, path_count, problems))
        return false;
    if (folder->process_count < 2)
        return true;
    struct folder_choice choice = {folder, allocate(folder->process_count, sizeof(bool)), paths[0], problems};
    leave_out_copies(&choice);
    if (runs == RUNS_NEWEST)
        leave_out_older_runs(&choice);
    bool ok = read_chosen(folder, &choice);
    free(choice.is_left_out);
    return ok;
}
