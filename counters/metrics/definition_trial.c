#include "counters/metrics/definition_trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"
#include "counters/metrics/formula.h"

char *definition_find_flaw(const struct catalog *catalog, const struct chip *chip, const struct definition *definition)
{
    SCOPED(formula_set) set = {.chip = *chip, .catalog = catalog};
    return formula_set_add_definition(&set, definition) ? NULL : copy_string(set.error);
}

static uint32_t samples_per_instance(const struct formula_set *set, const struct counter *counter)
{
    static const char *const in_shader_engines[] = {"SPI", "SQ", "SQG", "TA", "TCP", "TD"};
    for (size_t i = 0; i < COUNT_OF(in_shader_engines); i++)
        if (strcmp(set->blocks[counter->block].name, in_shader_engines[i]) == 0)
            return MAX(set->chip.device.shader_engines, set->chip.device.xccs);
    return set->chip.device.xccs;
}

/* Evaluates both over the same arbitrary samples, on which different formulas all but never meet. */
static bool give_same_value(const struct formula_set *set, const struct formula *a, const struct formula *b)
{
    OWNED struct counter_place *places = allocate(set->counter_count + 1, sizeof *places);
    OWNED uint32_t *first = NULL;
    OWNED uint64_t *values = NULL;
    size_t event_count = 0, value_count = 0;
    unsigned seed = 1;
    for (size_t c = 0; c < set->counter_count; c++) {
        places[c] = (struct counter_place){event_count, ~(instance_set)0};
        for (uint32_t i = 0; i < set->blocks[set->counters[c].block].instances; i++) {
            *APPEND(first, event_count) = (uint32_t)value_count;
            for (uint32_t left = samples_per_instance(set, &set->counters[c]); left > 0; left--)
                *APPEND(values, value_count) = (uint64_t)rand_r(&seed);
        }
    }
    *APPEND(first, event_count) = (uint32_t)value_count;

    const struct samples samples = {places, values, first};
    struct cell x = formula_evaluate(set, a, &samples), y = formula_evaluate(set, b, &samples);
    const double rounding = 1e-12;
    return x.kind != CELL_EMPTY && y.kind != CELL_EMPTY &&
           fabsl(cell_value(&x) - cell_value(&y)) <= rounding * fabsl(cell_value(&x));
}

bool definitions_agree(const struct catalog *catalog, const struct chip *chip, const struct definition *a,
                       const struct definition *b)
{
    if (a->kind == DEFINITION_COUNTER && b->kind == DEFINITION_COUNTER)
        return a->event == b->event && strcmp(a->text, b->text) == 0;
    if (a->kind == b->kind && a->dialect == b->dialect && strcmp(a->text, b->text) == 0)
        return true;
    SCOPED(formula_set) set = {.chip = *chip, .catalog = catalog};
    const struct formula *first = formula_set_add_definition(&set, a);
    const struct formula *second = formula_set_add_definition(&set, b);
    return first && second && give_same_value(&set, first, second);
}
