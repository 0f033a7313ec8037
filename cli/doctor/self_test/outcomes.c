#include "cli/doctor/self_test/outcomes.h"

#include "cli/render/paragraph.h"
#include "common/memory.h"
#include "common/string_list.h"

#include <stdlib.h>

#define LINE_FORMAT "%-11s  %-18s  %-20s  %-14s  %s\n"

struct outcome *outcomes_add(struct outcomes *outcomes, const char *quantity, enum grade grade)
{
    struct outcome *outcome = APPEND(outcomes->items, outcomes->count);
    *outcome = (struct outcome){.check = outcomes->check, .quantity = quantity, .gpu = outcomes->gpu, .grade = grade};
    return outcome;
}

enum grade outcomes_worst(const struct outcomes *outcomes, size_t first)
{
    enum grade worst = GRADE_DOES_NOT_APPLY;
    for (size_t i = first; i < outcomes->count; i++)
        worst = outcomes->items[i].grade > worst ? outcomes->items[i].grade : worst;
    return worst;
}

const char *grade_name(enum grade grade)
{
    static const char *const names[] = {
        [GRADE_DOES_NOT_APPLY] = "n/a", [GRADE_PASSED] = "ok", [GRADE_NOT_RUN] = "NOT RUN", [GRADE_FAILED] = "FAILED"};
    return names[grade];
}

void outcomes_print_header(FILE *out)
{
    fprintf(out, LINE_FORMAT, "check", "quantity", "expected", "measured", "verdict");
}

void outcomes_print(const struct outcomes *outcomes, size_t first, FILE *out)
{
    for (size_t i = first; i < outcomes->count; i++) {
        const struct outcome *outcome = &outcomes->items[i];
        fprintf(out, LINE_FORMAT, outcome->check, outcome->quantity, outcome->expected ? outcome->expected : "-",
                outcome->measured ? outcome->measured : "-", grade_name(outcome->grade));
        if (outcome->remark)
            print_paragraph(out, REMARK_INDENT, outcome->remark);
    }
}

void outcomes_print_summary(const struct outcomes *outcomes, FILE *out)
{
    static const struct {
        enum grade grade;
        const char *words;
    } parts[] = {{GRADE_PASSED, "passed"}, {GRADE_FAILED, "failed"}, {GRADE_NOT_RUN, "not run"}};
    fputs("\nSelf-test:", out);
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        struct string_list checks = {0};
        size_t count = 0;
        for (size_t i = 0; i < outcomes->count; i++) {
            bool is_of_part = outcomes->items[i].grade == parts[part].grade;
            count += is_of_part;
            if (is_of_part && parts[part].grade != GRADE_PASSED)
                string_list_add_once(&checks, outcomes->items[i].check);
        }
        char *names = string_list_join(&checks, ", ");
        fprintf(out, " %zu %s%s%s%s%s", count, parts[part].words, *names ? " (" : "", names, *names ? ")" : "",
                part + 1 < COUNT_OF(parts) ? "," : ".\n");
        free(names);
        string_list_destroy(&checks);
    }
}

void outcomes_destroy(struct outcomes *outcomes)
{
    for (size_t i = 0; i < outcomes->count; i++) {
        free(outcomes->items[i].expected);
        free(outcomes->items[i].measured);
        free(outcomes->items[i].remark);
    }
    free(outcomes->items);
    *outcomes = (struct outcomes){0};
}
