#include "cli/formats/definitions/definition_files.h"
#include "common/text_file.h"
#include "counters/plan/request.h"
#include "tests/fuzz/plan_and_evaluate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct problems problems = {0};
    char *text = text_file_clean((const char *)data, size, "definitions", &problems);
    if (text) {
        struct request *request = allocate(1, sizeof *request);
        definition_file_parse(&request->definitions, text, "definitions", &problems);
        request_add_job(request, &(struct selection_spec){0}, NULL, &problems);
        for (size_t i = 0; i < request->definitions.count; i++)
            request_add_name(request, 0, request->definitions.items[i].name, false, NULL);
        plan_and_evaluate(request);
    }
    free(text);
    problems_destroy(&problems);
    return 0;
}
