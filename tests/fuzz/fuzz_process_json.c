#include "cli/results/runs/folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct output_folder folder = {.rocm_version = ""};
    output_folder_add(&folder, "input", (const char *)data, size, NULL);
    output_folder_destroy(&folder);
    return 0;
}
