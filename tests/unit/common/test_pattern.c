#include "tests/unit/unit.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/pattern.h"
#include "common/text.h"

/* `unit` so many times, between `before` and `after`. */
struct sample {
    const char *before, *unit;
    int times;
    const char *after;
    const char *expected; /* a name that it matches, or words of its refusal */
};

static regex_t *compile_sample(const struct sample *sample, char **fault)
{
    struct text text = {0};
    text_append(&text, sample->before);
    for (int i = 0; i < sample->times; i++)
        text_append(&text, sample->unit);
    text_append(&text, sample->after);
    regex_t *pattern = pattern_compile(text_string(&text), 0, fault);
    text_destroy(&text);
    return pattern;
}

static void what_users_write_is_within_the_limits(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"", "some_kernel|", 1999, "copy", "copy"},
        {"", "^k[0-9]{1,3}$|", 300, "^copy$", "k12"},
        {"", "k[0-9]+|", 2500, "copy", "k12"},
        {"", "\\bk\\b|", 500, "copy", "void k(int)"},
        {"^", "x", 60000, "|^$", ""},
        {"([a-z]*_?)*", "", 0, "(.*)?$", "a_b"},
        {"", "^(void )?(\\w+::)*k(<.*>)?(.*)?$|", 300, "copy", "void n::k<3>(int)"},
        {"", "[?*^$|]", 100, "|a{0,200}b", "b"},
        {"", "a?", 24, "b", "b"},
        {"[][(){}[:alpha:]\\]{99}", "", 0, "|\\(\\{9999\\}\\))", "({9999}))"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char *fault = NULL;
        regex_t *pattern = compile_sample(&samples[i], &fault);
        assert_string_equal(fault ? fault : "", "");
        assert_int_equal(regexec(pattern, samples[i].expected, 0, NULL, 0), 0);
        pattern_destroy(pattern);
    }
}

static void what_would_exhaust_time_memory_or_the_stack_is_refused(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {"", "a", 65537, "", "65536 characters"},
        {"a", "+", 30, "", "repeats written out"},
        {"j{4,25555}", "", 0, "", "2048 characters longer"},
        {"(j?){4000}", "", 0, "", "2048 characters longer"},
        {"", "j{0,200}", 100, "", "2048 characters longer"},
        {"", "a?", 25, "b", "24 parts in a row"},
        {"`++*", "+", 6, "?x", "24 parts in a row"},
        {"(", "(a?|b?)", 24, ")*", "24 parts in a row"},
        {"", "([[:alpha:])]*|)", 24, "(c*)*", "24 parts in a row"},
        {"((a|){30})*", "", 0, "", "24 parts in a row"},
        {"(", "\\b", 12, ")*", "24 parts in a row"},
        {"a?(\\ba?*){3,}*b*", "", 0, "", "24 parts in a row"},
        {"", "(^|$)", 200, "", "24 parts in a row"},
        {"", "\\bé{0,1}", 50, "", "24 parts in a row"},
        {"(a{1,999}b){999}", "", 0, "", "repeats written out"},
        {"a", "{9}", 9, "", "repeats written out"},
        {"", "(", 30000, "a", "nested brackets"},
        {"(|)(\\1\\1)*", "", 0, "", "refers back"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        char *fault = NULL;
        assert_null(compile_sample(&samples[i], &fault));
        assert_contains(fault, samples[i].expected);
        free(fault);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_users_write_is_within_the_limits),
        cmocka_unit_test(what_would_exhaust_time_memory_or_the_stack_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
