#include "cli/extras/mummi/mummi.h"
#include "tests/fuzz/as_file.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct mummi_runs runs = {0};
    struct problems problems = {0};
    mummi_read_page(&runs, as_file(bytes, length), length % 2 ? "l3_tcm" : NULL, &problems);
    mummi_runs_destroy(&runs);
    problems_destroy(&problems);
    return 0;
}
