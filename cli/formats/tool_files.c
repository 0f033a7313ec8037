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
    return file && file->shares_stem ? copy_bytes(path, strstr(path_name(path), file->usual_name) - path) : NULL;
}

char *tool_file_agents(const char *path)
{
    static const char *const endings[] = {"", ".gz"};
    OWNED char *stem = tool_file_stem(path);
    for (size_t i = 0; stem && i < COUNT_OF(endings); i++) {
        char *agents = format_string("%s" AGENTS_FILE_NAME "%s", stem, endings[i]);
        if (is_regular_file(agents))
            return agents;
        free(agents);
    }
    return NULL;
}

char *tool_file_names(void)
{
    SCOPED(string_list) names = {0};
    for (size_t i = 0; i < COUNT_OF(tool_files); i++)
        if (tool_files[i].content == HOLDS_KERNELS)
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
