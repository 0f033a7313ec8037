/* The shapes that a model can take. Each is a constant plus non-negative multiples of terms; a term is a factor made
 * of the run's conditions, alone or times a counter's rate. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum run_condition { CONDITION_VOLTAGE, CONDITION_FREQUENCY, CONDITION_TIME, CONDITION_CYCLES, CONDITION_COUNT };

/* A bit for each. */
typedef unsigned condition_set;

static inline bool has_condition(condition_set set, enum run_condition condition)
{
    return set >> condition & 1;
}

/* As the options and saved models spell them. */
extern const char *const condition_names[CONDITION_COUNT];

/* Of one run, in the table's own units. NaN where the table has no such column. */
struct conditions {
    double values[CONDITION_COUNT];
};

/* The power to which each condition is raised. */
struct factor {
    int powers[CONDITION_COUNT];
};

enum target_quantity { QUANTITY_POWER, QUANTITY_TIME, QUANTITY_ENERGY };

enum { BASE_TERM_LIMIT = 4, SCALE_LIMIT = 2, FORM_LIMIT = 6 };

struct model_form {
    const char *name;
    struct factor rate;                  /* turns a counter's cell into its rate */
    struct factor base[BASE_TERM_LIMIT]; /* the terms without a counter; the first is the constant */
    struct factor scales[SCALE_LIMIT];   /* each counter's rate has a term for each */
    size_t base_count, scale_count;
};

/* The forms that can be fitted to such a quantity, given which conditions are known and which of them vary. The
 * simplest come first. */
size_t forms_list(enum target_quantity quantity, bool are_rates, condition_set known, condition_set varying,
                  struct model_form forms[FORM_LIMIT]);

double factor_value(const struct factor *factor, const struct conditions *conditions);
struct factor factor_product(struct factor left, const struct factor *right);
