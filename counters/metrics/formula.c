#include "counters/metrics/formula.h"

#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"
#include "record/fields.h"

/* Bounds on one column once its metrics are written out, and on all columns together. */
enum { METRIC_DEPTH_LIMIT = 32, NODE_DEPTH_LIMIT = 1024, NODE_LIMIT = 20000, SET_NODE_LIMIT = 1000000 };

struct binder {
    struct formula_set *set;
    const struct definition *metrics[METRIC_DEPTH_LIMIT]; /* those being written out, the outermost first */
    size_t metric_count;
    size_t visits;
    int depth;
};

__attribute__((format(printf, 3, 4))) static struct formula *fail(struct binder *binder, enum severity severity,
                                                                  const char *format, ...)
{
    struct text text = {0};
    if (binder->metric_count > 0) {
        const struct definition *metric = binder->metrics[binder->metric_count - 1];
        text_format(&text, "metric %s (%s", metric->name, metric->file);
        if (metric->line)
            text_format(&text, ":%u", metric->line);
        text_append(&text, "): ");
    }
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    free(binder->set->error);
    binder->set->error = text_release(&text);
    binder->set->severity = severity;
    binder->set->cause = CAUSE_OTHER;
    return NULL;
}

static struct formula *add_node(struct formula_set *set, struct formula node)
{
    struct formula *formula = allocate(1, sizeof *formula);
    *formula = node;
    formula->uses_dispatch |= (node.left && node.left->uses_dispatch) || (node.right && node.right->uses_dispatch);
    *APPEND(set->formulas, set->formula_count) = formula;
    return formula;
}

static void set_name(struct formula *formula, char *name)
{
    free(formula->name);
    formula->name = name;
}

static const struct chip_block *find_block(struct binder *binder, const char *name)
{
    struct formula_set *set = binder->set;
    for (size_t i = 0; i < set->block_count; i++)
        if (strcmp(set->blocks[i].name, name) == 0)
            return &set->blocks[i];

    struct chip_block found;
    if (strlen(name) >= BLOCK_NAME_SIZE || !chip_find_block(&set->chip, name, &found)) {
        fail(binder, PROBLEM_MISTAKE, "no block %s to count in on %s; see pmctap list", name, set->chip.device.arch);
        return NULL;
    }
    if (found.instances > INSTANCE_LIMIT) {
        fail(binder, PROBLEM_WARNING, "block %s has %u instances, and pmctap handles at most %d", name, found.instances,
             INSTANCE_LIMIT);
        return NULL;
    }
    *APPEND(set->blocks, set->block_count) = found;
    return &set->blocks[set->block_count - 1];
}

/* Returns the samples of that event. */
static struct formula *bind_event(struct binder *binder, const char *name, const char *block_name, uint32_t event,
                                  int level)
{
    struct formula_set *set = binder->set;
    const struct chip_block *block = find_block(binder, block_name);
    if (!block)
        return NULL;
    if (event > block->last_event)
        return fail(binder, PROBLEM_MISTAKE, "%s: block %s has events 0 to %u", name, block_name, block->last_event);

    if (event != 0 && block->counts_only_event_0)
        return fail(binder, PROBLEM_WARNING,
                    "not counting %s: on gfx9, aqlprofile selects event 0 of block %s whichever is asked for", name,
                    block_name);

    struct counter wanted = {.block = (size_t)(block - set->blocks), .event = event, .level = level};
    size_t index = 0;
    while (index < set->counter_count && (set->counters[index].block != wanted.block ||
                                          set->counters[index].event != event || set->counters[index].level != level))
        index++;
    if (index == COUNTER_LIMIT)
        return fail(binder, PROBLEM_MISTAKE, "more than %d different counters", COUNTER_LIMIT);
    if (index == set->counter_count) {
        wanted.name = copy_string(name);
        *APPEND(set->counters, set->counter_count) = wanted;
    }
    if (level == NO_COUNTER && strcmp(block_name, "SQ") == 0)
        set->last_sq_counter = index + 1;
    struct formula node = {.kind = FORMULA_SAMPLE, .dimensions = ALL_DIMENSIONS, .counter = (int)index};
    node.name = copy_string(name);
    return add_node(set, node);
}

