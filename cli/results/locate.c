#include "cli/results/locate.h"

#include "cli/formats/formats.h"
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

static void add_file(struct result_files *files, const char *path, int64_t pass)
{
    *APPEND(files->items, files->count) = (struct result_file){
        .path = copy_string(path), .agent_info = find_sibling(path, "agent_info.csv"), .pass = pass};
}

void result_files_add(struct result_files *files, const char *path)
{
    add_file(files, path, -1);
}

static void list_files(const char *folder, int depth, struct string_list *paths)
{
    SCOPED(string_list) names = {0};
    directory_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        string_list_take(paths, path);
        if (depth < SEARCH_DEPTH)
            list_files(path, depth + 1, paths);
    }
}

/* What tells the passes apart, within what belongs together. The caller frees both. */
static void name_pass(const char *path, enum pass_layout passes, char **family, char **pass)
{
    const char *end = passes == PASSES_BY_FILE ? path_name(path) : NULL;
    for (const char *slash = path; passes == PASSES_BY_FOLDER && (slash = strchr(slash, '/')); slash++)
        if (fnmatch("@(pmc|pass)_+([0-9])/*", slash + 1, FNM_EXTMATCH) == 0)
            end = slash + 1;
    *family = end ? copy_bytes(path, end - path) : NULL;
    *pass = end ? copy_bytes(path, end - path + strcspn(end, "/")) : NULL;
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
        char *family, *pass_name;
        name_pass(path, kind->passes, &family, &pass_name);
        int64_t pass = -1;
        if (pass_name) {
            bool is_new;
            struct string_map_entry *entry = string_map_insert(&passes, pass_name, strlen(pass_name), &is_new);
            if (is_new)
                entry->number = string_map_insert(&families, family, strlen(family), NULL)->number++;
            pass = entry->number;
        }
        /* ROCm 6.2 has the times in the kernel trace alone, which then stands as the first pass. */
        OWNED char *trace =
            kind->passes == PASSES_BY_FOLDER && !has_times(path) ? find_sibling(path, "kernel_trace.csv") : NULL;
        bool has_trace = trace && strcmp(trace, path) != 0 && strstr(path_name(path), "counter_collection");
        if (has_trace && pass <= 0)
            add_file(files, trace, 0);
        add_file(files, path, has_trace ? (pass < 0 ? 1 : pass + 1) : pass);
        free(family);
        free(pass_name);
    }
}

void result_files_locate(struct result_files *files, const char *folder)
{
    /* A folder's own results hide those in the folders below it. */
    static const int first_depths[] = {SEARCH_DEPTH, 1};
    for (size_t i = 0; i < COUNT_OF(first_depths) && files->count == 0; i++) {
        SCOPED(string_list) paths = {0};
        list_files(folder, first_depths[i], &paths);
        for (size_t j = 0; j < result_name_count && files->count == 0; j++)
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
