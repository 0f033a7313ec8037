/* From samples or provided values to a number. This runs for every column of every row, and allocates nothing. */
#include "counters/metrics/formula.h"

#include <math.h>
#include <string.h>

/* A share that is shown in whole percent still reads 0 or 100 this far out. */
#define SHARE_ROUNDING 0.5

struct evaluation {
    const struct formula_set *set;
    const struct samples *samples;
    value_reader *read;
    const void *context;
    uint32_t at[DIMENSION_COUNT];
    bool is_missing;
    bool divided_by_zero;
    bool is_impossible;
    bool rounds_differences; /* to zero, where a part passes its whole by no more than a share may */
};

struct sample_span {
    const uint64_t *values;
    uint32_t count;
};

static inline struct sample_span samples_of(struct evaluation *evaluation, int counter, uint32_t instance)
{
    const struct counter_place *place = &evaluation->samples->places[counter];
    instance_set below = ((instance_set)1 << instance) - 1;
    /* Mostly all instances are there, and counting bits is slow on processors without an instruction for it. */
    uint32_t rank = (place->instances & below) == below ? instance : instance_set_count(place->instances & below);
    const uint32_t *first = evaluation->samples->first + place->first_event + rank;
    evaluation->is_missing |= first[0] == first[1];
    return (struct sample_span){evaluation->samples->values + first[0], first[1] - first[0]};
}

static const struct chip_block *block_of(const struct evaluation *evaluation, int counter)
{
    return &evaluation->set->blocks[evaluation->set->counters[counter].block];
}

/* How many of a counter's first `count` instances exist. The last ones do not if they have no samples, while the others
 * have one for every compute unit. */
static inline uint32_t count_existing(const struct evaluation *evaluation, int counter, uint32_t count)
{
    const uint32_t *first = evaluation->samples->first + evaluation->samples->places[counter].first_event;
    while (count > 1 && first[count - 1] == first[count] && !block_of(evaluation, counter)->is_l2 &&
           first[count] - first[0] >= evaluation->set->chip.device.compute_units)
        count--;
    return count;
}

static inline uint32_t count_instances(const struct evaluation *evaluation, int counter)
{
    return count_existing(evaluation, counter, block_of(evaluation, counter)->instances);
}

static inline uint64_t sum_channel(struct evaluation *evaluation, int counter, uint32_t instance, uint32_t xcc)
{
    struct sample_span span = samples_of(evaluation, counter, instance);
    if (xcc != EVERY_XCC) {
        evaluation->is_missing |= span.count % evaluation->set->chip.device.xccs != 0;
        span.count /= evaluation->set->chip.device.xccs;
        span.values += (size_t)xcc * span.count;
    }
    uint64_t sum = 0;
    for (uint32_t i = 0; i < span.count; i++)
        sum += span.values[i];
    return sum;
}

static inline uint64_t sum_counter(struct evaluation *evaluation, const struct formula *formula)
{
    if (formula->kind == FORMULA_CHANNEL)
        return sum_channel(evaluation, formula->counter, formula->index, formula->xcc);
    /* All instances were asked for, so their samples follow each other. */
    uint32_t count = count_instances(evaluation, formula->counter);
    const uint32_t *first = evaluation->samples->first + evaluation->samples->places[formula->counter].first_event;
    bool lacks_one = false;
    for (uint32_t i = 0; i < count; i++)
        lacks_one |= first[i] == first[i + 1];
    evaluation->is_missing |= lacks_one;
    uint64_t sum = 0;
    for (uint32_t i = first[0]; i < first[count]; i++)
        sum += evaluation->samples->values[i];
    return sum;
}

/* Takes `factor` out of `*count`, if it is in there. */
static uint32_t take_factor(uint32_t *count, uint32_t factor)
{
    if (factor == 0 || *count % factor != 0)
        return 1;
    *count /= factor;
    return factor;
}

/* aqlprofile does not say along which dimensions it sampled a block, but the number of samples does. */
static void measure_counter(struct evaluation *evaluation, int counter, uint32_t *sizes)
{
    const struct chip *chip = &evaluation->set->chip;
    uint32_t count = samples_of(evaluation, counter, 0).count;
    sizes[DIMENSION_INSTANCE] = count_instances(evaluation, counter);
    sizes[DIMENSION_XCC] = take_factor(&count, chip->device.xccs);
    sizes[DIMENSION_SHADER_ENGINE] =
        take_factor(&count, chip->device.shader_engines / (chip->device.xccs ? chip->device.xccs : 1));
    sizes[DIMENSION_SHADER_ARRAY] = take_factor(&count, chip->device.arrays_per_engine);
    sizes[DIMENSION_WGP] = count;
    sizes[DIMENSION_AID] = sizes[DIMENSION_AGENT] = 1;
}

