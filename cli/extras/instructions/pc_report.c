#include "cli/extras/instructions/pc_report.h"

#include "cli/extras/instructions/pc_views.h"
#include "cli/files/output_file.h"
#include "common/paths.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

/* rocprofv3 writes <folder>/<host>/<pid>_pc_sampling_<method>.csv. */
enum { FOLDER_DEPTH_LIMIT = 2 };

static bool is_sample_file(const char *name)
{
    return fnmatch("*pc_sampling*.csv*", name, 0) == 0 && !strstr(name, "_stats.csv");
}

static void find_sample_files(const char *folder, int depth, struct string_list *paths)
{
    struct string_list names = {0};
    directory_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        if (is_directory(path) && depth < FOLDER_DEPTH_LIMIT)
            find_sample_files(path, depth + 1, paths);
        else if (is_regular_file(path) && is_sample_file(names.items[i]))
            string_list_add(paths, path);
        free(path);
    }
    string_list_destroy(&names);
}

static bool selection_applies(const struct settings *settings, bool is_trace, struct problems *problems)
{
    return is_trace ? settings_select_nothing(settings, SETTING_COUNT, "a trace", problems)
                    : settings_select_nothing(settings, SETTING_DISPATCHES, "PC samples, which know only --dispatches",
                                              problems);
}

static bool read_samples(struct pc_profile *profile, const struct pc_request *request, struct problems *problems)
{
    struct string_list paths = {0};
    if (is_directory(request->path))
        find_sample_files(request->path, 0, &paths);
    else
        string_list_add(&paths, request->path);
    struct number_set dispatches;
    number_set_parse(&dispatches, settings_text(request->settings, SETTING_DISPATCHES));
    bool ok = true;
    for (size_t i = 0; ok && i < paths.count; i++) {
        struct table *table = table_open(paths.items[i], &pc_sample_table_options, problems);
        ok = table && pc_profile_add_samples(profile, table, &dispatches, problems);
        table_close(table);
    }
    if (paths.count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s holds no *pc_sampling*.csv; pmctap does not sample addresses itself, so record them with "
                     "rocprofv3's --pc-sampling-method, or name a trace",
                     request->path);
    else if (ok && profile->whole.total == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s holds no samples%s", request->path,
                     dispatches.count > 0 ? " of those --dispatches" : "; sample more often, or a longer run");
    else if (ok && paths.count > 1)
        problems_add(problems, PROBLEM_NOTE, NULL, "adding up the %zu files of samples in %s", paths.count,
                     request->path);
    number_set_destroy(&dispatches);
    string_list_destroy(&paths);
    return ok && profile->whole.total > 0;
}

static bool read_profile(struct pc_profile *profile, const struct pc_request *request, struct problems *problems)
{
    /* A pipe cannot be looked into first, and traces are what is too large to keep. */
    const char *path = request->path;
    bool is_pipe = access(path, F_OK) == 0 && !is_regular_file(path) && !is_directory(path);
    bool is_trace = is_pipe || is_stall_trace(path);
    if (!selection_applies(request->settings, is_trace, problems))
        return false;
    if (!is_trace)
        return read_samples(profile, request, problems);
    struct stall_trace *trace = stall_trace_open(path, problems);
    bool ok = trace && pc_profile_add_trace(profile, trace, problems);
    stall_trace_close(trace);
    return ok;
}

bool pc_report(const struct pc_request *request, struct problems *problems)
{
    struct pc_profile profile = {0};
    struct output_file output;
    bool ok = read_profile(&profile, request, problems) && output_file_open(&output, NULL, true, problems);
    if (ok) {
        pc_profile_finish(&profile);
        struct printer printer = {&output.text, .is_markdown = strcmp(request->format, "markdown") == 0};
        if (strcmp(request->format, "csv") == 0)
            pc_write_csv(&profile, &output.text);
        else if (strcmp(request->format, "json") == 0)
            pc_write_json(&profile, &output.text);
        else
            pc_write_text(&profile, &printer, request->shows_all);
        ok = output_file_close(&output, true, problems);
    }
    pc_profile_destroy(&profile);
    return ok;
}