static struct formula *bind_counter(struct binder *binder, const struct definition *counter)
{
    int level = NO_COUNTER;
    if (strcmp(counter->name, ACCUMULATOR) == 0 || strcmp(counter->name, FINE_ACCUMULATOR) == 0) {
        if (binder->set->last_sq_counter == 0)
            return fail(binder, PROBLEM_MISTAKE,
                        "%s adds up the SQ counter named just before it, and there is none; put one such as "
                        "SQ_LEVEL_WAVES first",
                        counter->name);
        level = (int)binder->set->last_sq_counter - 1;
    }
    return bind_event(binder, counter->name, counter->text, counter->event, level);
}

static const struct chip_block *block_of(const struct formula_set *set, int counter)
{
    return &set->blocks[set->counters[counter].block];
}

/* Blocks with one instance have one channel on any chip. The others have theirs in each XCC. */
static uint32_t count_channels(const struct formula_set *set, int counter, bool spans_xccs)
{
    uint32_t instances = block_of(set, counter)->instances;
    return spans_xccs || instances == 1 || set->chip.device.xccs == 0 ? instances : instances * set->chip.device.xccs;
}

static struct formula *pick_channel(struct binder *binder, struct formula *samples, const struct counter_name *name,
                                    bool spans_xccs)
{
    uint32_t instances = block_of(binder->set, samples->counter)->instances;
    uint32_t channels = count_channels(binder->set, samples->counter, spans_xccs);
    if (name->channel >= channels)
        return fail(binder, PROBLEM_MISTAKE, "no channel %u of %s on %s; it has channels 0 to %u", name->channel,
                    samples->name, binder->set->chip.device.arch, channels - 1);
    samples->kind = FORMULA_CHANNEL;
    samples->dimensions = 0;
    samples->index = name->channel % instances;
    samples->xcc = channels == instances ? EVERY_XCC : name->channel / instances;
    struct counter_name spelling = *name;
    if (!name->is_raw)
        strcpy(spelling.base, samples->name);
    set_name(samples, counter_name_format(&spelling));
    return samples;
}

static bool is_linear(const struct formula *formula)
{
    if (formula->kind != FORMULA_ARITHMETIC || !formula->right)
        return false;
    unsigned left = formula->left->dimensions;
    unsigned right = formula->right->dimensions;
    switch (formula->operation) {
    case OPERATION_ADD:
    case OPERATION_SUBTRACT:
        return left == right;
    case OPERATION_MULTIPLY:
        return !left || !right;
    default:
        return formula->operation == OPERATION_DIVIDE && !right;
    }
}

/* Sums over all dimensions that are left. The sum moves down to the counters where that gives the same value, which
 * makes it quicker, and lets it be computed from columns. */
static struct formula *total(struct formula_set *set, struct formula *formula)
{
    if (!formula || !formula->dimensions)
        return formula;
    if (formula->kind == FORMULA_SAMPLE) {
        formula->kind = FORMULA_TOTAL;
    } else if (is_linear(formula)) {
        formula->left = total(set, formula->left);
        formula->right = total(set, formula->right);
    } else {
        struct formula sum = {.kind = FORMULA_REDUCE, .folded = formula->dimensions, .left = formula};
        sum.name = formula->name;
        sum.is_metric = formula->is_metric;
        formula->name = NULL;
        return add_node(set, sum);
    }
    formula->dimensions = 0;
    return formula;
}

static struct formula *bind_node(struct binder *binder, const struct expression *expression, int index);

static struct formula *fail_circular(struct binder *binder, size_t first)
{
    SCOPED(text) circle = {0};
    for (size_t i = first; i < binder->metric_count; i++)
        text_format(&circle, "%s -> ", binder->metrics[i]->name);
    return fail(binder, PROBLEM_MISTAKE, "circular definition: %s%s", text_string(&circle),
                binder->metrics[first]->name);
}

static struct formula *bind_text(struct binder *binder, const char *text, enum dialect dialect)
{
    OWNED char *error = NULL;
    struct expression *expression = expression_create(text, dialect, &error);
    struct formula *formula = expression ? bind_node(binder, expression, expression->root)
                                         : fail(binder, PROBLEM_MISTAKE, "%s of '%.200s'", error, text);
    expression_destroy(expression);
    return formula;
}

