#include "counters/plan/request_text.h"
#include "tests/fuzz/plan_and_evaluate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_bytes((const char *)data, size);
    struct request *request = allocate(1, sizeof *request);
    request_text_parse(request, text, NULL);
    plan_and_evaluate(request);
    free(text);
    return 0;
}
