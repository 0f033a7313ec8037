/* Formulas over the samples of a chip's counters: events, channels, sums, and what a pass must count for them. */
#include "counters/metrics/binder.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

static const struct chip_block *find_block(struct binder *binder, const char *name)
{
    struct formula_set *set = binder->set;
    for (size_t i = 0; i < set->block_count; i++)
        if (strcmp(set->blocks[i].name, name) == 0)
            return &set->blocks[i];

    struct chip_block found;
    if (strlen(name) >= BLOCK_NAME_SIZE || !chip_find_block(&set->chip, name, &found)) {
        binder_fail(binder, PROBLEM_MISTAKE, "no block %s to count in on %s; see pmctap list", name,
                    set->chip.device.arch);
        return NULL;
    }
    if (found.instances > INSTANCE_LIMIT) {
        binder_fail(binder, PROBLEM_WARNING, "block %s has %u instances, and pmctap handles at most %d", name,
                    found.instances, INSTANCE_LIMIT);
        return NULL;
    }
    *APPEND(set->blocks, set->block_count) = found;
    return &set->blocks[set->block_count - 1];
}

struct formula *bind_event(struct binder *binder, const char *name, const char *block_name, uint32_t event, int level)
{
    struct formula_set *set = binder->set;
    const struct chip_block *block = find_block(binder, block_name);
    if (!block)
        return NULL;
    if (event > block->last_event)
        return binder_fail(binder, PROBLEM_MISTAKE, "%s: block %s has events 0 to %u", name, block_name,
                           block->last_event);

    if (event != 0 && block->counts_only_event_0)
        return binder_fail(binder, PROBLEM_WARNING,
                           "not counting %s: on gfx9, aqlprofile selects event 0 of block %s whichever is asked for",
                           name, block_name);

    struct counter wanted = {.block = (size_t)(block - set->blocks), .event = event, .level = level};
    size_t index = 0;
    while (index < set->counter_count && (set->counters[index].block != wanted.block ||
                                          set->counters[index].event != event || set->counters[index].level != level))
        index++;
    if (index == COUNTER_LIMIT)
        return binder_fail(binder, PROBLEM_MISTAKE, "more than %d different counters", COUNTER_LIMIT);
    if (index == set->counter_count) {
        wanted.name = copy_string(name);
        *APPEND(set->counters, set->counter_count) = wanted;
    }
    if (level == NO_COUNTER && strcmp(block_name, "SQ") == 0)
        set->last_sq_counter = index + 1;
    struct formula node = {.kind = FORMULA_SAMPLE, .dimensions = ALL_DIMENSIONS, .counter = (int)index};
    node.name = copy_string(name);
    return formula_set_add_node(set, node);
}

struct formula *bind_counter(struct binder *binder, const struct definition *counter)
{
    int level = NO_COUNTER;
    if (strcmp(counter->name, ACCUMULATOR) == 0 || strcmp(counter->name, FINE_ACCUMULATOR) == 0) {
        if (binder->set->last_sq_counter == 0)
            return binder_fail(binder, PROBLEM_MISTAKE,
                               "%s adds up the SQ counter named just before it, and there is none; put one such as "
                               "SQ_LEVEL_WAVES first",
                               counter->name);
        level = (int)binder->set->last_sq_counter - 1;
    }
    return bind_event(binder, counter->name, counter->text, counter->event, level);
}

const struct chip_block *counter_block(const struct formula_set *set, int counter)
{
    return &set->blocks[set->counters[counter].block];
}

uint32_t counter_channels(const struct formula_set *set, int counter, bool spans_xccs)
{
    uint32_t instances = counter_block(set, counter)->instances;
    return spans_xccs || instances == 1 || set->chip.device.xccs == 0 ? instances : instances * set->chip.device.xccs;
}

