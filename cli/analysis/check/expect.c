/* The check of a result against rules. */
#include "cli/analysis/check/rules.h"
#include "cli/results/runs/gaps.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"

#include <inttypes.h>

enum { EXAMPLE_LIMIT = 3, MISSPELLING_LIMIT = 2 };

enum answer { ANSWER_HOLDS, ANSWER_BROKEN, ANSWER_UNDEFINED, ANSWER_UNMEASURED, ANSWER_COUNT };

struct trial {
    const struct condition *condition;
    struct vocabulary *vocabulary;
    const struct metric *terms[CONDITION_TERM_LIMIT];
    struct string_list unknown;
    uint64_t matched, by_medians;
    uint64_t answers[ANSWER_COUNT];
    struct string_list examples[ANSWER_COUNT];
    struct string_map judged_shapes; /* those with a dispatch that had all the counters */
};

struct judged_shape {
    const char *kernel; /* the results keep one copy of each name */
    uint64_t grid_size, workgroup_size;
    const struct device *device;
};

static enum answer evaluate(const struct trial *trial, struct sample sample, double *values)
{
    bool is_undefined = false;
    for (size_t i = 0; i < trial->condition->terms.count; i++) {
        enum formula_status status = metric_of_sample(trial->terms[i], sample, &values[i]);
        if (status == FORMULA_UNMEASURED)
            return ANSWER_UNMEASURED;
        is_undefined |= status == FORMULA_UNDEFINED;
    }
    return is_undefined ? ANSWER_UNDEFINED : condition_holds(trial->condition, values) ? ANSWER_HOLDS : ANSWER_BROKEN;
}

static void append_place(struct text *out, struct sample sample, const struct judged_shape *key)
{
    const struct cell *numbers = sample.dispatch ? sample.dispatch->numbers : NULL;
    if (numbers && numbers[FIELD_RANK].kind != CELL_EMPTY)
        text_format(out, "rank %" PRIu64 ", ", numbers[FIELD_RANK].count);
    if (numbers && numbers[FIELD_DISPATCH_ID].kind != CELL_EMPTY)
        text_format(out, "Dispatch_ID %" PRIu64 ", ", numbers[FIELD_DISPATCH_ID].count);
    append_kernel_name(out, key->kernel, strlen(key->kernel));
    OWNED char *sizes = describe_launch("", key->grid_size, key->workgroup_size);
    text_format(out, "%s: ", sizes);
}

static const char *why_unmeasured(const struct shape *shape)
{
    if (shape->polluted == shape->rows)
        return "all its dispatches are flagged " POLLUTING_FLAGS "; run it with the GPU to itself";
    return "not all of its counters were measured, or only in dispatches that did unlike work; --passes kernel or "
           "replay gets "
           "them all";
}

static char *describe_answer(const struct trial *trial, struct sample sample, const struct judged_shape *key,
                             enum answer answer, const double *values)
{
    struct text text = {0};
    SCOPED(text) operands = {0};
    append_place(&text, sample, key);
    const struct condition *condition = trial->condition;
    for (size_t i = 0; i < condition->terms.count && answer == ANSWER_BROKEN; i++)
        text_format(&text, "%s%s%s ", i > 0 ? condition->relations[i - 1]->sign : "", i > 0 ? " " : "",
                    format_figure(values[i]).text);
    for (size_t i = 0; i < condition->names.count; i++) {
        const char *name = condition->names.items[i];
        double value;
        if (metric_of_sample(metric_find(trial->vocabulary, name, FOR_DISPATCHES), sample, &value) == FORMULA_OK)
            text_format(&operands, ", %s = %s", name, format_figure(value).text);
    }
    text_append(&text, answer == ANSWER_BROKEN      ? "is false"
                       : answer == ANSWER_UNDEFINED ? "it divides by zero"
                                                    : why_unmeasured(sample.shape));
    if (operands.length > 0 && answer != ANSWER_UNMEASURED)
        text_format(&text, " (%s%s)", sample.dispatch ? "" : "medians: ", text_string(&operands) + strlen(", "));
    return text_release(&text);
}

