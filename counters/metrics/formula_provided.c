/* Formulas over values that are had as they are: a provider's, and a dispatch's time and sizes. */
#include "counters/metrics/binder.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "record/fields.h"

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
    const char *block = counter_block(set, formula->left->counter)->name;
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
        formula_rename(formula, format_string("%s_ACCUM", set->counters[accumulator->level].name));
        if (strcmp(accumulator->name, FINE_ACCUMULATOR) == 0 && provide(set, formula, formula->name))
            return true;
    }
    return binder_fail_missing(binder, formula->name ? formula->name : "each of the samples that it reduces");
}

struct formula *bind_whole_device(struct binder *binder, struct formula *formula)
{
    formula = formula_total(binder->set, formula);
    return !binder->set->provider.find || replace_samples(binder, formula) ? formula : NULL;
}

static bool describes_dispatch(const char *name)
{
    enum field field = field_of_value(name);
    return field == FIELD_DURATION || (field >= FIELD_GRID_SIZE && field <= FIELD_WAVE_SIZE);
}

struct formula *bind_value(struct formula_set *set, const char *name, enum dialect dialect)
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
    return formula_set_add_node(set, value);
}

struct formula *formula_give_range(const struct formula_set *set, struct formula *formula, const char *name)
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
