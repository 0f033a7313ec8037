#include "cli/analysis/check/verdict.h"

#include "common/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct check_case *verdict_add_case(struct verdict *verdict, char *name)
{
    struct check_case *check_case = allocate(1, sizeof *check_case);
    check_case->name = name;
    return *APPEND(verdict->cases, verdict->case_count) = check_case;
}

void check_case_add(struct check_case *check_case, enum outcome outcome, const char *format, ...)
{
    struct text finding = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&finding, format, arguments);
    va_end(arguments);
    string_list_take(&check_case->findings, text_release(&finding));
    if (outcome > check_case->outcome)
        check_case->outcome = outcome;
}

struct check_case *verdict_whole_run(struct verdict *verdict)
{
    if (!verdict->whole_run)
        verdict->whole_run = verdict_add_case(verdict, copy_string("the run as a whole"));
    return verdict->whole_run;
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

struct aggregate *check_aggregate_create(const struct results *results)
{
    /* More than a report's, since shapes that are taken together cannot be judged. */
    const struct aggregate_options options = {.grouping = GROUP_BY_SHAPE,
                                              .medians = true,
                                              .clean_times = true,
                                              .memory_budget = (size_t)8 * AGGREGATE_MEMORY_BUDGET};
    return aggregate_create(results, &options);
}

void check_find_gaps(const struct results *results, struct group *const *groups, size_t group_count,
                     struct string_list *gaps)
{
    const struct results_description *description = results_describe(results);
    for (size_t i = 0; i < description->missing.count; i++) {
        OWNED char *gap = gap_describe(&description->missing.items[i]);
        string_list_take(gaps, format_string("%s is partial: %s", description->path, gap));
    }
    if (group_count == 0)
        string_list_take(gaps, format_string("%s has no dispatch%s", description->path,
                                             description->rows_read > 0 ? " that the selection takes" : "es"));
    bool has_clean_row = false, has_lost_detail = false;
    for (size_t i = 0; i < group_count; i++) {
        const struct shape *shape = groups[i]->shapes[0];
        has_clean_row |= shape->polluted < shape->rows;
        has_lost_detail |= shape->mixed;
    }
    if (group_count > 0 && !has_clean_row)
        string_list_take(gaps, format_string("%s has only dispatches that are flagged " POLLUTING_FLAGS
                                             ", whose counts may hold other work; run it with the GPU to itself",
                                             description->path));
    if (has_lost_detail)
        string_list_take(gaps, format_string("%s has too many launch shapes to keep apart; select fewer with --kernels",
                                             description->path));
}

char *describe_pollution(uint64_t dispatches)
{
    return format_string("%" PRIu64 " dispatch%s left out, being flagged " POLLUTING_FLAGS, dispatches,
                         dispatches == 1 ? " is" : "es are");
}

char *describe_devices(const struct device *devices, size_t count)
{
    struct text text = {0};
    for (size_t i = 0; i < count; i++)
        text_format(&text, "%s%s%s%s", i == 0 ? " on " : " and ", devices[i].product, *devices[i].product ? ", " : "",
                    devices[i].arch);
    return text_release(&text);
}
