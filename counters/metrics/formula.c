/* From names and expressions to a tree. */
#include "counters/metrics/binder.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

static struct formula *bind_node(struct binder *binder, const struct expression *expression, int index);

static struct formula *fail_circular(struct binder *binder, size_t first)
{
    SCOPED(text) circle = {0};
    for (size_t i = first; i < binder->metric_count; i++)
        text_format(&circle, "%s -> ", binder->metrics[i]->name);
    return binder_fail(binder, PROBLEM_MISTAKE, "circular definition: %s%s", text_string(&circle),
                       binder->metrics[first]->name);
}

static struct formula *bind_text(struct binder *binder, const char *text, enum dialect dialect)
{
    OWNED char *error = NULL;
    struct expression *expression = expression_create(text, dialect, &error);
    struct formula *formula = expression ? bind_node(binder, expression, expression->root)
                                         : binder_fail(binder, PROBLEM_MISTAKE, "%s of '%.200s'", error, text);
    expression_destroy(expression);
    return formula;
}

static struct formula *bind_metric(struct binder *binder, const struct definition *metric)
{
    for (size_t i = 0; i < binder->metric_count; i++)
        if (binder->metrics[i] == metric)
            return fail_circular(binder, i);
    if (binder->metric_count == METRIC_DEPTH_LIMIT)
        return binder_fail(binder, PROBLEM_MISTAKE, "metrics refer to each other more than %d deep",
                           METRIC_DEPTH_LIMIT);

    binder->metrics[binder->metric_count++] = metric;
    struct formula *formula = bind_text(binder, metric->text, metric->dialect);
    binder->metric_count--;
    if (!formula)
        return NULL;

    /* A node of its own keeps both names where one metric only renames a counter or another metric. */
    struct formula named = {.kind = FORMULA_ARITHMETIC, .operation = OPERATION_MULTIPLY, .left = formula};
    if (formula->name) {
        named.dimensions = formula->dimensions;
        named.right = formula_set_add_node(binder->set, (struct formula){.kind = FORMULA_NUMBER, .number = 1});
        formula = formula_set_add_node(binder->set, named);
    }
    formula->name = copy_string(metric->name);
    formula->is_metric = true;
    return formula;
}

static struct formula *bind_definition(struct binder *binder, const struct definition *definition)
{
    if (definition->kind == DEFINITION_PRESET)
        return binder_fail(binder, PROBLEM_MISTAKE, "%s is a preset, not a counter", definition->name);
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
            return binder_fail(binder, PROBLEM_WARNING, "%s is not known for %s", name->base,
                               binder->set->chip.device.arch);
        constant.name = copy_string(name->base);
        return formula_set_add_node(binder->set, constant);
    }
    const struct definition *definition =
        binder->set->catalog ? catalog_find_value(binder->set->catalog, name->base) : NULL;
    return definition ? bind_definition(binder, definition) : binder_fail_missing(binder, name->base);
}

static struct formula *bind_samples(struct binder *binder, const struct counter_name *name)
{
    struct formula *formula = bind_whole(binder, name);
    if (formula && formula->kind != FORMULA_SAMPLE)
        return binder_fail(binder, PROBLEM_MISTAKE, "%s is a metric, and only hardware counters have channels",
                           formula->name);
    return formula;
}

static struct formula *bind_name(struct binder *binder, const struct counter_name *name, bool spans_xccs)
{
    if (name->channels == CHANNELS_SUMMED)
        return bind_whole(binder, name);
    struct formula *samples = bind_samples(binder, name);
    return samples ? bind_channel(binder, samples, name, spans_xccs) : NULL;
}

static struct formula *bind_reference(struct binder *binder, const struct expression *expression,
                                      const struct expression_node *node)
{
    struct counter_name name;
    const char *text = expression->names[node->name];
    struct formula *value =
        node->operation == OPERATION_NAME ? bind_value(binder->set, text, expression->dialect) : NULL;
    if (value)
        return formula_give_range(binder->set, value, text);
    if (!counter_name_parse(text, &name) || name.channels == CHANNELS_EACH ||
        (name.channels == CHANNEL_ONE && node->operation != OPERATION_NAME))
        return binder->set->provider.find
                   ? binder_fail_missing(binder, text)
                   : binder_fail(binder, PROBLEM_MISTAKE, "%.200s is not a counter's name", text);
    if (node->operation == OPERATION_INSTANCES)
        return bind_instances(binder, bind_samples(binder, &name), node);
    if (node->operation == OPERATION_ACCUMULATE)
        return bind_accumulation(binder, bind_samples(binder, &name), node);
    struct formula *formula = bind_name(binder, &name, expression->dialect == DIALECT_V1);
    return expression->dialect == DIALECT_SDK
               ? formula
               : formula_give_range(binder->set, bind_whole_device(binder, formula), text);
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
    if (first && formula_fits_one_pass(binder->set, first))
        return first;
    struct formula *second = bind_if_possible(binder, expression, node->right);
    binder->set->has_fallen_to_number |= !first && expression->nodes[node->right].operation == OPERATION_NUMBER;
    return !first || (second && formula_fits_one_pass(binder->set, second)) ? second : first;
}

static struct formula *bind_bounded(struct binder *binder, const struct expression *expression,
                                    const struct expression_node *node)
{
    struct formula bounded = {.kind = FORMULA_ARITHMETIC, .operation = node->operation};
    bounded.left = bind_node(binder, expression, node->left);
    bounded.right =
        bounded.left && binder->set->provider.find ? bind_if_possible(binder, expression, node->right) : NULL;
    return bounded.right ? formula_set_add_node(binder->set, bounded) : bounded.left;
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
        return formula_fold(binder->set, node, left);
    struct formula formula = {.kind = FORMULA_ARITHMETIC, .operation = node->operation, .left = left, .right = right};
    formula.dimensions = left->dimensions | (right ? right->dimensions : 0);
    return formula_set_add_node(binder->set, formula);
}

static struct formula *bind_node(struct binder *binder, const struct expression *expression, int index)
{
    const struct expression_node *node = &expression->nodes[index];
    if (++binder->visits > NODE_LIMIT || binder->set->formula_count > SET_NODE_LIMIT ||
        binder->depth > NODE_DEPTH_LIMIT)
        return binder_fail(binder, PROBLEM_MISTAKE, "too large once the metrics in it are written out");
    if (node->operation == OPERATION_NUMBER)
        return formula_set_add_node(binder->set, (struct formula){.kind = FORMULA_NUMBER, .number = node->number});
    binder->depth++;
    struct formula *formula =
        node->left < 0 ? bind_reference(binder, expression, node) : bind_operation(binder, expression, node);
    binder->depth--;
    return formula;
}

struct formula *formula_set_add(struct formula_set *set, const struct counter_name *name)
{
    struct binder binder = {.set = set};
    struct formula *formula = bind_whole_device(&binder, bind_name(&binder, name, set->channels_span_xccs));
    const struct chip_block *block = formula_partly_read_block(set, formula);
    if (block)
        return binder_fail(
            &binder, PROBLEM_WARNING,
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
    return bind_whole_device(&binder, bind_definition(&binder, definition));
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
    return samples ? counter_channels(set, samples->counter, set->channels_span_xccs) : 0;
}
