#include "cli/analysis/vocabulary_inside.h"
#include "common/memory.h"

#include <math.h>

enum { USUAL_INPUTS = 32 };

/* Where a variant's operands have their values: in a sample, or else in a group's totals. NaN is none. */
struct values {
    const struct variant *variant;
    struct sample sample;
    const struct group *part;
    long double *totals; /* of the first inputs */
    size_t total_count;
    long double stretch; /* the share by which all times are taken to be longer */
    const struct estimate *estimate;
    const char **lack;
};

static long double read_dispatch(const struct record *dispatch, const struct operand *operand)
{
    if (operand->kind == OPERAND_TIME || operand->kind == OPERAND_COUNTED_TIME)
        return dispatch->has_duration ? dispatch->duration_ns / (dispatch->calls > 1 ? dispatch->calls : 1) : NAN;
    const struct cell *cells = operand->kind == OPERAND_COUNTER  ? dispatch->counters
                               : operand->kind == OPERAND_COLUMN ? dispatch->columns
                                                                 : dispatch->numbers;
    return cells[operand->index].kind == CELL_EMPTY ? NAN : cell_value(&cells[operand->index]);
}

/* Where the calls differ, the medians of two passes may be of two kinds of call. A few outliers do no such harm. */
static bool has_typical_value(const struct shape *shape, size_t counter)
{
    const struct distribution *values = &shape->distributions[counter];
    return !shape->counters[counter].is_estimate ||
           (!shape->has_unlike_work &&
            !samples_disagree(distribution_quantile(values, 0.25), distribution_quantile(values, 0.75)));
}

/* The mean time of the dispatches that measured a counter. Where those have none, the others' stands in. */
static double time_of_tally(const struct shape *shape, size_t counter)
{
    const struct tally *tally = &shape->counters[counter];
    if (tally->count > 0 && !isnan(tally->duration_ns))
        return tally->duration_ns / tally->count;
    return shape->times.count > 0 ? shape->times.total_ns / shape->times.count : NAN;
}

static long double read_median(const struct shape *shape, const struct operand *operand)
{
    if (operand->kind == OPERAND_FIELD)
        return attribute_mean(shape->attributes, operand->index);
    if (operand->kind == OPERAND_COLUMN ||
        (operand->kind == OPERAND_COUNTER && !has_typical_value(shape, operand->index)))
        return NAN;
    const struct distribution *values =
        operand->kind == OPERAND_COUNTER ? &shape->distributions[operand->index] : &shape->times.distribution;
    return values->count > 0 ? distribution_quantile(values, 0.5) : NAN;
}

/* Over the shapes that the totals stand for. */
static double read_counted_time(const struct values *values, size_t counter)
{
    double total_ns = 0;
    for (size_t i = 0; i < values->part->shape_count; i++) {
        const struct shape *shape = values->part->shapes[i];
        bool is_counted = shape->counters && shape->calls > 0;
        for (size_t j = 0; is_counted && j < values->total_count; j++)
            is_counted = shape->counters[values->variant->inputs[j]].count > 0;
        total_ns += is_counted ? time_of_tally(shape, counter) * shape->calls : 0;
    }
    return total_ns / values->estimate->calls;
}

static long double read_mean(const struct values *values, const struct operand *operand)
{
    if (operand->kind == OPERAND_COUNTED_TIME)
        return read_counted_time(values, operand->index) * (1 + values->stretch);
    if (operand->kind == OPERAND_TIME)
        return values->estimate->duration_ns / values->estimate->calls * (1 + values->stretch);
    if (operand->kind == OPERAND_FIELD)
        return attribute_mean(values->estimate->attributes, operand->index);
    bool has_total = operand->kind == OPERAND_COUNTER && operand->input < values->total_count;
    return has_total ? values->totals[operand->input] / values->estimate->calls : NAN;
}

static long double read_operand(const struct values *values, const struct operand *operand)
{
    if (values->sample.is_polluted && operand->kind != OPERAND_FIELD)
        return NAN;
    if (values->sample.dispatch)
        return read_dispatch(values->sample.dispatch, operand);
    return values->sample.shape ? read_median(values->sample.shape, operand) : read_mean(values, operand);
}