static void record(struct trial *trial, struct sample sample, const struct judged_shape *key, enum answer answer,
                   const double *values)
{
    if (trial->answers[answer]++ < EXAMPLE_LIMIT && answer != ANSWER_HOLDS)
        string_list_take(&trial->examples[answer], describe_answer(trial, sample, key, answer, values));
}

static void try_dispatch(struct trial *trial, struct sample sample)
{
    const struct record *dispatch = sample.dispatch;
    trial->matched += dispatch->calls;
    double values[CONDITION_TERM_LIMIT] = {0};
    enum answer answer = evaluate(trial, sample, values);
    if (answer == ANSWER_UNMEASURED)
        return;
    struct judged_shape key = {dispatch->kernel, dispatch->numbers[FIELD_GRID_SIZE].count,
                               dispatch->numbers[FIELD_WORKGROUP_SIZE].count, dispatch->device};
    string_map_insert(&trial->judged_shapes, &key, sizeof key, NULL);
    record(trial, sample, &key, answer, values);
}

static void try_medians(struct trial *trial, const struct shape *shape)
{
    struct judged_shape key = {shape->kernel, shape->grid_size, shape->workgroup_size, shape->device};
    if (string_map_find(&trial->judged_shapes, &key, sizeof key))
        return;
    double values[CONDITION_TERM_LIMIT] = {0};
    struct sample sample = {.shape = shape};
    record(trial, sample, &key, evaluate(trial, sample, values), values);
    trial->by_medians++;
}

static void explain_unknown(const char *name, struct vocabulary *vocabulary,
                            const struct results_description *description, struct check_case *check_case)
{
    const struct definition *metric = catalog_find(vocabulary_catalog(vocabulary), name);
    if (metric && metric->kind == DEFINITION_METRIC && !catalog_is_builtin(vocabulary_catalog(vocabulary), metric) &&
        metric->rank == RANK_USER && !metric_find(vocabulary, name, FOR_DISPATCHES)) {
        check_case_add(check_case, OUTCOME_UNJUDGED, "%s is missing: %s", name, vocabulary_failure(vocabulary));
        return;
    }
    const char *nearest = NULL;
    size_t least = MISSPELLING_LIMIT + 1;
    for (size_t i = 0; i < description->counter_count; i++) {
        size_t distance = spelling_distance(name, description->counters[i].name);
        if (distance < least) {
            least = distance;
            nearest = description->counters[i].name;
        }
    }
    check_case_add(check_case, OUTCOME_UNJUDGED,
                   "%s is missing: the run did not count it, or all that it follows from%s%s", name,
                   nearest ? "; the nearest is " : "", nearest ? nearest : "");
}

static void conclude(const struct trial *trial, const struct results *results, struct check_case *check_case)
{
    static const enum outcome outcomes[] = {[ANSWER_BROKEN] = OUTCOME_FAILED,
                                            [ANSWER_UNDEFINED] = OUTCOME_UNJUDGED,
                                            [ANSWER_UNMEASURED] = OUTCOME_UNJUDGED};
    if (trial->matched == 0)
        check_case_add(check_case, OUTCOME_UNJUDGED, "it matches no dispatch; pmctap report lists the kernels");
    for (size_t i = 0; i < trial->unknown.count; i++)
        explain_unknown(trial->unknown.items[i], trial->vocabulary, results_describe(results), check_case);
    if (check_case->outcome != OUTCOME_PASSED)
        return;

    for (enum answer answer = ANSWER_BROKEN; answer < ANSWER_COUNT; answer++) {
        for (size_t i = 0; i < trial->examples[answer].count; i++)
            check_case_add(check_case, outcomes[answer], "%s", trial->examples[answer].items[i]);
        if (trial->answers[answer] > EXAMPLE_LIMIT)
            check_case_add(check_case, outcomes[answer], "and %" PRIu64 " more like these",
                           trial->answers[answer] - EXAMPLE_LIMIT);
    }
    if (check_case->outcome != OUTCOME_PASSED)
        return;
    uint64_t single = trial->answers[ANSWER_HOLDS] - trial->by_medians;
    if (single > 0)
        check_case_add(check_case, OUTCOME_PASSED, "holds for %" PRIu64 " dispatch%s%s", single,
                       single == 1 ? "" : "es",
                       single < trial->matched ? ", which are those that have all its counters" : "");
    if (trial->by_medians > 0)
        check_case_add(check_case, OUTCOME_PASSED,
                       "holds for the medians of %" PRIu64 " launch shape%s, whose counters are from different passes",
                       trial->by_medians, plural(trial->by_medians));
}

