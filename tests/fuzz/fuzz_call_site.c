#include "cli/results/symbols/symbolizer.h"
#include "common/memory.h"

#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *cell = copy_bytes((const char *)bytes, length);
    struct symbolizer *symbolizer = symbolizer_create();
    symbolizer_name(symbolizer, cell, NULL);
    symbolizer_destroy(symbolizer);
    free(cell);
    return 0;
}
