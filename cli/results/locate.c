#include "cli/results/locate.h"

#include "cli/files/authorship.h"
#include "cli/files/process_folders.h"
#include "cli/formats/formats.h"
#include "common/memory.h"
#include "common/paths.h"

#include <inttypes.h>
#include <sys/stat.h>

/* As deep as a folder for each pass and one for each host put a table, with one to spare. */
enum { SEARCH_DEPTH = 4 };

struct found_file {
    char *path;
    const struct tool_file *kind;
    enum file_family family;
    bool is_at_top;
    bool is_near; /* at the top, or in one of the top's pass folders */
};

struct found_files {
    struct found_file *items;
    size_t count;
};

static void found_files_destroy(struct found_files *found)
{
    for (size_t i = 0; i < found->count; i++)
        free(found->items[i].path);
    free(found->items);
}

/* rocprof keeps a database and a JSON trace of its own, named like its table. */
static bool is_whole_run(const char *path, const struct tool_file *kind)
{
    const char *name = path_name(path);
    OWNED char *table = format_string("%.*s.csv", (int)(strrchr(name, '.') - path), path);
    if (kind->stem_ends && is_regular_file(table))
        return is_self_describing_result(path, false);
    /* An empty one is what a killed rank leaves, and reading it says so. */
    struct stat status;
    return (kind->stem_ends && stat(path, &status) == 0 && status.st_size == 0) ||
           is_self_describing_result(path, kind->stem_ends != NULL);
}

static enum file_family family_of(const char *path, const struct tool_file *kind, bool is_near)
{
    if (kind->content == HOLDS_WHOLE_RUN)
        return is_whole_run(path, kind) ? kind->family : FAMILY_NONE;
    if (kind->content == HOLDS_TRACE)
        return is_trace_table(path) ? kind->family : FAMILY_NONE;
    /* An export looks like the result that it repeats. */
    bool is_free = is_near && (kind->content == HOLDS_ANYTHING || kind->content == HOLDS_FURTHER_PASS) &&
                   !authorship_allows_replacing(path, FILE_FOR_PEOPLE) && is_freely_named_result(path);
    return is_free ? FAMILY_ROCPROF : kind->family;
}

static void find_files(struct found_files *found, const char *folder, int depth, int deepest, bool is_near)
{
    SCOPED(string_list) entries = directory_paths(folder, "*");
    for (size_t i = 0; i < entries.count; i++) {
        const char *path = entries.items[i];
        bool is_folder = is_directory(path);
        const struct tool_file *kind = is_folder ? NULL : tool_file_of(path);
        if (is_folder && depth < deepest)
            find_files(found, path, depth + 1, deepest, depth == 1 ? is_pass_folder(path_name(path)) : is_near);
        else if (kind && (kind->content == HOLDS_KERNELS || is_regular_file(path)))
            *APPEND(found->items, found->count) =
                (struct found_file){copy_string(path), kind, family_of(path, kind, is_near), depth == 1, is_near};
    }
}

/* rocprof-compute makes no pass folders for its results, but may have left those of the profiler that it ran. */
static bool is_folders_own(const struct found_file *file)
{
    return file->is_at_top || (file->is_near && file->family > FAMILY_PASS_FILES);
}

static bool has_own_result(const struct found_files *found)
{
    for (const struct found_file *file = found->items; file < found->items + found->count; file++)
        if (file->is_at_top && file->family < FAMILY_TRACES)
            return true;
    return false;
}

static enum file_family first_family(const struct found_files *found, bool own_only)
{
    enum file_family family = FAMILY_NONE;
    for (const struct found_file *file = found->items; file < found->items + found->count; file++)
        if (file->family < family && (!own_only || is_folders_own(file)))
            family = file->family;
    return family;
}

void result_files_add(struct result_files *files, const char *path)
{
    *APPEND(files->items, files->count) = (struct result_file){
        .path = copy_string(path), .agent_info = tool_file_agents(path), .pass = NOT_GIVEN, .gives_traces = true};
}

static bool is_packed_twin(const char *path)
{
    OWNED char *plain = has_extension(path, ".gz") ? copy_bytes(path, strlen(path) - strlen(".gz")) : NULL;
    return plain && is_regular_file(plain);
}

