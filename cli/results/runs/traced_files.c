#include "cli/results/runs/traced_files.h"

#include "cli/results/runs/process_rows.h"
#include "common/memory.h"
#include "common/paths.h"

unsigned folder_traced_kinds(const struct output_folder *folder)
{
    unsigned kinds = 0;
    for (size_t i = 0; i < folder->process_count; i++)
        for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
            kinds |= folder->processes[i].traced[kind].is_traced ? KIND_BIT(kind) : 0;
    return kinds;
}

/* A kind without rows may have no file, and a killed process may have left one without a header. */
static void count_rows(struct process *process, enum record_kind kind, struct problems *problems)
{
    SCOPED(problems) faults = {0};
    OWNED char *path = path_join(process->path, kind_specs[kind].file_name);
    struct table *table = is_regular_file(path) ? table_open(path, &own_table_options, &faults) : NULL;
    process->traced[kind].rows_found = 0;
    while (table && table_next(table) == TABLE_ROW)
        process->traced[kind].rows_found++;
    for (size_t i = 0; i < faults.count && (table || process->finished); i++)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s", faults.items[i].text);
    table_close(table);
}

void traced_files_count(struct output_folder *folder, struct problems *problems)
{
    for (struct process *process = folder->processes; process < folder->processes + folder->process_count; process++)
        for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
            if (process->traced[kind].is_traced && process_leads(folder, process))
                count_rows(process, kind, problems);
}
