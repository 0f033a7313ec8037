#include <ctype.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/number_set.h"
#include "common/output_path.h"
#include "common/settings.h"
#include "common/text.h"
#include "tests/unit/unit.h"

static void each_option_has_the_variable_of_its_name(void **state)
{
    (void)state;
    for (const struct setting_spec *spec = setting_specs; spec < setting_specs + SETTING_COUNT; spec++) {
        char *expected = format_string("PMCTAP_%s", spec->option);
        for (char *letter = expected; *letter; letter++)
            *letter = (char)(*letter == '-' ? '_' : toupper(*letter));
        assert_string_equal(spec->variable, expected);
        assert_int_equal(spec->argument == NULL, spec->kind == KIND_FLAG);
        free(expected);

        struct settings settings = {0};
        assert_true(settings_set(&settings, spec - setting_specs, spec->fallback, NULL));
        settings_destroy(&settings);
    }
}

static void values_are_kept_in_one_form_or_refused_with_the_way_out(void **state)
{
    (void)state;
    const struct {
        enum setting setting;
        const char *value, *kept, *complaint;
    } cases[] = {
        {SETTING_QUIET, "YES", "1", NULL},
        {SETTING_QUIET, "off", NULL, NULL},
        {SETTING_QUIET, "2", NULL, "1 for on"},
        {SETTING_PASSES, "Replay", "replay", NULL},
        {SETTING_PASSES, "rep", NULL, "rotate|kernel|replay|ranks"},
        {SETTING_FLUSH_INTERVAL, "0", "0", NULL},
        {SETTING_FLUSH_INTERVAL, "3600001", NULL, "from 0 to 3600000"},
        {SETTING_GPUS, "3-1", NULL, "smaller number first"},
        {SETTING_GPUS, "0-7/0", NULL, "step of 0"},
        {SETTING_GPUS, "1,,2", NULL, "such as 0-3"},
        {SETTING_GPUS, "99999999999999999999", NULL, "such as 0-3"},
        {SETTING_KERNELS, "vecCopy(", NULL, "backslash"},
        {SETTING_KERNELS, "((a{100}){100}){100}", NULL, "repeats written out"},
        {SETTING_OUTPUT, "", NULL, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings = {0};
        struct problems problems = {0};
        assert_int_equal(settings_set(&settings, cases[i].setting, cases[i].value, &problems), !cases[i].complaint);
        const char *kept = settings.given[cases[i].setting];
        assert_string_equal(kept ? kept : "unset", cases[i].kept ? cases[i].kept : "unset");
        assert_int_equal(problems.count, cases[i].complaint != NULL);
        if (cases[i].complaint)
            assert_contains(problems.items[0].text, cases[i].complaint);
        problems_destroy(&problems);
        settings_destroy(&settings);
    }
}

static void a_misspelt_variable_gets_a_warning(void **state)
{
    (void)state;
    struct settings settings = {0};
    struct problems problems = {0};
    clearenv();
    setenv("PMCTAP_COUNTER", "SQ_WAVES", 1);
    setenv("PMCTAP_REFERENCE_DATA", "unrelated", 1);
    setenv("PMCTAP_GPUS", "1", 1);
    settings_read_environment(&settings, &problems);
    assert_string_equal(settings.given[SETTING_GPUS], "1");
    assert_int_equal(problems.count, 1);
    assert_contains(problems.items[0].text, "did you mean PMCTAP_COUNTERS?");
    problems_destroy(&problems);
    settings_destroy(&settings);
}

static void a_set_holds_what_its_ranges_spell_out(void **state)
{
    (void)state;
    enum { LIMIT = 200 };
    uint64_t seed = 3;
    for (int round = 0; round < 500; round++) {
        bool expected[LIMIT] = {false};
        struct text text = {0};
        for (uint64_t parts = 1 + random_below(&seed, 4); parts > 0; parts--) {
            unsigned first = random_below(&seed, 100);
            unsigned form = random_below(&seed, 4);
            unsigned last = form == 0 ? first : form == 1 ? LIMIT - 1 : first + random_below(&seed, 100);
            unsigned step = form == 3 ? 1 + random_below(&seed, 9) : 1;
            text_format(&text, form == 0 ? "%u" : "%u-", first);
            if (form >= 2)
                text_format(&text, form == 2 ? "%u" : "%u/%u", last, step);
            text_append(&text, parts > 1 ? ", " : "");
            for (unsigned number = first; number <= last; number += step)
                expected[number] = true;
        }
        struct number_set set;
        assert_null(number_set_parse(&set, text_string(&text)));
        for (uint64_t number = 0; number < LIMIT; number++)
            assert_int_equal(number_set_contains(&set, number), expected[number]);
        number_set_destroy(&set);
        text_destroy(&text);
    }
}

static void output_patterns_expand_in_one_step_or_two(void **state)
{
    (void)state;
    struct problems problems = {0};
    setenv("CASE", "50%r", 1);
    char *partly =
        output_path_expand("%q{CASE}/%j/%h.%r.%p-%%", &(struct output_values){"7.0", .variables = true}, NULL);
    char *path =
        output_path_expand(partly, &(struct output_values){"other", "n1", "3", "42", .final = true}, &problems);
    assert_string_equal(path, "50%r/7.0/n1.3.42-%");
    assert_int_equal(problems.count, 0);
    free(partly);
    free(path);

    path = output_path_expand("%x%q{UNSET}%", &(struct output_values){.variables = true, .final = true}, &problems);
    assert_string_equal(path, "%x%q{UNSET}%");
    assert_int_equal(problems.count, 3);
    free(path);
    problems_destroy(&problems);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_option_has_the_variable_of_its_name),
        cmocka_unit_test(values_are_kept_in_one_form_or_refused_with_the_way_out),
        cmocka_unit_test(a_misspelt_variable_gets_a_warning),
        cmocka_unit_test(a_set_holds_what_its_ranges_spell_out),
        cmocka_unit_test(output_patterns_expand_in_one_step_or_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