static long double read_counter(const struct values *values, size_t counter)
{
    struct operand operand = {OPERAND_COUNTER, .index = counter};
    while (values->variant->inputs[operand.input] != counter)
        operand.input++;
    return read_operand(values, &operand);
}

static bool is_shown_to_be_zero(const struct values *values, const struct missing_term *term)
{
    if (term->is_always_zero || term->proof_count == 0)
        return term->is_always_zero;
    const long double rounding = 1e-15;
    long double whole = read_counter(values, term->proof[0]), rest = whole;
    for (size_t i = 1; i < term->proof_count; i++)
        rest -= read_counter(values, term->proof[i]);
    return fabsl(rest) <= rounding * whole;
}

static double read_place(const void *context, size_t place)
{
    const struct values *values = context;
    const struct operand *operand = &values->variant->operands[place];
    if (operand->kind != OPERAND_MISSING)
        return (double)read_operand(values, operand);
    if (is_shown_to_be_zero(values, &operand->missing))
        return 0;
    if (values->lack)
        *values->lack = operand->missing.note;
    return NAN;
}

enum formula_status metric_of_sample(const struct metric *metric, struct sample sample, double *value)
{
    const struct device *device = sample.dispatch ? sample.dispatch->device : sample.shape->device;
    for (size_t i = 0; metric && i < metric->variant_count; i++) {
        const struct variant *variant = &metric->variants[i];
        if (variant->device != device || !variant->formula)
            continue;
        enum formula_status status =
            formula_compute(variant->formula, read_place, &(struct values){variant, .sample = sample}, value);
        return status == FORMULA_IMPOSSIBLE ? FORMULA_UNMEASURED : status;
    }
    return FORMULA_UNMEASURED;
}

/* With the inputs that give bounds, unless that leaves calls out. Returns how many totals there are, or SIZE_MAX. */
static size_t estimate_inputs(const struct variant *variant, const struct group *part, long double *totals,
                              struct estimate *estimate)
{
    if (!group_estimate(part, variant->inputs, variant->needed_count, totals, estimate))
        return SIZE_MAX;
    if (variant->input_count == variant->needed_count)
        return variant->needed_count;
    struct estimate bounded;
    if (group_estimate(part, variant->inputs, variant->input_count, totals, &bounded) &&
        bounded.calls == estimate->calls)
        return variant->input_count;
    group_estimate(part, variant->inputs, variant->needed_count, totals, estimate);
    return variant->needed_count;
}

/* How far the formula moves from `value` with `input`, by its slope on the steeper side. */
static double effect_of(const struct values *values, double value, long double *input, double margin)
{
    enum { STEPS = 64 };
    if (!(margin > 0))
        return margin;
    long double original = *input;
    double effect = NAN;
    for (int side = -1; side <= 1; side += 2) {
        double moved;
        *input = original + side * margin / STEPS;
        enum formula_status status = formula_compute(values->variant->formula, read_place, values, &moved);
        if (status == FORMULA_OK || status == FORMULA_IMPOSSIBLE)
            effect = fmax(effect, STEPS * fabs(moved - value));
    }
    *input = original;
    return effect;
}

/* Nothing tells how the inputs vary together, so their effects are added as if none cancelled another. */
static double margin_of_formula(struct values values, double value)
{
    const size_t *inputs = values.variant->inputs, count = values.total_count;
    values.lack = NULL;
    double margin = 0;
    for (size_t i = 0; i < values.variant->needed_count; i++)
        margin += effect_of(&values, value, &values.totals[i], group_margin(values.part, inputs, count, i));
    double time_margin = group_margin(values.part, inputs, count, count);
    if (time_margin > 0 && values.estimate->duration_ns > 0)
        margin += effect_of(&values, value, &values.stretch, time_margin / values.estimate->duration_ns);
    return margin;
}

