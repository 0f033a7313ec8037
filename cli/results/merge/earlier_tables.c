#include "cli/results/merge/earlier_tables.h"

#include "cli/files/authorship.h"
#include "cli/formats/sysinfo.h"
#include "cli/results/merge/cleanup.h"
#include "cli/results/runs/traced_files.h"
#include "common/memory.h"
#include "common/paths.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static char *path_aside(const char *folder, const char *name, unsigned number)
{
    return format_string("%s/%.*s.%u.csv", folder, (int)(strlen(name) - strlen(".csv")), name, number);
}

static bool is_number_taken(const char *folder, const struct string_list *names, unsigned number)
{
    bool is_taken = false;
    for (size_t i = 0; i < names->count; i++) {
        OWNED char *aside = path_aside(folder, names->items[i], number);
        is_taken |= access(aside, F_OK) == 0;
    }
    return is_taken;
}

/* earlier_join_judge() goes by the table of kernels, so where there is none the process folders are counted. */
static bool traces_outlive_folders(const char *path, const struct output_folder *whole, const struct sysinfo *sysinfo)
{
    uint64_t found = 0;
    for (size_t i = 0; i < whole->process_count; i++)
        found += same_string(whole->processes[i].run_id, sysinfo->run_id);
    return found < sysinfo->processes && !directory_has_file(path, JOINED_FILE_NAME);
}

/* Whether the processes that were joined before, and are to be joined again, have fewer rows of some kind now. */
static bool traces_have_shrunk(const struct output_folder *folder, const struct sysinfo *sysinfo)
{
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
        uint64_t rows = 0, processes = 0;
        for (const struct process *process = folder->processes; process < folder->processes + folder->process_count;
             process++) {
            bool was_joined = sysinfo->run_id ? same_string(process->run_id, sysinfo->run_id) : !folder->whole;
            processes += was_joined;
            rows += was_joined ? process->traced[kind].rows_found : 0;
        }
        if (processes > 0 && rows < sysinfo->traced[kind].rows_written)
            return true;
    }
    return false;
}

static bool set_tables_aside(const char *folder, struct problems *problems)
{
    SCOPED(string_list) names = folder_joined_traces(folder);
    if (directory_has_file(folder, JOINED_FILE_NAME))
        string_list_add(&names, JOINED_FILE_NAME);
    SCOPED(string_list) levels = directory_paths(folder, LEVEL_TABLE_PATTERN);
    for (size_t i = 0; i < levels.count; i++)
        if (folder_table_is_ours(folder, path_name(levels.items[i])))
            string_list_add(&names, path_name(levels.items[i]));
    unsigned number = 1;
    while (is_number_taken(folder, &names, number))
        number++;
    for (size_t i = 0; i < names.count; i++) {
        OWNED char *path = path_join(folder, names.items[i]), *aside = path_aside(folder, names.items[i], number);
        if (rename(path, aside) != 0) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot keep %s as %s: %s", path, aside, strerror(errno));
            return false;
        }
        problems_add(problems, PROBLEM_NOTE, NULL, "the earlier table is kept as %s", aside);
    }
    return true;
}

/* By a second name, since the merge still takes the names of call sites from it. */
static bool keep_edited_table(const char *table, struct problems *problems)
{
    for (unsigned number = 1;; number++) {
        OWNED char *aside = format_string("%s.%u", table, number);
        if (link(table, aside) == 0 || (errno == EEXIST && is_same_file(table, aside))) {
            problems_add(problems, PROBLEM_WARNING, NULL, "%s was edited since the last merge, and is kept as %s",
                         table, aside);
            return true;
        }
        if (errno != EEXIST) {
            problems_add(problems, PROBLEM_MISTAKE, NULL,
                         "%s was edited since the last merge, and cannot be kept as %s: %s; move it away", table, aside,
                         strerror(errno));
            return false;
        }
    }
}

static bool keep_edited_tables(const char *path, const struct output_folder *whole, struct problems *problems)
{
    SCOPED(string_list) names = folder_joined_traces(path);
    list_joined_names(whole, 0, &names);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        OWNED char *table = path_join(path, names.items[i]);
        ok = !folder_table_was_edited(path, names.items[i]) || keep_edited_table(table, problems);
    }
    return ok;
}

bool earlier_tables_keep(const char *path, const struct output_folder *folder, bool holds_older_runs,
                         struct problems *problems)
{
    const struct output_folder *whole = output_folder_whole(folder);
    SCOPED(sysinfo) sysinfo = {0};
    sysinfo_read(path, &sysinfo, NULL);
    bool holds_more =
        holds_older_runs || traces_outlive_folders(path, whole, &sysinfo) || traces_have_shrunk(folder, &sysinfo);
    return (!holds_more || set_tables_aside(path, problems)) && keep_edited_tables(path, whole, problems);
}

/* Tables of kinds that these processes lack are those of a run that is now left out, and would be taken for theirs. */
static void remove_older_tables(const char *path, struct string_list *names, const struct output_folder *folder,
                                const struct survey *survey)
{
    SCOPED(string_list) current = {0};
    list_trace_names(folder_traced_kinds(folder), &current);
    if (survey->rows == 0)
        string_list_add(names, JOINED_FILE_NAME);
    for (size_t i = 0; i < names->count; i++) {
        OWNED char *table = path_join(path, names->items[i]);
        if (string_list_add_once(&current, names->items[i]))
            unlink(table);
    }
}

/* Those of a run that is now left out would be paired with the new rows. Its process folders can give them again. */
static void remove_older_level_tables(const char *path, const struct output_folder *folder,
                                      const struct join_columns *columns)
{
    SCOPED(string_list) names = folder->whole ? folder_level_counters(folder->whole) : (struct string_list){0};
    for (size_t i = 0; i < names.count; i++) {
        bool is_current = false;
        for (const struct join_column *column = columns->items; column < columns->items + columns->count; column++)
            is_current |= column->is_filled && same_string(column->level_counter, names.items[i]);
        OWNED char *table = format_string("%s/%s.csv", path, names.items[i]);
        if (!is_current && authorship_allows_replacing(table, FILE_OF_RESULTS))
            unlink(table);
    }
}

void earlier_tables_remove(const char *path, struct string_list *traces, const struct output_folder *folder,
                           const struct survey *survey)
{
    remove_older_level_tables(path, folder, &survey->columns);
    remove_older_tables(path, traces, folder, survey);
}
