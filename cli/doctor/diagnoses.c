#include "cli/doctor/diagnoses.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

void findings_add(struct findings *findings, enum verdict verdict, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_printable(format, arguments);
    va_end(arguments);
    *APPEND(findings->items, findings->count) = (struct finding){.verdict = verdict, .topic = topic, .text = text};
}

void findings_remedy(struct findings *findings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    findings->items[findings->count - 1].remedy = format_printable(format, arguments);
    va_end(arguments);
}

size_t findings_count_problems(const struct findings *findings)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += findings->items[i].verdict == VERDICT_PROBLEM;
    return count;
}

const char *verdict_word(enum verdict verdict)
{
    static const char *const words[] = {[VERDICT_OK] = "ok", [VERDICT_NOTE] = "note", [VERDICT_PROBLEM] = "PROBLEM"};
    return words[verdict];
}

void findings_print(const struct findings *findings, FILE *out)
{
    for (const struct finding *finding = findings->items; finding < findings->items + findings->count; finding++) {
        fprintf(out, "%-8s %-12s %s\n", verdict_word(finding->verdict), finding->topic, finding->text);
        if (finding->remedy)
            fprintf(out, "%-8s %-12s %s\n", "", "  to mend:", finding->remedy);
    }
}

void findings_destroy(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->items[i].text);
        free(findings->items[i].remedy);
    }
    free(findings->items);
    *findings = (struct findings){0};
}