/* Raises each of `sizes` to the formula's extent in that dimension. */
static void measure(struct evaluation *evaluation, const struct formula *formula, uint32_t *sizes)
{
    if (!formula || !formula->dimensions)
        return;
    uint32_t own[DIMENSION_COUNT] = {0};
    if (formula->kind == FORMULA_SAMPLE)
        measure_counter(evaluation, formula->counter, own);
    measure(evaluation, formula->left, own);
    measure(evaluation, formula->right, own);
    for (unsigned d = 0; d < DIMENSION_COUNT; d++)
        if ((formula->dimensions >> d & 1) && own[d] > sizes[d])
            sizes[d] = own[d];
}

static double read_sample(struct evaluation *evaluation, int counter)
{
    uint32_t sizes[DIMENSION_COUNT];
    uint32_t at[DIMENSION_COUNT];
    measure_counter(evaluation, counter, sizes);
    for (unsigned d = 0; d < DIMENSION_COUNT; d++) {
        at[d] = sizes[d] == 1 ? 0 : evaluation->at[d];
        evaluation->is_missing |= at[d] >= sizes[d];
    }
    if (evaluation->is_missing)
        return 0;
    uint32_t index = 0;
    for (unsigned d = DIMENSION_XCC; d <= DIMENSION_WGP; d++)
        index = index * sizes[d] + at[d];
    struct sample_span span = samples_of(evaluation, counter, at[DIMENSION_INSTANCE]);
    evaluation->is_missing |= index >= span.count;
    return evaluation->is_missing ? 0 : (double)span.values[index];
}

struct reducer {
    enum reduction reduction;
    double value;
    size_t count;
};

static void reducer_add(struct reducer *reducer, double value)
{
    if (reducer->reduction == REDUCTION_SUM || reducer->reduction == REDUCTION_AVERAGE)
        reducer->value += value;
    else if (reducer->count == 0 || (reducer->reduction == REDUCTION_MINIMUM) == (value < reducer->value))
        reducer->value = value;
    reducer->count++;
}

static double reducer_result(const struct reducer *reducer)
{
    return reducer->reduction == REDUCTION_AVERAGE && reducer->count ? reducer->value / (double)reducer->count
                                                                     : reducer->value;
}

static double evaluate(struct evaluation *evaluation, const struct formula *formula);

/* Moves on like an odometer, and returns false after the last position. */
static bool advance(uint32_t *at, const uint32_t *sizes, unsigned folded)
{
    for (unsigned d = 0; d < DIMENSION_COUNT; d++) {
        if (!(folded >> d & 1))
            continue;
        if (++at[d] < sizes[d])
            return true;
        at[d] = 0;
    }
    return false;
}

static double reduce_counter(struct evaluation *evaluation, int counter, enum reduction reduction)
{
    struct reducer reducer = {.reduction = reduction};
    for (uint32_t instance = 0, count = count_instances(evaluation, counter); instance < count; instance++) {
        struct sample_span span = samples_of(evaluation, counter, instance);
        for (uint32_t i = 0; i < span.count; i++)
            reducer_add(&reducer, (double)span.values[i]);
    }
    return reducer_result(&reducer);
}

/* A selection is a reduction over one position. */
static double fold(struct evaluation *evaluation, const struct formula *formula)
{
    if (formula->kind == FORMULA_REDUCE && !formula->dimensions && formula->left->kind == FORMULA_SAMPLE)
        return reduce_counter(evaluation, formula->left->counter, formula->reduction);

    uint32_t outer[DIMENSION_COUNT];
    uint32_t sizes[DIMENSION_COUNT] = {0};
    memcpy(outer, evaluation->at, sizeof outer);
    measure(evaluation, formula->left, sizes);
    for (unsigned d = 0; d < DIMENSION_COUNT; d++) {
        if (formula->folded >> d & 1) {
            evaluation->at[d] = formula->index;
            evaluation->is_missing |= formula->index >= sizes[d];
        }
    }
    struct reducer reducer = {.reduction = formula->reduction};
    do
        reducer_add(&reducer, evaluate(evaluation, formula->left));
    while (formula->kind == FORMULA_REDUCE && advance(evaluation->at, sizes, formula->folded));
    memcpy(evaluation->at, outer, sizeof outer);
    return reducer_result(&reducer);
}

static double reduce_instances(struct evaluation *evaluation, const struct formula *formula)
{
    struct reducer reducer = {.reduction = formula->reduction};
    for (uint32_t i = 0, count = count_existing(evaluation, formula->counter, formula->index); i < count; i++)
        reducer_add(&reducer, (double)sum_channel(evaluation, formula->counter, i, EVERY_XCC));
    return reducer_result(&reducer);
}

static double read_value(struct evaluation *evaluation, size_t place)
{
    double value = evaluation->read ? evaluation->read(evaluation->context, place) : NAN;
    evaluation->is_missing |= isnan(value);
    return value;
}