static struct formula *bind_metric(struct binder *binder, const struct definition *metric)
{
    for (size_t i = 0; i < binder->metric_count; i++)
        if (binder->metrics[i] == metric)
            return fail_circular(binder, i);
    if (binder->metric_count == METRIC_DEPTH_LIMIT)
        return fail(binder, PROBLEM_MISTAKE, "metrics refer to each other more than %d deep", METRIC_DEPTH_LIMIT);

    binder->metrics[binder->metric_count++] = metric;
    struct formula *formula = bind_text(binder, metric->text, metric->dialect);
    binder->metric_count--;
    if (!formula)
        return NULL;

    /* A node of its own keeps both names where one metric only renames a counter or another metric. */
    struct formula named = {.kind = FORMULA_ARITHMETIC, .operation = OPERATION_MULTIPLY, .left = formula};
    if (formula->name) {
        named.dimensions = formula->dimensions;
        named.right = add_node(binder->set, (struct formula){.kind = FORMULA_NUMBER, .number = 1});
        formula = add_node(binder->set, named);
    }
    formula->name = copy_string(metric->name);
    formula->is_metric = true;
    return formula;
}

static struct formula *fail_missing(struct binder *binder, const char *name)
{
    struct formula_set *set = binder->set;
    const char *arch = set->chip.device.arch;
    bool is_chip_unknown = !set->provider.find && !set->chip.is_known;
    if (set->provider.find) {
        fail(binder, PROBLEM_WARNING, "%.200s was not counted", name);
    } else if (is_chip_unknown) {
        fail(binder, PROBLEM_WARNING,
             "no counter %s on %s, which pmctap's catalog lacks; give its counters with --definitions, or count raw "
             "events as BLOCK:event",
             name, arch);
    } else if (binder->metric_count > 0 &&
               catalog_is_builtin(set->catalog, binder->metrics[binder->metric_count - 1])) {
        /* That is no slip, and the search for similar names is slow. */
        fail(binder, PROBLEM_MISTAKE, "no counter %s on %s; see pmctap list --arch %s", name, arch, arch);
    } else {
        OWNED char *explanation = catalog_explain_missing(set->catalog, name);
        fail(binder, PROBLEM_MISTAKE, "%s", explanation);
    }
    set->cause = is_chip_unknown ? CAUSE_UNKNOWN_CHIP : CAUSE_UNKNOWN_NAME;
    return NULL;
}

/* Turns the node into the provider's value of that name, if it has one. */
static bool provide(const struct formula_set *set, struct formula *formula, const char *name)
{
    size_t place = 0;
    if (!set->provider.find || !set->provider.find(set->provider.context, name, &place))
        return false;
    *formula = (struct formula){.kind = FORMULA_VALUE, .range = formula->range, .place = place, .name = formula->name};
    return true;
}

/* Whether a reduction has only one sample to reduce. */
static bool is_over_one_sample(const struct formula_set *set, const struct formula *formula)
{
    if (formula->kind != FORMULA_REDUCE || formula->left->kind != FORMULA_SAMPLE || set->chip.device.xccs != 1)
        return false;
    const char *block = block_of(set, formula->left->counter)->name;
    return strcmp(block, "GRBM") == 0 || strcmp(block, "CPC") == 0 || strcmp(block, "CPF") == 0;
}

/* Puts the provider's values in the place of the samples. False if it lacks one. */
static bool replace_samples(struct binder *binder, struct formula *formula)
{
    const struct formula_set *set = binder->set;
    if (!formula || formula->kind == FORMULA_NUMBER || formula->kind == FORMULA_VALUE ||
        (formula->name && provide(set, formula, formula->name)))
        return true;
    if (formula->kind == FORMULA_ARITHMETIC)
        return replace_samples(binder, formula->left) && replace_samples(binder, formula->right);
    if (is_over_one_sample(set, formula) && provide(set, formula, formula->left->name))
        return true;
    if (formula->kind == FORMULA_TOTAL && set->counters[formula->counter].level != NO_COUNTER) {
        const struct counter *accumulator = &set->counters[formula->counter];
        set_name(formula, format_string("%s_ACCUM", set->counters[accumulator->level].name));
        if (strcmp(accumulator->name, FINE_ACCUMULATOR) == 0 && provide(set, formula, formula->name))
            return true;
    }
    return fail_missing(binder, formula->name ? formula->name : "each of the samples that it reduces");
}

