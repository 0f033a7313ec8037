#include "cli/analysis/check/term.h"

#include "cli/analysis/check/baseline.h"
#include "cli/analysis/check/verdict.h"
#include "cli/analysis/unlike_work.h"
#include "cli/formats/columns.h"
#include "cli/formats/definitions/installed_rocm.h"
#include "common/memory.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

struct operand {
    enum { OPERAND_UNKNOWN, OPERAND_COUNTER, OPERAND_COLUMN, OPERAND_ATTRIBUTE, OPERAND_TIME, OPERAND_METRIC } kind;
    size_t index;
    struct expression *formula; /* these two for a metric */
    struct term *metric;
};

struct term {
    const struct expression *expression;
    struct operand *operands; /* for each of its names */
};

void vocabulary_init(struct vocabulary *vocabulary, const struct results *results, struct problems *problems)
{
    const struct results_description *description = results_describe(results);
    *vocabulary = (struct vocabulary){.results = results, .problems = problems};
    if (description->device_count != 1)
        return;
    device_describe_chip(description->devices, &vocabulary->chip);
    installed_rocm_add_news(&vocabulary->installed, &vocabulary->chip, 1, problems);
    vocabulary->catalog = catalog_create(description->devices->arch, &vocabulary->installed);
}

void vocabulary_release(struct vocabulary *vocabulary)
{
    catalog_destroy(vocabulary->catalog);
    definitions_destroy(&vocabulary->installed);
}

static struct operand find_recorded(const struct results *results, const char *name)
{
    const struct results_description *description = results_describe(results);
    unsigned role = role_of_column(slice_of(name));
    size_t counter = results_find_counter(results, name), column = results_find_column(results, name);
    if (counter != RESULTS_NONE)
        return (struct operand){.kind = OPERAND_COUNTER, .index = counter};
    if (column != RESULTS_NONE)
        return (struct operand){.kind = OPERAND_COLUMN, .index = column};
    if (role < NUMBER_FIELD_COUNT && description->has_field[role])
        return (struct operand){.kind = OPERAND_ATTRIBUTE, .index = role};
    if ((role == ROLE_DURATION || strcasecmp(name, TIME_FIGURE) == 0) &&
        (description->has_field[FIELD_START_NS] || description->is_summary))
        return (struct operand){.kind = OPERAND_TIME};
    return (struct operand){.kind = OPERAND_UNKNOWN};
}

static bool is_recorded(void *results, const char *name)
{
    return find_recorded(results, name).kind != OPERAND_UNKNOWN;
}

static void note_corrections(const struct vocabulary *vocabulary, const char *name)
{
    struct string_list notes = {0};
    catalog_note_corrections(vocabulary->catalog, name, false, &notes);
    for (size_t i = 0; i < notes.count; i++)
        problems_add(vocabulary->problems, PROBLEM_NOTE, NULL, "%s", notes.items[i]);
    string_list_destroy(&notes);
}

static struct operand derive(const struct vocabulary *vocabulary, const char *name, struct string_list *unknown)
{
    struct operand operand = {.kind = OPERAND_UNKNOWN};
    char *text = vocabulary->catalog ? catalog_formula_over_columns(vocabulary->catalog, &vocabulary->chip, name,
                                                                    is_recorded, (void *)vocabulary->results)
                                     : NULL;
    char *error = NULL;
    operand.formula = text ? expression_create(text, DIALECT_PLAIN, &error) : NULL;
    if (operand.formula) {
        note_corrections(vocabulary, name);
        operand.kind = OPERAND_METRIC;
        operand.metric = term_create(operand.formula, &(struct vocabulary){.results = vocabulary->results}, unknown);
    } else {
        string_list_add_once(unknown, name);
    }
    free(error);
    free(text);
    return operand;
}