static void trial_destroy(struct trial *trial)
{
    for (size_t i = 0; i < ANSWER_COUNT; i++)
        string_list_destroy(&trial->examples[i]);
    string_list_destroy(&trial->unknown);
    string_map_destroy(&trial->judged_shapes);
}

static void trial_init(struct trial *trial, const struct condition *condition, struct vocabulary *vocabulary)
{
    *trial = (struct trial){.condition = condition, .vocabulary = vocabulary};
    bool is_bound = true;
    for (size_t i = 0; i < condition->terms.count; i++) {
        trial->terms[i] = metric_find_formula(vocabulary, condition->terms.items[i], FOR_DISPATCHES);
        is_bound &= trial->terms[i] != NULL;
    }
    for (size_t i = 0; i < condition->names.count && !is_bound; i++)
        if (!metric_find(vocabulary, condition->names.items[i], FOR_DISPATCHES))
            string_list_add_once(&trial->unknown, condition->names.items[i]);
}

static void judge_whole_run(const struct results *results, struct group *const *groups, size_t group_count,
                            struct verdict *verdict)
{
    SCOPED(string_list) gaps = {0};
    check_find_gaps(results, groups, group_count, &gaps);
    for (size_t i = 0; i < gaps.count; i++)
        verdict_set_unsound(verdict, "%s", gaps.items[i]);
    uint64_t polluted = 0;
    for (size_t i = 0; i < group_count; i++)
        polluted += groups[i]->polluted;
    OWNED char *pollution = describe_pollution(polluted);
    if (polluted > 0)
        string_list_take(&verdict->notes, format_string("%s.", pollution));
}

bool check_rules(const struct rules *rules, struct results *results, struct vocabulary *vocabulary,
                 struct verdict *verdict)
{
    OWNED struct trial *trials = allocate(rules->count, sizeof *trials);
    for (size_t i = 0; i < rules->count; i++)
        trial_init(&trials[i], &rules->items[i].condition, vocabulary);
    SCOPED(rule_index) index = rule_index_create(rules);
    struct aggregate *aggregate = check_aggregate_create(results);
    const struct record *dispatch;
    enum results_status status;
    while ((status = results_next(results, &dispatch)) == RESULTS_RECORD) {
        aggregate_add(aggregate, dispatch);
        struct sample sample = {.dispatch = dispatch, .is_polluted = dispatch_is_polluted(dispatch)};
        struct rule_list matching = rule_index_find(&index, dispatch->kernel, dispatch->kernel_index);
        for (size_t i = 0; i < matching.count; i++)
            try_dispatch(&trials[matching.items[i]], sample);
    }

    size_t group_count;
    struct group *const *groups = aggregate_finish(aggregate, &group_count, NULL);
    judge_whole_run(results, groups, group_count, verdict);
    for (size_t i = 0; i < group_count; i++) {
        const struct shape *shape = groups[i]->shapes[0];
        struct rule_list matching = rule_index_find(&index, shape->kernel, shape->kernel_index);
        for (size_t j = 0; j < matching.count && !shape->mixed; j++)
            try_medians(&trials[matching.items[j]], shape);
    }
    for (size_t i = 0; i < rules->count; i++) {
        conclude(&trials[i], results,
                 verdict_add_case(verdict, format_string("line %zu: %s", rules->items[i].line, rules->items[i].text)));
        trial_destroy(&trials[i]);
    }
    aggregate_destroy(aggregate);
    return status == RESULTS_END;
}