/* The one value of a formula for the whole device. */
static struct formula *finish(struct binder *binder, struct formula *formula)
{
    formula = total(binder->set, formula);
    return !binder->set->provider.find || replace_samples(binder, formula) ? formula : NULL;
}

static struct formula *bind_definition(struct binder *binder, const struct definition *definition)
{
    if (definition->kind == DEFINITION_PRESET)
        return fail(binder, PROBLEM_MISTAKE, "%s is a preset, not a counter", definition->name);
    return definition->kind == DEFINITION_COUNTER ? bind_counter(binder, definition) : bind_metric(binder, definition);
}

static struct formula *bind_whole(struct binder *binder, const struct counter_name *name)
{
    if (name->is_raw) {
        OWNED char *spelling = format_string("%s:%u", name->base, name->event);
        return bind_event(binder, spelling, name->base, name->event, NO_COUNTER);
    }
    struct formula constant = {.kind = FORMULA_NUMBER, .is_metric = true};
    if (chip_constant(&binder->set->chip, name->base, &constant.number)) {
        if (constant.number == 0)
            return fail(binder, PROBLEM_WARNING, "%s is not known for %s", name->base, binder->set->chip.device.arch);
        constant.name = copy_string(name->base);
        return add_node(binder->set, constant);
    }
    const struct definition *definition =
        binder->set->catalog ? catalog_find_value(binder->set->catalog, name->base) : NULL;
    return definition ? bind_definition(binder, definition) : fail_missing(binder, name->base);
}

static struct formula *bind_samples(struct binder *binder, const struct counter_name *name)
{
    struct formula *formula = bind_whole(binder, name);
    if (formula && formula->kind != FORMULA_SAMPLE)
        return fail(binder, PROBLEM_MISTAKE, "%s is a metric, and only hardware counters have channels", formula->name);
    return formula;
}

static struct formula *bind_name(struct binder *binder, const struct counter_name *name, bool spans_xccs)
{
    if (name->channels == CHANNELS_SUMMED)
        return bind_whole(binder, name);
    struct formula *samples = bind_samples(binder, name);
    return samples ? pick_channel(binder, samples, name, spans_xccs) : NULL;
}

static struct formula *bind_instances(struct binder *binder, const struct counter_name *name,
                                      const struct expression_node *node)
{
    struct formula *formula = bind_samples(binder, name);
    if (!formula)
        return NULL;
    uint32_t instances = block_of(binder->set, formula->counter)->instances;
    if (node->index > instances)
        return fail(binder, PROBLEM_MISTAKE, "%s has %u instance%s on %s, not %u", formula->name, instances,
                    plural(instances), binder->set->chip.device.arch, node->index);
    if (node->index == instances && node->reduction == REDUCTION_SUM)
        return total(binder->set, formula);
    formula->kind = FORMULA_INSTANCES;
    formula->dimensions = 0;
    formula->reduction = node->reduction;
    formula->index = node->index;
    set_name(formula, format_string("%s(%s,%u)", reduction_name(node->reduction), formula->name, node->index));
    formula->is_metric = true;
    return formula;
}

static struct formula *bind_accumulation(struct binder *binder, const struct counter_name *name,
                                         const struct expression_node *node)
{
    struct formula_set *set = binder->set;
    struct formula *level = bind_samples(binder, name);
    if (!level)
        return NULL;
    if (set->last_sq_counter != (size_t)level->counter + 1)
        return fail(binder, PROBLEM_MISTAKE, "only SQ counters can be accumulated, and %s is none", level->name);

    const struct definition *accumulator =
        node->is_high_resolution ? catalog_find(set->catalog, FINE_ACCUMULATOR) : NULL;
    if (!accumulator && (!node->is_high_resolution || !set->chip.needs_fine_accumulator))
        accumulator = catalog_find(set->catalog, ACCUMULATOR);
    if (!accumulator || accumulator->kind != DEFINITION_COUNTER)
        return fail_missing(binder, node->is_high_resolution ? FINE_ACCUMULATOR : ACCUMULATOR);
    struct formula *samples = bind_counter(binder, accumulator);
    if (samples)
        set_name(samples, format_string("%s(%s)", accumulator->name, level->name));
    return samples;
}

