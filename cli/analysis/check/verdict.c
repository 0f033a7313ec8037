#include "cli/analysis/check/verdict.h"

#include "common/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct check_case *verdict_add_case(struct verdict *verdict, char *name)
{
    struct check_case *check_case = allocate(1, sizeof *check_case);
    check_case->name = name;
    return *APPEND(verdict->cases, verdict->case_count) = check_case;
}

static void add_finding(struct check_case *check_case, enum outcome outcome, const char *format, va_list arguments)
{
    struct text finding = {0};
    text_format_list(&finding, format, arguments);
    string_list_take(&check_case->findings, text_release(&finding));
    if (outcome > check_case->outcome)
        check_case->outcome = outcome;
}

void check_case_add(struct check_case *check_case, enum outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_finding(check_case, outcome, format, arguments);
    va_end(arguments);
}

void verdict_set_unsound(struct verdict *verdict, const char *format, ...)
{
    if (!verdict->whole_run)
        verdict->whole_run = verdict_add_case(verdict, copy_string("the run as a whole"));
    va_list arguments;
    va_start(arguments, format);
    add_finding(verdict->whole_run, OUTCOME_UNJUDGED, format, arguments);
    va_end(arguments);
}

size_t verdict_count(const struct verdict *verdict, enum outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < verdict->case_count; i++)
        count += verdict->cases[i]->outcome == outcome;
    return count;
}

enum outcome verdict_outcome(const struct verdict *verdict)
{
    if (!verdict->whole_run && verdict_count(verdict, OUTCOME_FAILED) > 0)
        return OUTCOME_FAILED;
    return verdict_count(verdict, OUTCOME_UNJUDGED) > 0 ? OUTCOME_UNJUDGED : OUTCOME_PASSED;
}

void verdict_destroy(struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->case_count; i++) {
        free(verdict->cases[i]->name);
        string_list_destroy(&verdict->cases[i]->findings);
        free(verdict->cases[i]);
    }
    free(verdict->cases);
    free(verdict->title);
    string_list_destroy(&verdict->notes);
}

struct figure_text format_figure(long double value)
{
    struct figure_text figure;
    bool is_whole = value == floorl(value) && fabsl(value) <= UINT64_MAX;
    snprintf(figure.text, sizeof figure.text, is_whole ? "%.0Lf" : "%.10Lg", value);
    return figure;
}

char *describe_launch(const char *kernel, uint64_t grid_size, uint64_t workgroup_size)
{
    struct text text = {0};
    text_append(&text, kernel);
    if (grid_size > 0)
        text_format(&text, ", grid %" PRIu64, grid_size);
    if (workgroup_size > 0)
        text_format(&text, ", workgroup %" PRIu64, workgroup_size);
    return text_release(&text);
}
