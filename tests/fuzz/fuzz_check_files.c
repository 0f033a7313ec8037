/* The same bytes as a rules file and as a baseline file, each checked against something. */
#include "cli/analysis/check/baseline.h"
#include "cli/analysis/check/rules.h"
#include "common/memory.h"
#include "common/text_file.h"
#include "tests/unit/results_in_memory.h"

static void try_rules(const char *bytes, size_t size, struct verdict *verdict)
{
    static const char table[] = "Kernel_Name,Grid_Size,A,B[0],B[1]\nk,64,1,2,3\nk,128,,0,0\n";
    struct rules rules = {0};
    OWNED char *text = text_file_clean(bytes, size, "input", NULL);
    if (text && rules_parse(&rules, text, "input", NULL)) {
        struct results *results = results_in_memory(table, strlen(table), NULL);
        struct vocabulary *vocabulary = vocabulary_create(results, NULL, NULL);
        check_rules(&rules, results, vocabulary, verdict);
        vocabulary_destroy(vocabulary);
        results_close(results);
    }
    rules_destroy(&rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct verdict verdict = {0};
    struct baseline baseline = {0};
    try_rules((const char *)data, size, &verdict);
    if (baseline_parse(&baseline, (const char *)data, size, "input", NULL, NULL))
        compare_with_baseline(&baseline, &baseline, &(struct tolerances){0}, NULL, &verdict, NULL);
    baseline_destroy(&baseline);
    verdict_destroy(&verdict);
    return 0;
}