static bool describes_dispatch(const char *name)
{
    enum field field = field_of_column(name);
    return ascii_compare(name, TIME_VALUE) == 0 || (field >= FIELD_GRID_SIZE && field <= FIELD_WAVE_SIZE);
}

/* What is had as it is, without a look into the catalog; or NULL. */
static struct formula *bind_value(struct formula_set *set, const char *name, enum dialect dialect)
{
    struct formula value = {.kind = FORMULA_VALUE};
    if (set->provider.find) {
        /* To the SDK a counter is all its samples, of which the provider has only the sum. */
        const struct definition *definition =
            dialect == DIALECT_SDK && set->catalog ? catalog_find(set->catalog, name) : NULL;
        if ((definition && definition->kind == DEFINITION_COUNTER) || !provide(set, &value, name))
            return NULL;
    } else {
        value.uses_dispatch = !catalog_find(set->catalog, name) && describes_dispatch(name);
        if (!value.uses_dispatch)
            return NULL;
    }
    value.name = copy_string(name);
    return add_node(set, value);
}

/* A user's own metric may be anything, whatever its name and unit. */
static struct formula *give_range(const struct formula_set *set, struct formula *formula, const char *name)
{
    const struct definition *shown =
        formula && set->provider.find && set->catalog ? catalog_find_shown(set->catalog, name) : NULL;
    if (!shown || !catalog_is_builtin(set->catalog, shown))
        return formula;
    const struct definition *metric = catalog_find_value(set->catalog, name);
    if (metric && catalog_is_builtin(set->catalog, metric))
        formula->range = *shown->unit == '%' ? RANGE_SHARE : RANGE_AMOUNT;
    return formula;
}

static struct formula *bind_reference(struct binder *binder, const struct expression *expression,
                                      const struct expression_node *node)
{
    struct counter_name name;
    const char *text = expression->names[node->name];
    struct formula *value =
        node->operation == OPERATION_NAME ? bind_value(binder->set, text, expression->dialect) : NULL;
    if (value)
        return give_range(binder->set, value, text);
    if (!counter_name_parse(text, &name) || name.channels == CHANNELS_EACH ||
        (name.channels == CHANNEL_ONE && node->operation != OPERATION_NAME))
        return binder->set->provider.find ? fail_missing(binder, text)
                                          : fail(binder, PROBLEM_MISTAKE, "%.200s is not a counter's name", text);
    if (node->operation == OPERATION_INSTANCES)
        return bind_instances(binder, &name, node);
    if (node->operation == OPERATION_ACCUMULATE)
        return bind_accumulation(binder, &name, node);
    struct formula *formula = bind_name(binder, &name, expression->dialect == DIALECT_V1);
    return expression->dialect == DIALECT_SDK ? formula : give_range(binder->set, finish(binder, formula), text);
}

static struct formula *fold(struct formula_set *set, const struct expression_node *node, struct formula *operand)
{
    unsigned folded = node->dimensions & operand->dimensions;
    bool is_reduction = node->operation == OPERATION_REDUCE;
    /* A provided value may be a sum of samples, which have no other reduction left. */
    if (!folded && (operand->kind != FORMULA_VALUE || operand->uses_dispatch ||
                    (is_reduction && node->reduction == REDUCTION_SUM)))
        return operand;
    if (is_reduction && node->reduction == REDUCTION_SUM && folded == operand->dimensions)
        return total(set, operand);
    struct formula formula = {
        .kind = is_reduction ? FORMULA_REDUCE : FORMULA_SELECT,
        .reduction = node->reduction,
        .dimensions = operand->dimensions & ~folded,
        .folded = folded,
        .index = node->index,
        .left = operand,
    };
    if (is_reduction && !formula.dimensions && operand->kind == FORMULA_SAMPLE) {
        formula.name = format_string("%s(%s)", reduction_name(node->reduction), operand->name);
        formula.is_metric = true;
    }
    return add_node(set, formula);
}

