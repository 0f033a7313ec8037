#include "cli/files/process_folders.h"

#include "common/memory.h"
#include "common/paths.h"
#include "record/fields.h"
#include "record/process.h"
#include "writers/journal.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

/* -o out/%h/%r puts process folders this far below out. */
enum { SEARCH_DEPTH = 3 };

struct string_list directory_paths(const char *folder, const char *pattern)
{
    SCOPED(string_list) names = {0};
    struct string_list paths = {0};
    directory_list(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        if (fnmatch(pattern, names.items[i], FNM_EXTMATCH) == 0)
            string_list_take(&paths, path_join(folder, names.items[i]));
    return paths;
}

bool is_process_table_name(const char *name)
{
    return fnmatch("pmc_perf_+([0-9]).csv", name, FNM_EXTMATCH) == 0;
}

bool is_process_folder(const char *path)
{
    if (directory_has_file(path, PROCESS_FILE_NAME))
        return true;
    return fnmatch("rank+([0-9])-*-+([0-9])?(.+([0-9]))", path_name(path), FNM_EXTMATCH) == 0 &&
           directory_has_file(path, "pmc_perf_0.csv");
}

/* Beside other process folders, the library's way of naming is evidence enough. */
static bool is_damaged_process_folder(const char *path)
{
    return fnmatch("*-+([0-9])?(.+([0-9]))", path_name(path), FNM_EXTMATCH) == 0 &&
           (access(path, R_OK | X_OK) != 0 || directory_has_file(path, "pmc_perf_0.csv"));
}

/* Goes deeper only where a folder has no process folders of its own, so that older runs stored inside stay out. */
static bool search(const char *path, int depth, struct string_list *found, struct string_list *joined)
{
    SCOPED(string_list) names = {0}, others = {0};
    if (!directory_list(path, &names))
        return false;
    if (directory_has_file(path, JOINED_FILE_NAME))
        string_list_add(joined, path);
    size_t found_before = found->count;
    for (size_t i = 0; i < names.count; i++) {
        OWNED char *child = path_join(path, names.items[i]);
        if (is_directory(child))
            string_list_add(is_process_folder(child) ? found : &others, child);
    }
    bool has_processes = found->count > found_before;
    for (size_t i = 0; i < others.count; i++) {
        if (has_processes && is_damaged_process_folder(others.items[i]))
            string_list_add(found, others.items[i]);
        else if (!has_processes && depth < SEARCH_DEPTH)
            search(others.items[i], depth + 1, found, joined);
    }
    return true;
}

bool process_folders_find(const char *path, struct string_list *found, struct string_list *joined,
                          struct problems *problems)
{
    if (is_process_folder(path))
        string_list_add(found, path);
    else if (!search(path, 1, found, joined) && errno != ENOENT) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot list %s: %s", path, strerror(errno));
        return false;
    }
    return true;
}

static bool is_librarys_name(const char *name)
{
    static const char *const names[] = {PROCESS_FILE_NAME, JOURNAL_FILE_NAME, SAMPLES_FILE_NAME, CAUSES_FILE_NAME};
    bool is_known = is_process_table_name(name);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        is_known |= strcmp(name, names[i]) == 0;
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        is_known |= same_string(name, kind_specs[kind].file_name);
    return is_known;
}

bool is_place_of_results(const char *path)
{
    const char *name = path_name(path);
    OWNED char *folder = path_directory(path);
    SCOPED(string_list) processes = {0}, joined = {0};
    if (strcmp(name, JOINED_FILE_NAME) == 0 || strcmp(name, SYSINFO_FILE_NAME) == 0)
        process_folders_find(folder, &processes, &joined, NULL);
    return is_librarys_name(name) ? is_process_folder(folder) : processes.count > 0;
}
