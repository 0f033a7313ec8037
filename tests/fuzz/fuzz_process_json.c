#include "cli/results/runs/process_reader.h"
#include "common/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct output_folder folder = {.rocm_version = ""};
    struct process *process = APPEND(folder.processes, folder.process_count);
    process->path = copy_string("input");
    APPEND(process->files, process->file_count)->name = "pmc_perf_0.csv";
    process_json_parse((const char *)data, size, process, &folder, NULL);
    output_folder_release(&folder);
    return 0;
}