static size_t directory_length(const char *path)
{
    return path_name(path) - path;
}

/* `in_use` has the folders of the tables that are read, and their descriptions of the GPUs. */
static void place_other(struct result_files *files, const struct found_file *file, const struct string_map *in_use)
{
    enum file_content content = file->kind->content;
    bool is_beside = string_map_find(in_use, file->path, directory_length(file->path)) != NULL;
    if (content == HOLDS_FURTHER_PASS && is_beside && files->family <= FAMILY_PASS_FILES) {
        if (files->family == FAMILY_PASS_FILES)
            result_files_add(files, file->path);
        return;
    }
    if (content == HOLDS_SURROUNDINGS || string_map_find(in_use, file->path, strlen(file->path)))
        return;
    /* What else lies in the folders below is no profiler's. */
    if (file->family == FAMILY_NONE && content != HOLDS_NO_KERNELS && !is_beside && !file->is_near && files->count > 0)
        return;
    enum unused_reason reason = file->family == FAMILY_SUMMARIES                              ? UNUSED_SUMMARY
                                : file->family != FAMILY_NONE                                 ? UNUSED_OTHER_RESULT
                                : content == HOLDS_NO_KERNELS || content == HOLDS_AGENTS      ? UNUSED_NO_KERNELS
                                : content == HOLDS_OTHER_FORMAT || content == HOLDS_WHOLE_RUN ? UNUSED_FORMAT
                                                                                              : UNUSED_UNKNOWN;
    string_list_add(&files->unused[reason], file->path);
}

/* Returns the file, whose description of the GPUs and whose traces are then in use too. */
static struct result_file *take_file(struct result_files *files, const struct found_file *found,
                                     struct string_map *in_use)
{
    result_files_add(files, found->path);
    struct result_file *file = &files->items[files->count - 1];
    SCOPED(string_list) companions = {0};
    if (files->family != FAMILY_SUMMARIES && found->kind->content != HOLDS_WHOLE_RUN)
        companions = tool_file_traces(file->path);
    if (file->agent_info)
        string_list_add(&companions, file->agent_info);
    string_map_insert(in_use, file->path, directory_length(file->path), NULL);
    for (size_t i = 0; i < companions.count; i++)
        string_map_insert(in_use, companions.items[i], strlen(companions.items[i]), NULL);
    return file;
}

static void choose_files(struct result_files *files, const struct found_files *found)
{
    /* A folder's own results hide those in the folders below it, but not their passes. */
    bool hides = has_own_result(found);
    files->family = first_family(found, hides);
    OWNED bool *is_placed = allocate(found->count, sizeof *is_placed);
    SCOPED(string_map) in_use = {0};
    /* The traces come second, as most belong to a table of kernels. */
    const enum file_family families[] = {files->family == FAMILY_TRACES ? FAMILY_ROCPROFV3 : files->family,
                                         FAMILY_TRACES};
    size_t family_count = families[0] == FAMILY_NONE ? 0 : families[0] == FAMILY_ROCPROFV3 ? 2 : 1;
    for (const enum file_family *family = families; family < families + family_count; family++) {
        for (size_t i = 0; i < found->count; i++) {
            const struct found_file *file = &found->items[i];
            if ((hides && !is_folders_own(file)) || file->family != *family)
                continue;
            is_placed[i] = true;
            if (is_packed_twin(file->path))
                string_list_add(&files->unused[UNUSED_REPEAT], file->path);
            else if (!string_map_find(&in_use, file->path, strlen(file->path)))
                take_file(files, file, &in_use)->lacks_kernels = *family == FAMILY_TRACES;
        }
    }
    for (size_t i = 0; i < found->count; i++)
        if (!is_placed[i])
            place_other(files, &found->items[i], &in_use);
}

void result_files_locate(struct result_files *files, const char *folder, bool trusts_top)
{
    SCOPED(found_files) top = {0}, all = {0};
    files->folder = folder;
    if (trusts_top)
        find_files(&top, folder, 1, 1, true);
    bool is_enough = first_family(&top, true) == FAMILY_JOINED;
    if (!is_enough)
        find_files(&all, folder, 1, SEARCH_DEPTH, true);
    choose_files(files, is_enough ? &top : &all);
}

