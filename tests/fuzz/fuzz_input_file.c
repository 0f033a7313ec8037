#include "cli/launch/request/input_file.h"
#include "common/text_file.h"
#include "tests/fuzz/plan_and_evaluate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct problems problems = {0};
    char *text = text_file_clean((const char *)data, size, "input", &problems);
    if (text) {
        struct request *request = allocate(1, sizeof *request);
        request->has_fixed_passes = request->channels_span_xccs = size % 2;
        input_file_parse(request, text, "input", &problems);
        plan_and_evaluate(request);
    }
    free(text);
    problems_destroy(&problems);
    return 0;
}
