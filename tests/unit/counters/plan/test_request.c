#include "tests/unit/counters/planning.h"

#include "common/text.h"
#include "common/text_file.h"
#include "counters/plan/request_text.h"
#include "counters/plan/rocprof_input.h"

static struct planned plan_input(const char *text, bool as_rocprof)
{
    struct problems problems = {0};
    struct request *request = allocate(1, sizeof *request);
    request->has_fixed_passes = request->channels_span_xccs = as_rocprof;
    char *clean = text_file_clean(text, strlen(text), "in.txt", &problems);
    if (clean)
        rocprof_input_parse(request, clean, "in.txt", &problems);
    free(clean);
    return plan_request("gfx908", request, problems);
}

static void assert_columns(const struct plan *plan, const char *expected)
{
    struct text names = {0};
    for (size_t i = 0; i < plan->column_count; i++)
        text_format(&names, "%s%s%s", i ? " " : "",
                    plan->columns[i].cpu_event < 0 ? "" : "cpu=", plan->columns[i].name);
    assert_string_equal(text_string(&names), expected);
    text_destroy(&names);
}

static void the_default_list_adapts_to_the_chip(void **state)
{
    (void)state;
    struct planned planned = plan_request("gfx90a", request_create(&(struct settings){0}, NULL), (struct problems){0});
    assert_true(planned.request->is_default);
    assert_columns(planned.plan, "TCC_RW_REQ TCC_WRITE cpu=PAPI_TOT_CYC");
    assert_int_equal(planned.problems.count, 0);
    planned_destroy(&planned);

    planned = plan_request("gfx1100", request_create(&(struct settings){0}, NULL), (struct problems){0});
    assert_columns(planned.plan, "GL2C_HIT GL2C_MISS L2CacheHit cpu=PAPI_TOT_CYC");
    assert_int_equal(planned.problems.count, 1);
    assert_int_equal(planned.problems.items[0].severity, PROBLEM_NOTE);
    planned_destroy(&planned);
}

static void names_keep_their_order_and_are_told_apart(void **state)
{
    (void)state;
    struct planned planned = plan_list(
        "gfx908", "perf::PAGE-FAULTS,sq_waves, INST_RETIRED:ANY_P SQ_WAVES papi_tot_ins;TCC:3 r00c0 none fetch_size",
        NULL);
    assert_columns(planned.plan,
                   "cpu=perf::PAGE-FAULTS SQ_WAVES cpu=INST_RETIRED:ANY_P cpu=papi_tot_ins TCC:3 cpu=r00c0 FETCH_SIZE");
    assert_int_equal(planned.problems.count, 0);
    planned_destroy(&planned);
}

static void presets_nest_and_may_hold_cpu_events(void **state)
{
    (void)state;
    const char *presets = "preset inner\ncount PAPI_TOT_INS GL2C_HIT SQ_WAVES\npreset outer\ncount inner "
                          "TCC_HIT\npreset loop\ncount loop loop\n";
    struct planned planned = plan_list("gfx908", "outer", presets);
    assert_columns(planned.plan, "SQ_WAVES TCC_HIT cpu=PAPI_TOT_INS");
    assert_int_equal(planned.problems.count, 0);
    planned_destroy(&planned);

    planned = plan_list("gfx908", "loop", presets);
    assert_contains(first_problem(&planned.problems), "includes itself");
    planned_destroy(&planned);
}

static void lines_are_repacked_unless_rocprofs_rules_apply(void **state)
{
    (void)state;
    const char *text =
        "\xef\xbb\xbf# title\r\npmc : SQ_WAVES,\tTCC_HIT # why\r\n\r\nPMC:\r\n  pmc:TCC_MISS\xc2\xa0SQ_WAVES";
    struct planned planned = plan_input(text, false);
    assert_int_equal(planned.problems.count, 0);
    assert_int_equal(planned.plan->pass_count, 1);
    assert_columns(planned.plan, "SQ_WAVES TCC_HIT TCC_MISS");
    planned_destroy(&planned);

    planned = plan_input(text, true);
    assert_int_equal(planned.plan->pass_count, 3);
    assert_int_equal(planned.plan->passes[1].event_count, 0);
    assert_int_equal(planned.plan->passes[2].column_count, 2);
    planned_destroy(&planned);
}

static void rocprof_runs_line_ten_before_line_two_and_splits_none(void **state)
{
    (void)state;
    struct planned planned =
        plan_input("gpu:\npmc: SQ:1\npmc: SQ:2\n\ngpu:\ngpu:\ngpu:\ngpu:\ngpu:\ngpu:\ngpu:\npmc: SQ:10", true);
    assert_columns(planned.plan, "SQ:1 SQ:10 SQ:2");
    planned_destroy(&planned);

    planned = plan_input("pmc: TA:1 TA:2 TA:3", true);
    assert_contains(first_problem(&planned.problems), "in.txt:1: one run needs 3 TA counters, where a pass has 2");
    assert_int_equal(planned.plan->passes[0].event_count, 0);
    planned_destroy(&planned);
}

static void filters_mean_what_they_mean_to_rocprof(void **state)
{
    (void)state;
    static const char *const ranges[][3] = {
        {"range: 3 : 9", "3-8", ""},
        {"range: 3:", "3-", ""},
        {"range:4", "4", ""},
        {"range: 2 5", "2", "reading it as 2"},
        {"range: all", "0", "reading it as 0"},
        {"range: 1\nrange: 2", "2", "in.txt:2: ignoring this line"},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        char *text = format_string("pmc: SQ_WAVES\n%s\ngpu: 0, 7\nkernel: void k(int*)", ranges[i][0]);
        struct planned planned = plan_input(text, false);
        const struct selection_spec *selection = &planned.plan->passes[0].selection;
        assert_string_equal(selection->dispatches, ranges[i][1]);
        assert_string_equal(selection->gpus, "0,7");
        assert_string_equal(selection->kernels, "void|k\\(int\\*\\)");
        assert_int_equal(planned.problems.count, *ranges[i][2] ? 1 : 0);
        assert_contains(first_problem(&planned.problems), ranges[i][2]);
        planned_destroy(&planned);
        free(text);
    }
}

