#include "cli/results/runs/traced_files.h"

#include "cli/workers/progress.h"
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
static void count_rows(struct output_folder *folder, struct process *process, enum record_kind kind,
                       struct problems *problems)
{
    SCOPED(problems) faults = {0};
    OWNED char *path = path_join(process->path, kind_specs[kind].file_name);
    struct table *table = is_regular_file(path) ? table_open(path, &own_table_options, &faults) : NULL;
    process->traced[kind].rows_found = 0;
    size_t site = table ? table_find_column(table, field_name(FIELD_CALL_SITE)) : TABLE_NO_COLUMN;
    for (; table && table_next(table) == TABLE_ROW; progress_add(1)) {
        process->traced[kind].rows_found++;
        folder->traces_have_sites |= site != TABLE_NO_COLUMN && table_row(table)[site].length > 0;
    }
    for (size_t i = 0; i < faults.count && (table || process->finished); i++)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s", faults.items[i].text);
    table_close(table);
}

static void count_processes(struct output_folder *folder, struct problems *problems)
{
    for (struct process *process = folder->processes; process < folder->processes + folder->process_count; process++)
        for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
            if (process->traced[kind].is_traced && process_leads(folder, process))
                count_rows(folder, process, kind, problems);
}

static bool count_share(void *state, struct wire *request, struct reply *reply)
{
    struct folder_share *share = state;
    folder_share_enter(share, request);
    count_processes(&share->folder, &reply->problems);
    wire_number(&reply->wire, share->folder.traces_have_sites);
    for (size_t i = 0; i < share->folder.process_count; i++)
        WIRE(&reply->wire, share->folder.processes[i].traced);
    return true;
}

const struct task trace_count_task = {"count", folder_task_begin, count_share, folder_task_end};

bool traced_files_count(struct output_folder *folder, const struct join_columns *columns, struct problems *problems)
{
    if (folder_traced_kinds(folder) == 0)
        return true;
    progress_begin("surveying the traces", 0);
    struct folder_cutter cutter = {folder, .columns = columns};
    struct sharing *sharing = folder_sharing_begin(&trace_count_task, &cutter, problems);
    if (!sharing)
        count_processes(folder, problems);
    struct process *process = folder->processes;
    for (struct wire *wire; sharing && (wire = sharing_next(sharing));) {
        for (folder->traces_have_sites |= wire_number(wire, 0); wire_has_more(wire); process++) {
            WIRE(wire, process->traced);
            for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
                progress_add(process->traced[kind].rows_found);
        }
    }
    progress_end();
    return !sharing || sharing_end(sharing);
}
