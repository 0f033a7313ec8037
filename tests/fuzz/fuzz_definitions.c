#include "cli/analysis/report/rulebook.h"
#include "cli/formats/definitions/definition_files.h"
#include "common/text_file.h"
#include "counters/plan/request.h"
#include "tests/fuzz/as_file.h"
#include "tests/fuzz/plan_and_evaluate.h"
#include "tests/unit/results_in_memory.h"

static bool is_detected(const char *kind)
{
    return *kind != 'x';
}

/* The conditions and sentences of findings are read only for a report. */
static void try_findings(const char *text, struct problems *problems)
{
    static const char table[] = "Kernel_Name,Grid_Size,A,TCC_HIT\nk,64,1,2\n";
    SCOPED(string_list) files = {0};
    string_list_add(&files, as_file(text, strlen(text)));
    struct results *results = results_in_memory(table, strlen(table), NULL);
    struct vocabulary *vocabulary = vocabulary_create(results, &files, problems);
    if (vocabulary)
        rulebook_destroy(rulebook_create(vocabulary, is_detected, problems));
    vocabulary_destroy(vocabulary);
    results_close(results);
}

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
        if (strstr(text, "finding ") || strstr(text, "verdict "))
            try_findings(text, &problems);
    }
    free(text);
    problems_destroy(&problems);
    return 0;
}
