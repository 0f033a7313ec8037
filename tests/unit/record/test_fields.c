#include "common/memory.h"
#include "record/record.h"
#include "tests/unit/unit.h"

static void every_name_leads_back_to_its_own_field(void **state)
{
    (void)state;
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        const struct field_spec *spec = &field_specs[field];
        assert_true(field_is_named(field, field_name(field)));
        enum record_kind kind = __builtin_ctz(spec->kinds);
        for (enum naming naming = 0; naming < NAMING_COUNT; naming++)
            assert_true(!spec->names[naming] || field_of_kind_column(kind, spec->names[naming]) == field);
        assert_true(!spec->other_spelling || field_of_kind_column(kind, spec->other_spelling) == field);
        assert_int_equal(spec->member != 0, field >= NUMBER_FIELD_COUNT && field < RECORD_FIELD_COUNT);
    }
}

static void other_columns_are_counters_or_nothing(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        enum field field;
    } cases[] = {{"dispatch id", FIELD_DISPATCH_ID},
                 {"wave_size_1", FIELD_IGNORED},
                 {"Unnamed: 0", FIELD_IGNORED},
                 {"", FIELD_IGNORED},
                 {"12", FIELD_IGNORED},
                 {"SQ_WAVES", FIELD_MEASURED},
                 {"SQ_WAVES_LT_64", FIELD_MEASURED},
                 {"bytes", FIELD_MEASURED},
                 {"pid2", FIELD_MEASURED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(field_of_column(cases[i].name), cases[i].field);
}

static void a_header_has_only_the_fields_of_its_kind(void **state)
{
    (void)state;
    static const enum field expected[] = {FIELD_KERNEL,   FIELD_PID,    FIELD_TID, FIELD_MEASURED,
                                          FIELD_START_NS, FIELD_END_NS, FIELD_RANK};
    struct column_header header =
        header_of_layout(&pmc_perf_header, RECORD_RANGE, (bool[FIELD_COUNT]){[FIELD_RANK] = true});
    assert_int_equal(header.count, COUNT_OF(expected));
    assert_memory_equal(header.fields, expected, sizeof expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_leads_back_to_its_own_field),
        cmocka_unit_test(other_columns_are_counters_or_nothing),
        cmocka_unit_test(a_header_has_only_the_fields_of_its_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
