#include "cli/results/merge/cleanup.h"

#include "cli/files/authorship.h"
#include "cli/files/output_file.h"
#include "cli/formats/sysinfo.h"
#include "cli/results/runs/sample_table.h"
#include "cli/results/runs/traced_files.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/paths.h"
#include "writers/journal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define HIDDEN_FOLDER_NAME ".pmctap-replaced"

enum { RECENT_SECONDS = 600, MAPS_BYTE_LIMIT = 64 << 20 };

static void list_process_folders(const char *folder, struct string_list *paths)
{
    SCOPED(string_list) entries = directory_paths(folder, "*");
    for (size_t i = 0; i < entries.count; i++)
        if (is_process_folder(entries.items[i]))
            string_list_add(paths, entries.items[i]);
}

bool folder_holds_processes(const char *folder)
{
    SCOPED(string_list) processes = {0};
    list_process_folders(folder, &processes);
    return processes.count > 0;
}

bool folder_holds_results(const char *folder)
{
    SCOPED(string_list) traces = folder_joined_traces(folder);
    return directory_has_file(folder, JOINED_FILE_NAME) || traces.count > 0 || folder_holds_processes(folder);
}

/* Reads the process folders directly in `path`, and none further down. */
static bool read_own_processes(const char *path, struct output_folder *folder, struct problems *problems)
{
    SCOPED(string_list) processes = {0};
    list_process_folders(path, &processes);
    return output_folder_read_processes(folder, &processes, problems);
}

bool folder_holds_run(const char *folder, const char *run_id)
{
    SCOPED(output_folder) contents = {0};
    read_own_processes(folder, &contents, NULL);
    bool holds = false;
    for (size_t i = 0; i < contents.process_count; i++)
        holds |= strcmp(contents.processes[i].run_id, run_id) == 0;
    return holds;
}

static time_t time_of_change(const char *folder, const char *name)
{
    OWNED char *path = path_join(folder, name);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtime : 0;
}

static time_t time_of_join(const char *folder)
{
    time_t of_rows = time_of_change(folder, SYSINFO_FILE_NAME), of_totals = time_of_change(folder, RUN_TABLE_FILE_NAME);
    return of_rows > of_totals ? of_rows : of_totals;
}

/* A launcher joins when its job has ended, however it ended. */
static bool is_recent_and_unjoined(time_t changed, const char *folder)
{
    return time(NULL) - changed < RECENT_SECONDS && changed > time_of_join(folder);
}

bool folder_seems_unfinished(const char *folder)
{
    return time_of_join(folder) == 0 && is_recent_and_unjoined(time_of_change(folder, "."), folder);
}

void list_trace_names(unsigned kinds, struct string_list *names)
{
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
        if (kinds & KIND_BIT(kind))
            string_list_add(names, kind_specs[kind].file_name);
    if (kinds & KIND_BIT(RECORD_HOST_CALL))
        string_list_add(names, CAUSES_FILE_NAME);
}

static void list_traced(const struct traced_count *traced, struct string_list *names)
{
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
        list_trace_names(traced[kind].is_traced ? KIND_BIT(kind) : 0, names);
}

struct string_list folder_joined_traces(const char *folder)
{
    SCOPED(sysinfo) sysinfo = {0};
    SCOPED(string_list) listed = {0};
    struct string_list names = {0};
    sysinfo_read(folder, &sysinfo, NULL);
    list_traced(sysinfo.traced, &listed);
    for (size_t i = 0; i < listed.count; i++)
        if (directory_has_file(folder, listed.items[i]))
            string_list_add(&names, listed.items[i]);
    return names;
}

static struct string_list list_process_tables(const struct process *process)
{
    struct string_list names = {0};
    for (size_t i = 0; i < process->file_count; i++)
        string_list_add(&names, process->files[i].name);
    list_traced(process->traced, &names);
    list_sample_files(process, &names);
    return names;
}

static time_t time_of_last_write(const struct process *process)
{
    time_t last = time_of_change(process->path, ".");
    SCOPED(string_list) names = list_process_tables(process);
    for (size_t i = 0; i < names.count; i++) {
        time_t changed = time_of_change(process->path, names.items[i]);
        last = changed > last ? changed : last;
    }
    return last;
}

