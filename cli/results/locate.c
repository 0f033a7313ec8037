#include "cli/results/locate.h"

#include "cli/files/process_folders.h"
#include "cli/formats/format_table.h"
#include "common/memory.h"
#include "common/paths.h"

#include <fnmatch.h>

/* As deep as rocprofv3's out/pmc_1/<host>/<pid>_counter_collection.csv lies. */
enum { SEARCH_DEPTH = 4 };

/* rocprofv3's file of the same process, if it is there. The caller frees it. */
static char *find_sibling(const char *path, const char *wanted)
{
    static const char *const tables[] = {"counter_collection.csv", "kernel_trace.csv", "kernel_stats.csv"};
    static const char *const endings[] = {"", ".gz"};
    const char *name = path_name(path);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const char *table = strstr(name, tables[i]);
        for (size_t j = 0; table && j < COUNT_OF(endings); j++) {
            char *sibling = format_string("%.*s%s%s", (int)(table - path), path, wanted, endings[j]);
            if (is_regular_file(sibling))
                return sibling;
            free(sibling);
        }
    }
    return NULL;
}

void result_files_add(struct result_files *files, const char *path, int64_t pass)
{
    *APPEND(files->items, files->count) = (struct result_file){
        .path = copy_string(path), .agent_info = find_sibling(path, "agent_info.csv"), .pass = pass};
}

static void list_files(const char *folder, int depth, struct string_list *paths)
{
    SCOPED(string_list) entries = directory_paths(folder, "*");
    for (size_t i = 0; i < entries.count; i++) {
        string_list_add(paths, entries.items[i]);
        if (depth < SEARCH_DEPTH)
            list_files(entries.items[i], depth + 1, paths);
    }
}

/* Numbers a file's pass, from 0 among those that lie together; -1 if it is of none. */
static int64_t find_pass(const char *path, enum pass_layout layout, struct string_map *families,
                         struct string_map *passes)
{
    const char *name = layout == PASSES_BY_FILE ? path_name(path) : NULL;
    for (const char *slash = path; layout == PASSES_BY_FOLDER && (slash = strchr(slash, '/')); slash++)
        if (fnmatch("@(pmc|pass)_+([0-9])/*", slash + 1, FNM_EXTMATCH) == 0)
            name = slash + 1;
    if (!name)
        return -1;
    bool is_new;
    struct string_map_entry *pass = string_map_insert(passes, path, name - path + strcspn(name, "/"), &is_new);
    if (is_new)
        pass->number = string_map_insert(families, path, name - path, NULL)->number++;
    return (int64_t)pass->number;
}

static bool has_times(const char *path)
{
    struct table *table = table_open(path, &result_table_options, NULL);
    bool has = !table || table_find_column(table, field_name(FIELD_START_NS)) != TABLE_NO_COLUMN;
    table_close(table);
    return has;
}

static void add_kind(struct result_files *files, const struct string_list *paths, const struct result_name *kind)
{
    SCOPED(string_map) families = {0}, passes = {0};
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        if (fnmatch(kind->pattern, path_name(path), FNM_EXTMATCH) != 0)
            continue;
        int64_t pass = find_pass(path, kind->passes, &families, &passes);
        /* ROCm 6.2 has the times in the kernel trace alone, which then stands as the first pass. */
        OWNED char *trace =
            kind->passes == PASSES_BY_FOLDER && !has_times(path) ? find_sibling(path, "kernel_trace.csv") : NULL;
        bool has_trace = trace && strcmp(trace, path) != 0 && strstr(path_name(path), "counter_collection");
        if (has_trace && pass <= 0)
            result_files_add(files, trace, 0);
        result_files_add(files, path, has_trace ? (pass < 0 ? 1 : pass + 1) : pass);
    }
}

void result_files_locate(struct result_files *files, const char *folder)
{
    /* A folder's own results hide those in the folders below it. */
    static const int first_depths[] = {SEARCH_DEPTH, 1};
    for (size_t i = 0; i < COUNT_OF(first_depths) && files->count == 0; i++) {
        SCOPED(string_list) paths = {0};
        list_files(folder, first_depths[i], &paths);
        for (size_t j = 0; j < COUNT_OF(result_names) && files->count == 0; j++)
            add_kind(files, &paths, &result_names[j]);
    }
}

void result_files_destroy(struct result_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->items[i].path);
        free(files->items[i].agent_info);
    }
    free(files->items);
}

bool output_would_replace(const char *target, const char *input)
{
    SCOPED(result_files) files = {0};
    if (is_regular_file(target) && is_directory(input))
        result_files_locate(&files, input);
    bool would = is_same_file(target, input);
    for (size_t i = 0; i < files.count; i++)
        would |= is_same_file(target, files.items[i].path);
    return would;
}