void result_file_destroy(struct result_file *file)
{
    free(file->path);
    free(file->agent_info);
    free(file->process);
    free(file->accumulator);
}

void result_files_destroy(struct result_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        result_file_destroy(&files->items[i]);
    for (size_t i = 0; i < COUNT_OF(files->unused); i++)
        string_list_destroy(&files->unused[i]);
    free(files->items);
}

const char *result_files_relative(const struct result_files *files, const char *path)
{
    path += strlen(files->folder);
    return path + strspn(path, "/");
}

/* With a star for each number. */
static char *pattern_of(const char *name)
{
    struct text pattern = {0};
    for (const char *at = name; *at; at++)
        if (!ascii_is_digit(*at) || !ascii_is_digit(at[1]))
            text_append_char(&pattern, (char)(ascii_is_digit(*at) ? '*' : *at));
    return text_release(&pattern);
}

char *result_files_list(const struct result_files *files, const struct string_list *paths)
{
    enum { MOST_SINGLE_NAMES = 8, MOST_PATTERNS = 24 };
    SCOPED(string_map) counts = {0};
    OWNED const char **firsts = allocate(paths->count, sizeof *firsts);
    for (size_t i = 0; i < paths->count; i++) {
        const char *name = result_files_relative(files, paths->items[i]);
        OWNED char *key = paths->count > MOST_SINGLE_NAMES ? pattern_of(name) : copy_string(name);
        if (string_map_insert(&counts, key, strlen(key), NULL)->number++ == 0)
            firsts[counts.count - 1] = name;
    }
    struct short_list list = {.limit = MOST_PATTERNS};
    for (size_t i = 0; i < counts.count; i++) {
        const struct string_map_entry *entry = &counts.entries[i];
        OWNED char *many = format_string("%s (%" PRIu64 " files)", entry->key, entry->number);
        short_list_add(&list, entry->number > 1 ? many : firsts[i]);
    }
    return short_list_release(&list);
}

void result_files_note_unused(const struct result_files *files, struct problems *problems)
{
    static const char *const reasons[UNUSED_REASON_COUNT] = {
        [UNUSED_NO_KERNELS] = "statistics of calls or copies, or another kind of table that is not read",
        [UNUSED_FORMAT] =
            "only CSV, rocpd and rocprofv3's JSON are read; if it should be one, name it to see its fault",
        [UNUSED_SUMMARY] = "a summary adds nothing to single dispatches",
        [UNUSED_REPEAT] = "the same dispatches again",
        [UNUSED_OTHER_RESULT] = "another result, which is read if you name it",
        [UNUSED_UNKNOWN] = "not known as a profiler's result; name it if it is one",
    };
    for (enum unused_reason reason = 0; reason < UNUSED_REASON_COUNT; reason++) {
        OWNED char *names = result_files_list(files, &files->unused[reason]);
        if (*names)
            problems_add(problems, PROBLEM_NOTE, NULL, "%s: passed over %s: %s", files->folder, names, reasons[reason]);
    }
}

void note_results_beside_own(const char *folder, struct problems *problems)
{
    SCOPED(found_files) top = {0};
    SCOPED(result_files) files = {.folder = folder};
    find_files(&top, folder, 1, 1, true);
    for (const struct found_file *file = top.items; file < top.items + top.count; file++)
        if (file->family > FAMILY_PASS_FILES && file->family != FAMILY_NONE &&
            !(file->kind->content == HOLDS_WHOLE_RUN && authorship_allows_replacing(file->path, FILE_FOR_PEOPLE)))
            string_list_add(&files.unused[UNUSED_OTHER_RESULT], file->path);
    result_files_note_unused(&files, problems);
}

bool output_would_replace(const char *target, const char *input)
{
    SCOPED(result_files) files = {0};
    if (is_regular_file(target) && is_directory(input))
        result_files_locate(&files, input, true);
    bool would = is_same_file(target, input);
    for (size_t i = 0; i < files.count; i++) {
        SCOPED(string_list) traces = tool_file_traces(files.items[i].path);
        string_list_add(&traces, files.items[i].path);
        for (size_t j = 0; j < traces.count; j++)
            would |= is_same_file(target, traces.items[j]);
    }
    return would;
}