struct formula *bind_channel(struct binder *binder, struct formula *samples, const struct counter_name *name,
                             bool spans_xccs)
{
    uint32_t instances = counter_block(binder->set, samples->counter)->instances;
    uint32_t channels = counter_channels(binder->set, samples->counter, spans_xccs);
    if (name->channel >= channels)
        return binder_fail(binder, PROBLEM_MISTAKE, "no channel %u of %s on %s; it has channels 0 to %u", name->channel,
                           samples->name, binder->set->chip.device.arch, channels - 1);
    samples->kind = FORMULA_CHANNEL;
    samples->dimensions = 0;
    samples->index = name->channel % instances;
    samples->xcc = channels == instances ? EVERY_XCC : name->channel / instances;
    struct counter_name spelling = *name;
    if (!name->is_raw)
        strcpy(spelling.base, samples->name);
    formula_rename(samples, counter_name_format(&spelling));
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

struct formula *formula_total(struct formula_set *set, struct formula *formula)
{
    if (!formula || !formula->dimensions)
        return formula;
    if (formula->kind == FORMULA_SAMPLE) {
        formula->kind = FORMULA_TOTAL;
    } else if (is_linear(formula)) {
        formula->left = formula_total(set, formula->left);
        formula->right = formula_total(set, formula->right);
    } else {
        struct formula sum = {.kind = FORMULA_REDUCE, .folded = formula->dimensions, .left = formula};
        sum.name = formula->name;
        sum.is_metric = formula->is_metric;
        formula->name = NULL;
        return formula_set_add_node(set, sum);
    }
    formula->dimensions = 0;
    return formula;
}

struct formula *bind_instances(struct binder *binder, struct formula *formula, const struct expression_node *node)
{
    if (!formula)
        return NULL;
    uint32_t instances = counter_block(binder->set, formula->counter)->instances;
    if (node->index > instances)
        return binder_fail(binder, PROBLEM_MISTAKE, "%s has %u instance%s on %s, not %u", formula->name, instances,
                           plural(instances), binder->set->chip.device.arch, node->index);
    if (node->index == instances && node->reduction == REDUCTION_SUM)
        return formula_total(binder->set, formula);
    formula->kind = FORMULA_INSTANCES;
    formula->dimensions = 0;
    formula->reduction = node->reduction;
    formula->index = node->index;
    formula_rename(formula, format_string("%s(%s,%u)", reduction_name(node->reduction), formula->name, node->index));
    formula->is_metric = true;
    return formula;
}

struct formula *bind_accumulation(struct binder *binder, struct formula *level, const struct expression_node *node)
{
    struct formula_set *set = binder->set;
    if (!level)
        return NULL;
    if (set->last_sq_counter != (size_t)level->counter + 1)
        return binder_fail(binder, PROBLEM_MISTAKE, "only SQ counters can be accumulated, and %s is none", level->name);

    const struct definition *accumulator =
        node->is_high_resolution ? catalog_find(set->catalog, FINE_ACCUMULATOR) : NULL;
    if (!accumulator && (!node->is_high_resolution || !set->chip.needs_fine_accumulator))
        accumulator = catalog_find(set->catalog, ACCUMULATOR);
    if (!accumulator || accumulator->kind != DEFINITION_COUNTER)
        return binder_fail_missing(binder, node->is_high_resolution ? FINE_ACCUMULATOR : ACCUMULATOR);
    struct formula *samples = bind_counter(binder, accumulator);
    if (samples)
        formula_rename(samples, format_string("%s(%s)", accumulator->name, level->name));
    return samples;
}

struct formula *formula_fold(struct formula_set *set, const struct expression_node *node, struct formula *operand)
{
    unsigned folded = node->dimensions & operand->dimensions;
    bool is_reduction = node->operation == OPERATION_REDUCE;
    /* A provided value may be a sum of samples, which have no other reduction left. */
    if (!folded && (operand->kind != FORMULA_VALUE || operand->uses_dispatch ||
                    (is_reduction && node->reduction == REDUCTION_SUM)))
        return operand;
    if (is_reduction && node->reduction == REDUCTION_SUM && folded == operand->dimensions)
        return formula_total(set, operand);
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
    return formula_set_add_node(set, formula);
}

bool formula_fits_one_pass(const struct formula_set *set, const struct formula *formula)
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

const struct chip_block *formula_partly_read_block(const struct formula_set *set, const struct formula *formula)
{
    if (!formula || formula->kind <= FORMULA_VALUE || formula->kind == FORMULA_CHANNEL)
        return NULL;
    if (formula->left) {
        const struct chip_block *block = formula_partly_read_block(set, formula->left);
        return block ? block : formula_partly_read_block(set, formula->right);
    }
    const struct chip_block *block = counter_block(set, formula->counter);
    return block->is_l2 && block->instances < set->chip.l2_channels_per_xcc ? block : NULL;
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
        instance_set instances = first_bits(counter_block(set, formula->counter)->instances);
        if (formula->kind == FORMULA_CHANNEL)
            instances = (instance_set)1 << formula->index;
        if (formula->kind == FORMULA_INSTANCES)
            instances = first_bits(formula->index);
        if (set->counters[formula->counter].level != NO_COUNTER)
            add_need(needs, set->counters[formula->counter].level, instances);
        add_need(needs, formula->counter, instances);
    }
}