static enum folder_use find_use(const struct process *process, const char *folder, const char *host)
{
    if (!process->is_described || process->finished)
        return FOLDER_UNUSED;
    if (strcmp(process->host, host) == 0) {
        /* Its id may have gone to another process since, or be that of one which nobody has waited for. */
        OWNED char *path = format_string("/proc/%lld/maps", (long long)process->pid);
        SCOPED(text) maps = {0};
        bool is_known = read_file(path, MAPS_BYTE_LIMIT, &maps) || errno == ENOENT;
        bool runs = strstr(text_string(&maps), "libpmctap") != NULL;
        if (is_known)
            return runs ? FOLDER_USED : FOLDER_UNUSED;
    }
    return is_recent_and_unjoined(time_of_last_write(process), folder) ? FOLDER_PERHAPS_USED : FOLDER_UNUSED;
}

enum folder_use folder_find_use(const char *folder)
{
    SCOPED(output_folder) contents = {0};
    read_own_processes(folder, &contents, NULL);
    OWNED char *host = output_host_name();
    enum folder_use use = FOLDER_UNUSED;
    for (size_t i = 0; i < contents.process_count && use != FOLDER_USED; i++) {
        enum folder_use found = find_use(&contents.processes[i], folder, host);
        use = found > use ? found : use;
    }
    return use;
}

void list_joined_names(const struct output_folder *contents, unsigned kinds, struct string_list *names)
{
    list_trace_names(kinds, names);
    string_list_add(names, JOINED_FILE_NAME);
    SCOPED(string_list) levels = folder_level_counters(contents);
    for (size_t i = 0; i < levels.count; i++)
        string_list_take(names, format_string("%s.csv", levels.items[i]));
    /* Last, as it speaks for the others. */
    string_list_add(names, SYSINFO_FILE_NAME);
}

static struct string_list list_all_tables(const struct output_folder *contents)
{
    struct string_list names = {0};
    string_list_add(&names, RUN_TABLE_FILE_NAME);
    list_joined_names(contents, ALL_KINDS, &names);
    return names;
}

static bool starts_with(const char *path, const char *start)
{
    FILE *file = fopen(path, "re");
    while (file && *start && fgetc(file) == *start)
        start++;
    if (file)
        fclose(file);
    return !*start;
}

bool folder_table_is_ours(const char *folder, const char *name)
{
    SCOPED(sysinfo) sysinfo = {0};
    bool was_joined = sysinfo_read(folder, &sysinfo, NULL) && sysinfo.pmctap_version;
    OWNED char *path = path_join(folder, name);
    SCOPED(string_list) traces = folder_joined_traces(folder);
    return authorship_allows_replacing(path, FILE_OF_RESULTS) || !string_list_add_once(&traces, name) ||
           (was_joined && is_regular_file(path) &&
            (strcmp(name, JOINED_FILE_NAME) == 0 || strcmp(name, SYSINFO_FILE_NAME) == 0 ||
             starts_with(path, "Dispatch_ID,")));
}

/* Without marks, as in a copy of the folder, only this tells: a join writes sysinfo.csv last. */
bool folder_table_was_edited(const char *folder, const char *name)
{
    OWNED char *path = path_join(folder, name), *sysinfo = path_join(folder, SYSINFO_FILE_NAME);
    if (authorship_is_marked(path) || authorship_is_marked(sysinfo))
        return !authorship_allows_replacing(path, FILE_OF_RESULTS);
    return time_of_change(folder, name) > time_of_change(folder, SYSINFO_FILE_NAME);
}

bool folder_may_be_joined(const char *folder, const struct output_folder *contents, struct problems *problems)
{
    SCOPED(string_list) names = {0}, others = {0};
    list_joined_names(contents, folder_traced_kinds(contents), &names);
    for (size_t i = names.count; i-- > 0;)
        if (!folder_table_is_ours(folder, names.items[i]))
            string_list_add(&others, names.items[i]);
    if (others.count == 0)
        return true;
    OWNED char *list = string_list_join(&others, " and ");
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "%s holds another tool's %s, which pmctap did not write and a join would replace; move that away, "
                 "or use another folder",
                 folder, list);
    return false;
}