static void flawed_inputs_name_their_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "in.txt is empty"},
        {" \n\n", "in.txt is empty"},
        {"pmc: SQ_WAVES\n# caf\xe9\n", "in.txt:2: the file is binary, or in UTF-16 or another encoding"},
        {"\xff\xfe"
         "p",
         "UTF-16"},
        {"# pmc: SQ_WAVES", "names no counters"},
        {"My counters\npmc: SQ_WAVES", "in.txt:1: ignoring this line"},
        {"pmc: SQ_WAVES\nhip: hipMalloc", "in.txt:2: ignoring this line: pmctap does not trace"},
        {"\n\npmc: SQ_WAVS", "in.txt:3: no counter SQ_WAVS on gfx908; did you mean SQ_WAVES?"},
        {"pmc: SQ_WAVES\nrange: 1:2:3", "in.txt:2: a range is"},
        {"pmc: SQ_WAVES\nrange: 2:2", "holds no dispatch"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned = plan_input(cases[i][0], false);
        assert_contains(first_problem(&planned.problems), cases[i][1]);
        planned_destroy(&planned);
    }
}

static void the_handed_over_text_keeps_all_that_is_needed_and_no_more(void **state)
{
    (void)state;
    struct planned original = plan_list("gfx908", "mine PAPI_TOT_INS TCC_HIT[2]:device=1",
                                        "preset mine\ncount L2CacheHit HALF\nchips gfx90*\ncounter TCC_MISS TCC 99\n"
                                        "metric HALF 0.5 * SQ_WAVES\nmetric UNUSED 1");
    original.request->jobs[0].selection.kernels = "a b,'c\"+$(d)%41\n\xc3\xa9";
    char *text = request_text_create(original.request);
    assert_int_equal(strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:-+,%"),
                     strlen(text));
    assert_null(strstr(text, "UNUSED"));

    struct settings settings = {.given[SETTING_REQUEST] = text};
    struct problems problems = {0};
    struct request *request = request_create(&settings, &problems);
    struct planned copy = plan_request("gfx908", request, problems);
    assert_int_equal(copy.problems.count, 0);
    assert_columns(copy.plan, "L2CacheHit HALF cpu=PAPI_TOT_INS TCC_HIT[2]");
    assert_string_equal(copy.plan->passes[0].selection.kernels, original.request->jobs[0].selection.kernels);
    assert_int_equal(copy.plan->passes[0].events[32].id, 99);
    assert_string_equal(copy.plan->passes[1].selection.gpus, "1");
    planned_destroy(&copy);
    planned_destroy(&original);
    free(text);
}

static void a_preset_takes_the_reports_metrics_where_the_chip_has_them(void **state)
{
    (void)state;
    const char *preset = "preset mine\ncount lds_conflict_rate l1_hit_rate SQ_WAVES";
    const char *cases[][2] = {{"gfx90a",
                               "LDS_CONFLICT_RATE SQ_LDS_BANK_CONFLICT SQ_LDS_IDX_ACTIVE l1_hit_rate TCP_TCC_READ_REQ "
                               "TCP_TCC_WRITE_REQ TCC_ATOMIC TCP_TOTAL_CACHE_ACCESSES SQ_WAVES"},
                              {"gfx1030", "LDS_CONFLICT_RATE SQC_LDS_BANK_CONFLICT SQC_LDS_IDX_ACTIVE SQ_WAVES"},
                              {"gfx1250", "SQ_WAVES"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned = plan_list(cases[i][0], "mine", preset);
        assert_columns(planned.plan, cases[i][1]);
        assert_string_equal(first_problem(&planned.problems), "");
        planned_destroy(&planned);
    }
}

static void a_metric_of_cpu_events_counts_those(void **state)
{
    (void)state;
    const char *lists[] = {"cpu_instructions_per_cycle", "mine"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct planned planned = plan_list("gfx90a", lists[i], "preset mine\ncount cpu_instructions_per_cycle");
        assert_columns(planned.plan, "cpu=PAPI_TOT_INS cpu=PAPI_TOT_CYC");
        assert_string_equal(first_problem(&planned.problems), "");
        planned_destroy(&planned);
    }
    struct planned mixed = plan_list("gfx90a", "MIXED", "metric MIXED PAPI_TOT_INS / SQ_WAVES");
    assert_columns(mixed.plan, "");
    assert_contains(first_problem(&mixed.problems), "PAPI_TOT_INS");
    planned_destroy(&mixed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_list_adapts_to_the_chip),
        cmocka_unit_test(names_keep_their_order_and_are_told_apart),
        cmocka_unit_test(a_preset_takes_the_reports_metrics_where_the_chip_has_them),
        cmocka_unit_test(a_metric_of_cpu_events_counts_those),
        cmocka_unit_test(presets_nest_and_may_hold_cpu_events),
        cmocka_unit_test(lines_are_repacked_unless_rocprofs_rules_apply),
        cmocka_unit_test(rocprof_runs_line_ten_before_line_two_and_splits_none),
        cmocka_unit_test(filters_mean_what_they_mean_to_rocprof),
        cmocka_unit_test(flawed_inputs_name_their_cause),
        cmocka_unit_test(the_handed_over_text_keeps_all_that_is_needed_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