/* The library does not link libm. */
static double round_down(double value)
{
    double whole = fabs(value) < (double)INT64_MAX ? (double)(int64_t)value : value;
    return whole > value ? whole - 1 : whole;
}

static double hold_to_bound(const struct evaluation *evaluation, const struct formula *formula, double value)
{
    double bound = 0;
    if (formula_compute(formula->right, evaluation->read, evaluation->context, &bound) != FORMULA_OK || bound <= 0)
        return value;
    return (formula->operation == OPERATION_AT_MOST ? bound < value : bound > value) ? bound : value;
}

static double calculate(struct evaluation *evaluation, const struct formula *formula)
{
    double left = evaluate(evaluation, formula->left);
    if (formula_has_bound(formula))
        return hold_to_bound(evaluation, formula, left);
    double right = formula->right ? evaluate(evaluation, formula->right) : 0;
    switch (formula->operation) {
    case OPERATION_ADD:
        return left + right;
    case OPERATION_SUBTRACT:
        if (evaluation->rounds_differences && right > left && 100 * right <= (100 + SHARE_ROUNDING) * left)
            return 0;
        return left - right;
    case OPERATION_MULTIPLY:
        return left * right;
    case OPERATION_DIVIDE:
        evaluation->divided_by_zero |= right == 0;
        return right == 0 ? 0 : left / right;
    case OPERATION_SMALLER:
        return left < right ? left : right;
    case OPERATION_LARGER:
        return left > right ? left : right;
    case OPERATION_FLOOR:
        return round_down(left);
    default:
        return left < 0 ? -left : left;
    }
}

static double evaluate_samples(struct evaluation *evaluation, const struct formula *formula)
{
    if (!evaluation->set || !evaluation->samples) {
        evaluation->is_missing = true;
        return 0;
    }
    switch (formula->kind) {
    case FORMULA_TOTAL:
    case FORMULA_CHANNEL:
        return (double)sum_counter(evaluation, formula);
    case FORMULA_INSTANCES:
        return reduce_instances(evaluation, formula);
    case FORMULA_SAMPLE:
        return read_sample(evaluation, formula->counter);
    default:
        return fold(evaluation, formula);
    }
}

static inline double evaluate_node(struct evaluation *evaluation, const struct formula *formula)
{
    switch (formula->kind) {
    case FORMULA_NUMBER:
        return formula->number;
    case FORMULA_VALUE:
        return read_value(evaluation, formula->place);
    case FORMULA_ARITHMETIC:
        return calculate(evaluation, formula);
    default:
        return evaluate_samples(evaluation, formula);
    }
}

/* A negative amount is what is left of a whole after its parts. */
static double round_amount(struct evaluation *evaluation, const struct formula *formula, double value)
{
    struct evaluation rounding = *evaluation;
    rounding.rounds_differences = true;
    bool is_rounding = !evaluation->rounds_differences && evaluate_node(&rounding, formula) >= 0;
    evaluation->is_impossible |= !is_rounding;
    return is_rounding ? 0 : value;
}

static double evaluate(struct evaluation *evaluation, const struct formula *formula)
{
    double value = evaluate_node(evaluation, formula);
    if (formula->range == RANGE_ANY)
        return value;
    if (formula->range == RANGE_AMOUNT)
        return value < 0 ? round_amount(evaluation, formula, value) : value;
    double nearest = value < 0 ? 0 : value > 100 ? 100 : value;
    bool is_rounding = fabs(value - nearest) <= SHARE_ROUNDING;
    evaluation->is_impossible |= !is_rounding;
    return is_rounding ? nearest : value;
}

struct cell formula_evaluate(const struct formula_set *set, const struct formula *formula,
                             const struct samples *samples)
{
    struct evaluation evaluation = {.set = set, .samples = samples};
    if (!formula->is_metric) {
        uint64_t count = sum_counter(&evaluation, formula);
        return evaluation.is_missing ? (struct cell){0} : count_cell(count);
    }
    double value = evaluate(&evaluation, formula);
    if (evaluation.is_missing || !isfinite(value) || evaluation.divided_by_zero)
        return (struct cell){0};
    return (struct cell){.kind = CELL_REAL, .real = value};
}

enum formula_status formula_compute(const struct formula *formula, value_reader *read, const void *context,
                                    double *value)
{
    struct evaluation evaluation = {.read = read, .context = context};
    *value = evaluate(&evaluation, formula);
    if (evaluation.is_missing)
        return FORMULA_UNMEASURED;
    if (evaluation.divided_by_zero || !isfinite(*value))
        return FORMULA_UNDEFINED;
    return evaluation.is_impossible ? FORMULA_IMPOSSIBLE : FORMULA_OK;
}