/* Replaces nothing: what is in the way stays, and so does the entry. */
static bool move_entry(const char *from, const char *to, const char *name, struct problems *problems)
{
    OWNED char *source = path_join(from, name), *target = path_join(to, name);
    struct stat status;
    bool is_blocked = lstat(target, &status) == 0;
    bool is_gone = lstat(source, &status) != 0 || (!is_blocked && rename(source, target) == 0);
    if (!is_gone)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot move %s to %s: %s", source, target,
                     strerror(is_blocked ? EEXIST : errno));
    return is_gone;
}

static bool is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static bool list_own_entries(const char *folder, const struct output_folder *contents, struct string_list *names,
                             struct problems *problems)
{
    SCOPED(string_list) joined = list_all_tables(contents);
    for (size_t i = 0; i < joined.count; i++) {
        OWNED char *path = path_join(folder, joined.items[i]);
        temporary_remove_abandoned(path);
        if (folder_table_is_ours(folder, joined.items[i]))
            string_list_add(names, joined.items[i]);
    }
    for (size_t i = 0; i < contents->process_count; i++) {
        const struct process *process = &contents->processes[i];
        if (is_link(process->path)) {
            problems_add(problems, PROBLEM_MISTAKE, NULL,
                         "%s is a link to other results, which pmctap will not remove; remove the link yourself",
                         process->path);
            return false;
        }
        /* Else it is another program's process.json. */
        if (process->is_described || process->file_count > 0)
            string_list_add(names, path_name(process->path));
    }
    return true;
}

bool folder_hide_results(const char *folder, struct problems *problems)
{
    SCOPED(output_folder) contents = {0};
    SCOPED(string_list) names = {0};
    OWNED char *hidden = path_join(folder, HIDDEN_FOLDER_NAME);
    if (!read_own_processes(folder, &contents, problems) || !folder_may_be_joined(folder, &contents, problems) ||
        !list_own_entries(folder, &contents, &names, problems))
        return false;
    bool ok = mkdir(hidden, ACCESSPERMS) == 0;
    if (!ok)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot make %s, for the results that are replaced: %s", hidden,
                     strerror(errno));
    for (size_t i = 0; ok && i < names.count; i++)
        ok = move_entry(folder, hidden, names.items[i], problems);
    return ok;
}

void folder_restore_hidden(const char *folder, struct problems *problems)
{
    OWNED char *hidden = path_join(folder, HIDDEN_FOLDER_NAME);
    SCOPED(string_list) names = {0};
    if (!is_link(hidden))
        directory_list(hidden, &names);
    for (size_t i = 0; i < names.count; i++)
        move_entry(hidden, folder, names.items[i], problems);
    rmdir(hidden);
}

static void remove_file(const char *folder, const char *name, struct problems *problems)
{
    OWNED char *path = path_join(folder, name);
    if (unlink(path) != 0 && errno != ENOENT)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot remove %s: %s", path, strerror(errno));
}

static void remove_process(const struct process *process, struct problems *problems)
{
    SCOPED(string_list) names = list_process_tables(process);
    for (size_t i = 0; i < names.count; i++)
        remove_file(process->path, names.items[i], problems);
    remove_file(process->path, JOURNAL_FILE_NAME, problems);
    remove_file(process->path, PROCESS_FILE_NAME, problems);
    OWNED char *description = path_join(process->path, PROCESS_FILE_NAME);
    temporary_remove_abandoned(description);
    /* It stays if the user has put something in it. */
    rmdir(process->path);
}

void folder_remove_hidden(const char *folder, struct problems *problems)
{
    OWNED char *hidden = path_join(folder, HIDDEN_FOLDER_NAME);
    SCOPED(output_folder) contents = {0};
    if (!is_link(hidden) && is_directory(hidden) && read_own_processes(hidden, &contents, problems)) {
        SCOPED(string_list) joined = list_all_tables(&contents);
        for (size_t i = 0; i < joined.count; i++)
            remove_file(hidden, joined.items[i], problems);
        for (size_t i = 0; i < contents.process_count; i++)
            if (!is_link(contents.processes[i].path))
                remove_process(&contents.processes[i], problems);
    }
    folder_restore_hidden(folder, problems);
}
