#include "cli/formats/tool_files.h"

#include "cli/formats/format_table.h"
#include "common/memory.h"
#include "common/paths.h"

#include <fnmatch.h>

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

const struct tool_file *tool_file_of(const char *path)
{
    const char *whole = path_name(path);
    OWNED char *name = copy_bytes(whole, strlen(whole) - (has_extension(whole, ".gz") ? strlen(".gz") : 0));
    for (size_t i = 0; i < COUNT_OF(tool_files); i++)
        if (matches(tool_files[i].pattern, name))
            return &tool_files[i];
    return NULL;
}

char *tool_file_stem(const char *path)
{
    const struct tool_file *file = tool_file_of(path);
    OWNED char *ending = file && file->stem_ends ? format_string("%s?(.gz)", file->stem_ends) : NULL;
    for (const char *at = path_name(path); ending && *at; at++)
        if (matches(ending, at))
            return copy_bytes(path, at - path);
    return NULL;
}

static char *find_with_stem(const char *stem, const char *name)
{
    static const char *const endings[] = {"", ".gz"};
    for (size_t i = 0; stem && i < COUNT_OF(endings); i++) {
        char *path = format_string("%s%s%s", stem, name, endings[i]);
        if (is_regular_file(path))
            return path;
        free(path);
    }
    return NULL;
}

char *tool_file_agents(const char *path)
{
    OWNED char *stem = tool_file_stem(path);
    return find_with_stem(stem, AGENTS_FILE_NAME);
}

struct string_list tool_file_traces(const char *path)
{
    SCOPED(string_list) names = {0};
    string_list_split(&names, TRACE_FILE_NAMES, "|");
    struct string_list traces = {0};
    OWNED char *stem = tool_file_stem(path);
    for (size_t i = 0; stem && i < names.count; i++) {
        char *trace = find_with_stem(stem, names.items[i]);
        if (trace)
            string_list_take(&traces, trace);
    }
    return traces;
}

char *tool_file_names(void)
{
    SCOPED(string_list) names = {0};
    for (size_t i = 0; i < COUNT_OF(tool_files); i++)
        if (tool_files[i].usual_name)
            string_list_add(&names, tool_files[i].usual_name);
    return string_list_join(&names, ", ");
}

bool is_pass_folder(const char *name)
{
    return matches(PASS_FOLDERS, name);
}

bool names_no_kernel(const char *name, const char *path, bool is_summary)
{
    if (matches(OTHER_GPU_WORK, name))
        return true;
    /* A kernel may be called like a function of HIP, and is believed where the file is known to hold kernels. */
    if (!is_summary || !matches(HOST_CALLS, name))
        return false;
    const struct tool_file *file = tool_file_of(path);
    return !file || file->family != FAMILY_SUMMARIES;
}
