#include "cli/extras/power/forms.h"

#include "common/memory.h"

const char *const condition_names[CONDITION_COUNT] = {"voltage", "frequency", "time", "cycles"};

enum basis { AS_COUNTED, PER_SECOND, PER_CYCLE };

struct form_spec {
    const char *name;
    enum target_quantity quantity;
    enum basis basis;
    struct factor scales[SCALE_LIMIT];
    size_t scale_count;
    struct factor base[BASE_TERM_LIMIT - 1]; /* those whose conditions are unknown or constant are left out */
    bool stands_in_for_voltage;
};

/* Powers of voltage, frequency, time and cycles. */
// clang-format off
#define FACTOR(...) {.powers = {__VA_ARGS__}}
// clang-format on
#define ONE FACTOR(0)
#define F(power) FACTOR(0, power)
#define V(power) FACTOR(power)
#define T_F(power) FACTOR(0, power, 1)

/* Switching costs energy in proportion to V^2, the clock tree switches f times a second, and leakage grows with V.
 * Voltage rises with frequency, so powers of f stand in for it where it was not measured. An event on the core costs
 * cycles and so time / f, and one in memory costs time whatever the clock. */
static const struct form_spec specs[] = {
    {"per-second", QUANTITY_POWER, PER_SECOND, {ONE}, 1, {F(1), F(3)}, false},
    {"e-amom", QUANTITY_POWER, PER_CYCLE, {ONE}, 1, {F(3)}, false},
    {"voltage", QUANTITY_POWER, PER_SECOND, {V(2)}, 1, {FACTOR(2, 1), V(1)}, false},
    {"counts", QUANTITY_POWER, AS_COUNTED, {ONE}, 1, {F(1), F(3)}, false},
    {"two-rail", QUANTITY_POWER, PER_SECOND, {V(2), ONE}, 2, {FACTOR(2, 1), V(1), F(1)}, false},
    {"frequency", QUANTITY_POWER, PER_SECOND, {ONE, F(2)}, 2, {F(1), F(3)}, true},

    {"counts", QUANTITY_TIME, AS_COUNTED, {ONE}, 1, {F(-1)}, false},
    {"e-amom", QUANTITY_TIME, PER_CYCLE, {ONE}, 1, {F(-1)}, false},
    {"clocked", QUANTITY_TIME, AS_COUNTED, {F(-1)}, 1, {F(-1)}, false},
    {"core-and-memory", QUANTITY_TIME, AS_COUNTED, {F(-1), ONE}, 2, {F(-1)}, false},

    {"counts", QUANTITY_ENERGY, AS_COUNTED, {ONE}, 1, {T_F(0), T_F(1), T_F(3)}, false},
    {"voltage", QUANTITY_ENERGY, AS_COUNTED, {V(2)}, 1, {T_F(0), FACTOR(2, 1, 1), FACTOR(1, 0, 1)}, false},
    {"frequency", QUANTITY_ENERGY, AS_COUNTED, {ONE, F(2)}, 2, {T_F(0), T_F(1), T_F(3)}, true},
};

static condition_set conditions_in(const struct factor *factor)
{
    condition_set set = 0;
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        set |= (factor->powers[i] != 0) << i;
    return set;
}

/* Cycles are time x frequency, so either stands in for the other. */
static struct factor rate_factor(enum basis basis, bool are_rates, condition_set known)
{
    if (basis == AS_COUNTED || (basis == PER_SECOND && are_rates))
        return (struct factor)ONE;
    if (basis == PER_SECOND)
        return has_condition(known, CONDITION_TIME) ? (struct factor)FACTOR(0, 0, -1)
                                                    : (struct factor)FACTOR(0, 1, 0, -1);
    if (has_condition(known, CONDITION_CYCLES))
        return (struct factor)FACTOR(0, 0, 0, -1);
    return (struct factor)FACTOR(0, -1, are_rates ? 0 : -1);
}

size_t forms_list(enum target_quantity quantity, bool are_rates, condition_set known, condition_set varying,
                  struct model_form forms[FORM_LIMIT])
{
    size_t count = 0;
    for (const struct form_spec *spec = specs; spec < specs + COUNT_OF(specs); spec++) {
        struct model_form form = {.name = spec->name,
                                  .rate = rate_factor(spec->basis, are_rates, known),
                                  .base_count = 1,
                                  .scale_count = spec->scale_count};
        condition_set must_vary = 0;
        for (size_t i = 0; i < SCALE_LIMIT; i++) {
            form.scales[i] = spec->scales[i];
            must_vary |= conditions_in(&spec->scales[i]);
        }
        for (size_t i = 0; i < COUNT_OF(spec->base); i++)
            if (!(conditions_in(&spec->base[i]) & ~known) && (conditions_in(&spec->base[i]) & varying))
                form.base[form.base_count++] = spec->base[i];
        bool repeats_per_second = quantity == QUANTITY_POWER && spec->basis == AS_COUNTED && are_rates;
        bool is_needless =
            repeats_per_second || (spec->stands_in_for_voltage && has_condition(varying, CONDITION_VOLTAGE));
        if (spec->quantity == quantity && !is_needless && !(conditions_in(&form.rate) & ~known) &&
            !(must_vary & ~varying))
            forms[count++] = form;
    }
    return count;
}

double factor_value(const struct factor *factor, const struct conditions *conditions)
{
    double value = 1;
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        for (int times = abs(factor->powers[i]); times > 0; times--)
            value = factor->powers[i] > 0 ? value * conditions->values[i] : value / conditions->values[i];
    return value;
}

struct factor factor_product(struct factor left, const struct factor *right)
{
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        left.powers[i] += right->powers[i];
    return left;
}