static bool fits_one_pass(const struct formula_set *set, const struct formula *formula)
{
    struct needs needs = {0};
    formula_add_needs(set, formula, &needs);
    OWNED uint32_t *used = allocate(set->block_count + 1, sizeof *used);
    bool fits = true;
    for (size_t i = 0; i < needs.count; i++) {
        size_t block = set->counters[needs.items[i].counter].block;
        fits &= ++used[block] <= set->blocks[block].slots;
    }
    free(needs.items);
    return fits;
}

/* What may fail, without that being the cause of a failure. */
static struct formula *bind_if_possible(struct binder *binder, const struct expression *expression, int index)
{
    struct formula_set *set = binder->set;
    char *error = set->error;
    enum severity severity = set->severity;
    enum problem_cause cause = set->cause;
    set->error = NULL;
    struct formula *formula = bind_node(binder, expression, index);
    free(set->error);
    set->error = error;
    set->severity = severity;
    set->cause = cause;
    return formula;
}

/* The first that can be had. For counting, one that fits a pass comes before one that does not. */
static struct formula *bind_either(struct binder *binder, const struct expression *expression,
                                   const struct expression_node *node)
{
    struct formula *first = bind_node(binder, expression, node->left);
    if (first && fits_one_pass(binder->set, first))
        return first;
    struct formula *second = bind_if_possible(binder, expression, node->right);
    return !first || (second && fits_one_pass(binder->set, second)) ? second : first;
}

static struct formula *bind_bounded(struct binder *binder, const struct expression *expression,
                                    const struct expression_node *node)
{
    struct formula bounded = {.kind = FORMULA_ARITHMETIC, .operation = node->operation};
    bounded.left = bind_node(binder, expression, node->left);
    bounded.right =
        bounded.left && binder->set->provider.find ? bind_if_possible(binder, expression, node->right) : NULL;
    return bounded.right ? add_node(binder->set, bounded) : bounded.left;
}

static struct formula *bind_operation(struct binder *binder, const struct expression *expression,
                                      const struct expression_node *node)
{
    if (node->operation == OPERATION_EITHER)
        return bind_either(binder, expression, node);
    if (node->operation == OPERATION_AT_MOST || node->operation == OPERATION_AT_LEAST)
        return bind_bounded(binder, expression, node);
    struct formula *left = bind_node(binder, expression, node->left);
    struct formula *right = left && node->right >= 0 ? bind_node(binder, expression, node->right) : NULL;
    if (!left || (node->right >= 0 && !right))
        return NULL;
    if (node->operation == OPERATION_REDUCE || node->operation == OPERATION_SELECT)
        return fold(binder->set, node, left);
    struct formula formula = {.kind = FORMULA_ARITHMETIC, .operation = node->operation, .left = left, .right = right};
    formula.dimensions = left->dimensions | (right ? right->dimensions : 0);
    return add_node(binder->set, formula);
}

static struct formula *bind_node(struct binder *binder, const struct expression *expression, int index)
{
    const struct expression_node *node = &expression->nodes[index];
    if (++binder->visits > NODE_LIMIT || binder->set->formula_count > SET_NODE_LIMIT ||
        binder->depth > NODE_DEPTH_LIMIT)
        return fail(binder, PROBLEM_MISTAKE, "too large once the metrics in it are written out");
    if (node->operation == OPERATION_NUMBER)
        return add_node(binder->set, (struct formula){.kind = FORMULA_NUMBER, .number = node->number});
    binder->depth++;
    struct formula *formula =
        node->left < 0 ? bind_reference(binder, expression, node) : bind_operation(binder, expression, node);
    binder->depth--;
    return formula;
}

