#include "counters/plan/metric_inputs.h"

#include "common/memory.h"

static bool is_counted(const struct formula *formula)
{
    if (formula && formula->kind == FORMULA_ARITHMETIC)
        return is_counted(formula->left) || is_counted(formula->right);
    return formula && formula->kind > FORMULA_VALUE;
}

static bool is_ratio(const struct formula *formula)
{
    return formula && formula->kind == FORMULA_ARITHMETIC &&
           ((formula->operation == OPERATION_DIVIDE && is_counted(formula->right)) || is_ratio(formula->left) ||
            is_ratio(formula->right));
}

/* Adds the smallest parts that can be asked for by name. False if the formula is not made of such parts. */
static bool add_parts(const struct catalog *catalog, const struct formula *formula, struct string_list *names)
{
    if (!is_counted(formula))
        return true;
    SCOPED(string_list) parts = {0};
    if (formula->kind == FORMULA_ARITHMETIC && add_parts(catalog, formula->left, &parts) &&
        add_parts(catalog, formula->right, &parts)) {
        for (size_t i = 0; i < parts.count; i++)
            string_list_add_once(names, parts.items[i]);
        return true;
    }
    bool is_column = formula->name && !formula->dimensions &&
                     (formula->kind == FORMULA_CHANNEL || catalog_has(catalog, formula->name));
    if (is_column)
        string_list_add_once(names, formula->name);
    return is_column;
}

struct metric_inputs metric_inputs_find(const struct formula_set *set, const struct definition *metric)
{
    SCOPED(formula_set) trial = {.chip = set->chip, .catalog = set->catalog};
    const struct formula *formula = formula_set_add_definition(&trial, metric);
    struct metric_inputs inputs = {.is_possible = formula, .is_ratio = is_ratio(formula)};
    add_parts(set->catalog, formula, &inputs.names);
    return inputs;
}

void metric_inputs_destroy(struct metric_inputs *inputs)
{
    string_list_destroy(&inputs->names);
}
