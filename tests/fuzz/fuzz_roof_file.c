#include "cli/formats/roof_file.h"
#include "common/memory.h"
#include "tests/fuzz/as_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    SCOPED(roof_file) file = {0};
    SCOPED(problems) problems = {0};
    SCOPED(text) again = {0};
    if (roof_file_read(&file, as_file(bytes, length), &problems))
        roof_file_append(&again, file.rows);
    return 0;
}
