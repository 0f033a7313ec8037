#include "counters/cpu/renames.h"

#include <stdint.h>
#include <stdlib.h>

#include "common/text_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct renames renames = {0};
    struct string_list others = {0};
    char *text = text_file_clean((const char *)bytes, length, "renames", NULL);
    renames_parse(&renames, text ? text : "", "renames", NULL);
    free(text);
    renames_alternatives(&renames, "p::A:u", &others);
    renames_find_removal(&renames, "A");
    string_list_destroy(&others);
    renames_destroy(&renames);
    return 0;
}
