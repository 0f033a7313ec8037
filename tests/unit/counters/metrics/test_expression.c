#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "counters/metrics/formula.h"

static const struct {
    const char *name;
    double value;
} values[] = {{"A", 6}, {"B", 3}, {"ZERO", 0}, {"A[2]", 5}, {"perf::PAGE-FAULTS", 40}, {"EMPTY", NAN}};

static bool find(void *context, const char *name, size_t *place)
{
    (void)context;
    for (*place = 0; *place < COUNT_OF(values); ++*place)
        if (strcmp(values[*place].name, name) == 0)
            return true;
    return false;
}

static double read_place(const void *context, size_t place)
{
    (void)context;
    return values[place].value;
}

enum { UNBOUND = -1 };

static int calculate(const char *text, enum dialect dialect, double *result)
{
    const struct definition metric = {DEFINITION_METRIC, dialect, "M", text, .file = "test"};
    struct formula_set set = {.provider = {find, NULL}};
    const struct formula *formula = formula_set_add_definition(&set, &metric);
    int status = formula ? (int)formula_compute(formula, read_place, NULL, result) : UNBOUND;
    formula_set_destroy(&set);
    return status;
}

static void each_dialect_keeps_its_quirks(void **state)
{
    (void)state;
    static const struct {
        enum dialect dialect;
        const char *text;
        double value;
    } cases[] = {
        {DIALECT_PLAIN, "10-3-2", 5},
        {DIALECT_SDK, "10-3-2", 5},
        {DIALECT_V1, "10-3-2", 9},
        {DIALECT_V1, "10-3+2", 5},
        {DIALECT_V1, "(10-3)+2", 9},
        {DIALECT_V1, "24/4/2", 3},
        {DIALECT_V1, "1+24/4*2-3", 10},
        {DIALECT_V1, "1/2", 0.5},
        {DIALECT_SDK, "2.9 * A", 12},
        {DIALECT_PLAIN, "2.5 * A", 15},
        {DIALECT_PLAIN, "1e3 + .5", 1000.5},
        {DIALECT_PLAIN, "-A * -B - -1", 19},
        {DIALECT_PLAIN, "min(A, B) + max(A, 7) + abs(B - A)", 13},
        {DIALECT_PLAIN, "floor(A / 4) + 10 * floor(-A / 4) + 100 * floor(B)", 281},
        {DIALECT_PLAIN, "at_most(A, B) + 10 * at_most(B, A)", 33},
        {DIALECT_PLAIN, "at_least(A, B) + 10 * at_least(B, A)", 66},
        {DIALECT_PLAIN, "at_most(A, ABSENT) + at_most(A, EMPTY) + at_most(A, ZERO) + at_most(A, B / ZERO)", 24},
        {DIALECT_PLAIN, "A[2] + `perf::PAGE-FAULTS`", 45},
        {DIALECT_PLAIN, "either(A, B) + either(2 * ABSENT, B)", 9},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double value = 0;
        assert_int_equal(calculate(cases[i].text, cases[i].dialect, &value), FORMULA_OK);
        if (value != cases[i].value)
            fail_msg("%s gave %g", cases[i].text, value);
    }
}

static void what_has_no_value_says_why(void **state)
{
    (void)state;
    double value;
    assert_int_equal(calculate("1 + A / ZERO", DIALECT_PLAIN, &value), FORMULA_UNDEFINED);
    assert_int_equal(calculate("A / ZERO + EMPTY", DIALECT_PLAIN, &value), FORMULA_UNMEASURED);
    assert_int_equal(calculate("at_most(EMPTY, A)", DIALECT_PLAIN, &value), FORMULA_UNMEASURED);
    assert_int_equal(calculate("either(ABSENT, A / ABSENT)", DIALECT_PLAIN, &value), UNBOUND);
    assert_int_equal(calculate("reduce(A,max)", DIALECT_SDK, &value), UNBOUND);
}

static void assert_refused(const char *text, enum dialect dialect, const char *cause)
{
    char *error = NULL;
    assert_null(expression_create(text, dialect, &error));
    assert_contains(error, cause);
    free(error);
}

static void bad_text_is_refused_with_its_place(void **state)
{
    (void)state;
    assert_refused("", DIALECT_PLAIN, "at the end");
    assert_refused("A B", DIALECT_PLAIN, "expected an operator at character 3");
    assert_refused("(A + B", DIALECT_PLAIN, "expected ')'");
    assert_refused("`A", DIALECT_PLAIN, "expected '`'");
    assert_refused("1e999", DIALECT_PLAIN, "not a usable number");
    assert_refused("0.5*A", DIALECT_V1, "whole numbers");
    assert_refused("reduce(A,sum)", DIALECT_V1, "unknown function");
    assert_refused("sum(A,0)", DIALECT_V1, "at least one");
    assert_refused("reduce(A,mean)", DIALECT_SDK, "sum, avr, min or max");
    assert_refused("select(A,[DIMENSION_CU=[1]])", DIALECT_SDK, "expected a dimension");
}

static void huge_expressions_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *piece;
        size_t count;
        const char *cause;
    } cases[] = {{"(", 5000, "nested too deeply"}, {"A+", 5000, "too many operations"}, {"A+", 50000, "longer than"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = {0};
        for (size_t n = 0; n < cases[i].count; n++)
            text_append(&text, cases[i].piece);
        text_append(&text, "A");
        for (enum dialect dialect = DIALECT_PLAIN; dialect <= DIALECT_SDK; dialect++)
            assert_refused(text_string(&text), dialect, cases[i].cause);
        text_destroy(&text);
    }
}

/* Writes a random sum of products without needless parentheses, and works out its value on the way. */
static double write_random_sum(struct text *text, uint64_t *seed, int depth)
{
    double sum = 0;
    for (uint64_t term = 0, terms = 1 + random_below(seed, 4); term < terms; term++) {
        bool subtracts = term > 0 && random_below(seed, 2);
        text_append(text, term == 0 ? "" : subtracts ? " - " : "+");
        double factor = (double)(1 + random_below(seed, 9));
        text_format(text, "%d", (int)factor);
        if (depth > 0 && random_below(seed, 2)) {
            text_append(text, "*(");
            factor *= write_random_sum(text, seed, depth - 1);
            text_append(text, ")/4");
            factor /= 4;
        }
        sum += subtracts ? -factor : factor;
    }
    return sum;
}

static void random_arithmetic_gives_what_c_gives(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct text text = {0};
        double expected = write_random_sum(&text, &seed, 3);
        double value = 0;
        assert_int_equal(calculate(text_string(&text), round % 2 ? DIALECT_PLAIN : DIALECT_SDK, &value), FORMULA_OK);
        assert_true(value == expected);
        text_destroy(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dialect_keeps_its_quirks),        cmocka_unit_test(what_has_no_value_says_why),
        cmocka_unit_test(bad_text_is_refused_with_its_place),   cmocka_unit_test(huge_expressions_are_refused),
        cmocka_unit_test(random_arithmetic_gives_what_c_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