struct term *term_create(const struct expression *expression, const struct vocabulary *vocabulary,
                         struct string_list *unknown)
{
    struct term *term = allocate(1, sizeof *term);
    term->expression = expression;
    term->operands = allocate(expression_name_count(expression), sizeof *term->operands);
    for (size_t i = 0; i < expression_name_count(expression); i++) {
        term->operands[i] = find_recorded(vocabulary->results, expression_name(expression, i));
        if (term->operands[i].kind == OPERAND_UNKNOWN)
            term->operands[i] = derive(vocabulary, expression_name(expression, i), unknown);
    }
    return term;
}

void term_destroy(struct term *term)
{
    for (size_t i = 0; i < expression_name_count(term->expression); i++) {
        if (term->operands[i].kind == OPERAND_METRIC) {
            term_destroy(term->operands[i].metric);
            expression_destroy(term->operands[i].formula);
        }
    }
    free(term->operands);
    free(term);
}

static bool read_dispatch(const struct operand *operand, const struct record *dispatch, double *value)
{
    if (operand->kind == OPERAND_TIME) {
        *value = dispatch->duration_ns / (dispatch->calls > 1 ? dispatch->calls : 1);
        return dispatch->has_duration;
    }
    const struct cell *cells = operand->kind == OPERAND_COUNTER  ? dispatch->counters
                               : operand->kind == OPERAND_COLUMN ? dispatch->columns
                                                                 : dispatch->numbers;
    *value = (double)cell_value(&cells[operand->index]);
    return cells[operand->index].kind != CELL_EMPTY;
}

/* Where the calls differ, the medians of two passes may be of two kinds of call. A few outliers do no such harm. */
static bool has_typical_value(const struct shape *shape, size_t counter)
{
    const struct distribution *values = &shape->distributions[counter];
    return !shape->counters[counter].is_estimate ||
           (!shape->has_unlike_work &&
            !samples_disagree(distribution_quantile(values, 0.25), distribution_quantile(values, 0.75)));
}

static bool read_shape(const struct operand *operand, const struct shape *shape, double *value)
{
    if (operand->kind == OPERAND_ATTRIBUTE) {
        *value = shape_attribute(shape, operand->index);
        return !isnan(*value);
    }
    if (operand->kind == OPERAND_COLUMN ||
        (operand->kind == OPERAND_COUNTER && !has_typical_value(shape, operand->index)))
        return false;
    const struct distribution *values =
        operand->kind == OPERAND_TIME ? &shape->times.distribution : &shape->distributions[operand->index];
    *value = values->count > 0 ? (double)distribution_quantile(values, 0.5) : 0;
    return values->count > 0;
}

struct evaluation {
    const struct term *term;
    struct sample sample;
    bool metric_divides_by_zero;
};

static bool look_up(void *context, size_t index, const char *name, double *value)
{
    (void)name;
    struct evaluation *evaluation = context;
    const struct operand *operand = &evaluation->term->operands[index];
    if (operand->kind == OPERAND_UNKNOWN)
        return false;
    if (operand->kind == OPERAND_METRIC) {
        enum expression_status status = term_evaluate(operand->metric, evaluation->sample, value);
        evaluation->metric_divides_by_zero |= status == EXPRESSION_DIVISION_BY_ZERO;
        return status == EXPRESSION_OK;
    }
    if (evaluation->sample.is_polluted && operand->kind != OPERAND_ATTRIBUTE)
        return false;
    return evaluation->sample.dispatch ? read_dispatch(operand, evaluation->sample.dispatch, value)
                                       : read_shape(operand, evaluation->sample.shape, value);
}

enum expression_status term_evaluate(const struct term *term, struct sample sample, double *value)
{
    struct evaluation evaluation = {.term = term, .sample = sample};
    enum expression_status status = expression_evaluate(term->expression, look_up, &evaluation, value);
    return evaluation.metric_divides_by_zero ? EXPRESSION_DIVISION_BY_ZERO : status;
}

void term_describe(const struct term *term, struct sample sample, struct text *out)
{
    struct evaluation evaluation = {.term = term, .sample = sample};
    for (size_t i = 0; i < expression_name_count(term->expression); i++) {
        double value;
        if (look_up(&evaluation, i, NULL, &value))
            text_format(out, ", %s = %s", expression_name(term->expression, i), format_figure(value).text);
    }
}