/* A block of which the formula wants every channel, while aqlprofile reads only some; or NULL. */
static const struct chip_block *find_partly_read(const struct formula_set *set, const struct formula *formula)
{
    if (!formula || formula->kind <= FORMULA_VALUE || formula->kind == FORMULA_CHANNEL)
        return NULL;
    if (formula->left) {
        const struct chip_block *block = find_partly_read(set, formula->left);
        return block ? block : find_partly_read(set, formula->right);
    }
    const struct chip_block *block = block_of(set, formula->counter);
    return block->is_l2 && block->instances < set->chip.l2_channels_per_xcc ? block : NULL;
}

struct formula *formula_set_add(struct formula_set *set, const struct counter_name *name)
{
    struct binder binder = {.set = set};
    struct formula *formula = finish(&binder, bind_name(&binder, name, set->channels_span_xccs));
    const struct chip_block *block = find_partly_read(set, formula);
    if (block)
        return fail(&binder, PROBLEM_WARNING,
                    "not counting %s: this aqlprofile reads %u of the %u %s channels of %s, so totals would be too "
                    "small; name a newer ROCm's with --aqlprofile-lib, or count single channels as COUNTER[0]",
                    formula->name, block->instances, set->chip.l2_channels_per_xcc, block->name, set->chip.device.arch);
    return formula;
}

struct formula *formula_set_add_alone(struct formula_set *set, const struct counter_name *name)
{
    formula_set_add(set, &(struct counter_name){.base = "SQ", .is_raw = true});
    return formula_set_add(set, name);
}

struct formula *formula_set_add_definition(struct formula_set *set, const struct definition *definition)
{
    formula_set_add(set, &(struct counter_name){.base = "SQ", .is_raw = true});
    struct binder binder = {.set = set};
    return finish(&binder, bind_definition(&binder, definition));
}

struct formula *formula_set_add_text(struct formula_set *set, const char *text)
{
    return bind_text(&(struct binder){.set = set}, text, DIALECT_PLAIN);
}

bool formula_exists(const struct catalog *catalog, const char *name)
{
    if (!catalog_has(catalog, name) || !catalog_find_shown(catalog, name))
        return catalog_has(catalog, name);
    SCOPED(formula_set) set = {.chip = *catalog_chip(catalog), .catalog = catalog};
    return formula_set_add_definition(&set, catalog_find(catalog, name)) || set.cause == CAUSE_OTHER;
}

uint32_t formula_set_channels(struct formula_set *set, const struct counter_name *name)
{
    struct binder binder = {.set = set};
    const struct formula *samples = bind_samples(&binder, name);
    return samples ? count_channels(set, samples->counter, set->channels_span_xccs) : 0;
}

void formula_set_destroy(struct formula_set *set)
{
    for (size_t i = 0; i < set->formula_count; i++) {
        free(set->formulas[i]->name);
        free(set->formulas[i]);
    }
    for (size_t i = 0; i < set->counter_count; i++)
        free(set->counters[i].name);
    free(set->formulas);
    free(set->counters);
    free(set->blocks);
    free(set->error);
}

static void add_need(struct needs *needs, int counter, instance_set instances)
{
    size_t i = 0;
    while (i < needs->count && needs->items[i].counter != counter)
        i++;
    if (i == needs->count)
        *APPEND(needs->items, needs->count) = (struct need){.counter = counter};
    needs->items[i].instances |= instances;
}

static instance_set first_bits(uint32_t count)
{
    return count >= INSTANCE_LIMIT ? ~(instance_set)0 : ((instance_set)1 << count) - 1;
}

void formula_add_needs(const struct formula_set *set, const struct formula *formula, struct needs *needs)
{
    if (formula->left) {
        formula_add_needs(set, formula->left, needs);
        if (formula->right)
            formula_add_needs(set, formula->right, needs);
    } else if (formula->kind > FORMULA_VALUE) {
        instance_set instances = first_bits(block_of(set, formula->counter)->instances);
        if (formula->kind == FORMULA_CHANNEL)
            instances = (instance_set)1 << formula->index;
        if (formula->kind == FORMULA_INSTANCES)
            instances = first_bits(formula->index);
        if (set->counters[formula->counter].level != NO_COUNTER)
            add_need(needs, set->counters[formula->counter].level, instances);
        add_need(needs, formula->counter, instances);
    }
}