/* Adds shapes of the variant's GPU model to `figure`, if they have a value. */
static bool add_shapes(const struct variant *variant, const struct group *part, struct figure *figure)
{
    long double few[USUAL_INPUTS];
    OWNED long double *many =
        variant->input_count > COUNT_OF(few) ? allocate(variant->input_count, sizeof *many) : NULL;
    long double *totals = many ? many : few;
    struct estimate estimate;
    struct values values = {variant, .part = part, .totals = totals, .estimate = &estimate, .lack = &figure->lack};
    if ((values.total_count = estimate_inputs(variant, part, totals, &estimate)) == SIZE_MAX)
        return false;
    double value = 0;
    enum formula_status status = formula_compute(variant->formula, read_place, &values, &value);
    figure->is_impossible |= status == FORMULA_IMPOSSIBLE;
    if (status == FORMULA_IMPOSSIBLE && figure->calls == 0)
        figure->value = value;
    if (status != FORMULA_OK)
        return false;
    /* A size speaks only for the rows that state it. */
    for (size_t i = 0; variant->kinds == 1U << OPERAND_FIELD && i < variant->operand_count; i++) {
        uint64_t calls = attribute_of(estimate.attributes, variant->operands[i].index).calls;
        estimate.measured = estimate.calls = calls > 0 && calls < estimate.calls ? calls : estimate.calls;
    }
    figure->value = figure->calls > 0 ? figure->value : 0;
    figure->calls += estimate.calls;
    figure->measured += estimate.measured;
    figure->is_estimate |= estimate.is_rough;
    bool is_drawn = estimate.measured < estimate.calls && group_has_draws(part);
    figure->is_drawn |= is_drawn;
    figure->margin +=
        ((is_drawn ? margin_of_formula(values, value) : 0) - figure->margin) * estimate.calls / figure->calls;
    figure->value += (value - figure->value) * ((long double)estimate.calls / figure->calls);
    return true;
}

/* Adds to `figure` the part of the group that ran on the variant's GPU model, if that has a value. */
static bool add_part(const struct variant *variant, const struct group *group, struct figure *figure)
{
    size_t count = 0;
    for (size_t i = 0; variant->formula && i < group->shape_count; i++)
        count += group->shapes[i]->device == variant->device;
    if (count == 0)
        return false;
    bool is_by_shape = variant->kinds == 1U << OPERAND_FIELD, has_value = false;
    if (count == group->shape_count && !is_by_shape)
        return add_shapes(variant, group, figure);
    OWNED struct shape **shapes = allocate(count, sizeof *shapes);
    struct group part = {.shapes = shapes};
    for (size_t i = 0; i < group->shape_count; i++)
        if (group->shapes[i]->device == variant->device)
            part.shapes[part.shape_count++] = group->shapes[i];
    for (size_t i = 0; is_by_shape && i < count; i++)
        has_value |= add_shapes(variant, &(struct group){.shapes = &shapes[i], .shape_count = 1}, figure);
    return is_by_shape ? has_value : add_shapes(variant, &part, figure);
}

struct figure metric_of_group(const struct metric *metric, const struct group *group)
{
    struct figure figure = {0};
    for (size_t i = 0; metric && i < metric->variant_count; i++)
        add_part(&metric->variants[i], group, &figure);
    if (figure.is_impossible && !figure.lack)
        figure.lack = "Its counters disagree";
    return figure;
}

void metric_add_notes(const struct metric *metric, struct group *const *groups, size_t count, struct string_list *notes)
{
    for (const struct variant *variant = metric->variants; variant < metric->variants + metric->variant_count;
         variant++) {
        for (size_t i = 0; i < count && (variant->notes.count > 0 || variant->kinds >> OPERAND_MISSING); i++) {
            struct figure figure = {0};
            bool is_shown = add_part(variant, groups[i], &figure);
            for (size_t n = 0; is_shown && n < variant->notes.count; n++)
                string_list_add_once(notes, variant->notes.items[n]);
            if (figure.lack)
                string_list_add_once(notes, figure.lack);
        }
    }
}

bool metric_describes_launch(const struct metric *metric)
{
    unsigned kinds = 0;
    for (size_t i = 0; metric && i < metric->variant_count; i++)
        kinds |= metric->variants[i].kinds;
    return kinds == 1U << OPERAND_FIELD;
}

bool metric_uses(const struct metric *metric, size_t counter)
{
    for (size_t i = 0; i < metric->variant_count; i++)
        for (size_t j = 0; j < metric->variants[i].input_count; j++)
            if (metric->variants[i].inputs[j] == counter)
                return true;
    return false;
}
