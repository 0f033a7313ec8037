#include "tests/unit/counters/planning.h"

#include "common/text.h"
#include "counters/metrics/formula.h"

/* Digits that tell where a sample came from. */
static uint64_t by_place(const struct pass_event *event, uint32_t xcc, uint32_t engine)
{
    return event->id * UINT64_C(100000) + xcc * 1000 + engine * 100 + event->instance;
}

static uint64_t always_zero(const struct pass_event *event, uint32_t xcc, uint32_t engine)
{
    (void)event, (void)xcc, (void)engine;
    return 0;
}

static uint64_t beyond_doubles(const struct pass_event *event, uint32_t xcc, uint32_t engine)
{
    (void)xcc, (void)engine;
    return (UINT64_C(1) << 57) + (event->instance == 0);
}

static uint64_t count_of(const char *arch, const char *list, const char *column, sampler *sample)
{
    struct planned planned = plan_list(arch, list, NULL);
    struct cell cell = evaluate_column(&planned, column, sample);
    planned_destroy(&planned);
    assert_int_equal(cell.kind, CELL_COUNT);
    return cell.count;
}

static void counters_sum_what_their_name_covers(void **state)
{
    (void)state;
    /* TCC_WRITE is event 13 and SQ_WAVES event 4. 0 + 1 + ... + 31 is 496, and 0 + ... + 7 is 28. */
    assert_int_equal(count_of("gfx908", "TCC_WRITE", "TCC_WRITE", by_place), 32 * 1300000 + 496);
    assert_int_equal(count_of("gfx908", "tcc_write[31]", "TCC_WRITE[31]", by_place), 1300031);
    assert_int_equal(count_of("gfx908", "TCC_WRITE[9] TCC_WRITE[4]", "TCC_WRITE[9]", by_place), 1300009);
    assert_int_equal(count_of("gfx908", "SQ_WAVES", "SQ_WAVES", by_place), 8 * 400000 + 2800);
    assert_int_equal(count_of("gfx908", "TA[2]:7", "TA[2]:7", by_place), 8 * 700002 + 2800);
    assert_int_equal(count_of("gfx908", "tcc:7", "TCC:7", by_place), 32 * 700000 + 496);
    assert_int_equal(count_of("gfx908", "TCC_WRITE", "TCC_WRITE", beyond_doubles), (UINT64_C(1) << 62) + 1);
}

static void channels_run_on_through_the_xccs(void **state)
{
    (void)state;
    assert_int_equal(count_of("gfx942", "TCC_WRITE[*]", "TCC_WRITE[3]", by_place), 1300003);
    assert_int_equal(count_of("gfx942", "TCC_WRITE[*]", "TCC_WRITE[35]", by_place), 1302003);
    assert_int_equal(count_of("gfx942", "TCC_WRITE[127]", "TCC_WRITE[127]", by_place), 1307015);
    assert_int_equal(count_of("gfx950", "TCC_WRITE[0]", "TCC_WRITE[0]", by_place), 1700000);
}

static struct cell metric_on_mi300x(const char *definition, sampler *sample)
{
    char *text =
        format_string("counter T TA 0\ncounter C TCC 0\ncounter S SQ 0\ncounter G GRBM 0\nsdk V 2*S\n%s", definition);
    struct planned planned = plan_list("gfx942", "M", text);
    struct cell cell = evaluate_column(&planned, "M", sample);
    planned_destroy(&planned);
    free(text);
    return cell;
}

static void metrics_reduce_along_their_dialects_dimensions(void **state)
{
    (void)state;
    /* MI300X has 8 XCCs of 4 shader engines. A sample is 1000 * xcc + 100 * engine + instance. */
    static const struct {
        const char *definition;
        double value;
    } cases[] = {
        {"sdk M reduce(T,max)", 7315},
        {"sdk M reduce(T,min)", 0},
        {"sdk M reduce(T,avr)", 3500 + 150 + 7.5},
        {"v1 M max(T,16)", 32 * (3500 + 150 + 15)},
        {"v1 M avr(C,4)", 8 * (3500 + 1.5)},
        {"v1 M sum(C,2)", 8 * (3500 + 3501)},
        {"v1 M C[3]", 8 * 3503},
        {"metric M C[19]", 1003},
        {"v1 M G", 28000},
        {"sdk M reduce(G,max)", 7000},
        {"sdk M reduce(reduce(C,sum,[DIMENSION_INSTANCE]),max)", 16 * 7000 + 120},
        {"sdk M reduce(T,max,[DIMENSION_XCC,DIMENSION_INSTANCE])", 4 * 7015 + 600},
        {"sdk M select(C,[DIMENSION_XCC=[2],DIMENSION_INSTANCE=[5]])", 2005},
        {"sdk M reduce(select(S,[DIMENSION_SHADER_ENGINE=[3]]),sum)", 28000 + 8 * 300},
        {"sdk M S+1", 32 * (3650 + 1)},
        {"v1 M S+1", 32 * 3650 + 1},
        {"sdk M reduce(V,max)", 2 * 7300},
        {"v1 M V", 2 * 32 * 3650},
        {"sdk M reduce(G*G,sum)", 1e6 * (1 + 4 + 9 + 16 + 25 + 36 + 49)},
        {"sdk M reduce(S-reduce(S,avr),max)", 3650},
        {"sdk M simd_count/simd_per_cu+SE_NUM+XCC_NUM", 304 + 32 + 8},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cell cell = metric_on_mi300x(cases[i].definition, by_place);
        if (cell.kind != CELL_REAL || cell.real != cases[i].value)
            fail_msg("%s gave %g, not %g", cases[i].definition, cell.real, cases[i].value);
    }
}

static void what_was_not_measured_is_an_empty_cell(void **state)
{
    (void)state;
    assert_int_equal(metric_on_mi300x("v1 M 1+S/G", always_zero).kind, CELL_EMPTY);
    assert_int_equal(metric_on_mi300x("sdk M 1+reduce(S,sum)/reduce(G,max)", always_zero).kind, CELL_EMPTY);
    assert_int_equal(metric_on_mi300x("sdk M select(C,[DIMENSION_XCC=[8]])", by_place).kind, CELL_EMPTY);

    struct planned planned = plan_list("gfx908", "GRBM_COUNT GRBM_GUI_ACTIVE GPUBusy", NULL);
    struct cell cells[3];
    pass_evaluate(planned.plan->passes, (uint64_t[]){7}, (uint32_t[]){0, 1, 1}, cells);
    assert_int_equal(cells[0].count, 7);
    assert_int_equal(cells[1].kind, CELL_EMPTY);
    assert_int_equal(cells[2].kind, CELL_EMPTY);
    planned_destroy(&planned);
}

/* Its 120 compute units are 15 in each of 8 shader engines. */
static void reductions_go_without_instances_that_no_compute_unit_has(void **state)
{
    (void)state;
    struct planned planned = plan_list("gfx908", "TA_TA_BUSY TA_BUSY_min TA_BUSY_avr TA_TA_BUSY[15]", NULL);
    uint64_t samples[120];
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        samples[i] = 3;
    for (uint32_t read = 14; read <= 15; read++) {
        uint32_t first[17];
        struct cell cells[4];
        for (uint32_t i = 0; i < COUNT_OF(first); i++)
            first[i] = 8 * (i < read ? i : read);
        pass_evaluate(planned.plan->passes, samples, first, cells);
        assert_true(read == 15 ? cells[0].count == 360 && cells[1].real == 3 && cells[2].real == 3
                               : cells[0].kind == CELL_EMPTY && cells[1].kind == CELL_EMPTY);
        assert_int_equal(cells[3].kind, CELL_EMPTY);
    }
    planned_destroy(&planned);
}

static void rocprofs_rules_sum_over_xccs(void **state)
{
    (void)state;
    struct request *request = allocate(1, sizeof *request);
    request->has_fixed_passes = request->channels_span_xccs = true;
    request_add_job(request, &(struct selection_spec){0}, NULL, NULL);
    request_add_names(request, 0, "L2CacheHit TCC_WRITE[3]", NULL, NULL);
    struct planned planned = plan_request("gfx942", request, (struct problems){0});
    struct cell rate = evaluate_column(&planned, "L2CacheHit", always_zero);
    assert_int_equal(rate.kind, CELL_EMPTY);
    assert_int_equal(evaluate_column(&planned, "TCC_WRITE[3]", by_place).count, 8 * 1300003 + 28000);
    planned_destroy(&planned);
}

static bool find_column(void *context, const char *name, size_t *place)
{
    const struct plan *plan = ((struct planned *)context)->plan;
    for (*place = 0; *place < plan->column_count; ++*place)
        if (strcmp(plan->columns[*place].name, name) == 0)
            return true;
    return false;
}

static double read_column(const void *context, size_t place)
{
    struct planned *planned = (struct planned *)context;
    struct cell cell = evaluate_column(planned, planned->plan->columns[place].name, by_place);
    return (double)cell_value(&cell);
}

static void a_metric_too_wide_for_a_pass_follows_from_columns(void **state)
{
    (void)state;
    struct planned planned =
        plan_list("gfx908", "M", "counter A TA 1\ncounter B TA 2\ncounter C TA 3\nv1 M A-B-max(C,16)");
    assert_int_equal(planned.plan->pass_count, 2);
    assert_int_equal(planned.problems.items[0].severity, PROBLEM_NOTE);
    assert_contains(first_problem(&planned.problems), "M needs 3 TA counters, where a pass has 2");

    const struct plan_column *column = &planned.plan->columns[planned.plan->column_count - 1];
    assert_string_equal(column->name, "M");
    struct formula_set set = {.provider = {find_column, &planned}};
    const struct formula *joined = formula_set_add_text(&set, column->joined_formula);
    double value = 0;
    assert_int_equal(formula_compute(joined, read_column, &planned, &value), FORMULA_OK);
    assert_true(value == -128 * 100000 + (8 * 300015 + 2800));
    formula_set_destroy(&set);
    planned_destroy(&planned);
}

static void unusable_metrics_are_mistakes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"metric M N + 1\nmetric N 2 * M", "circular definition: M -> N -> M"},
        {"metric M M", "circular definition: M -> M"},
        {"\nmetric M SQ_WAVE", "metric M (mine:2): no counter SQ_WAVE on gfx908; did you mean SQ_WAVES"},
        {"metric M SQ_WAVES +", "at the end"},
        {"v1 M sum(TA_TA_BUSY,17)", "has 16 instances"},
        {"v1 M sum(FETCH_SIZE,2)", "only hardware counters have channels"},
        {"sdk M accumulate(TCC_HIT,HIGH_RES)", "only SQ counters"},
        {"counter M NOWHERE 1", "no block NOWHERE"},
        {"counter M GRBM 64", "events 0 to 63"},
        {"counter A TA 1\ncounter B TA 2\ncounter C TA 3\nsdk M A*B*C", "ask for its inputs instead"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned = plan_list("gfx908", "M SQ_WAVES", cases[i][0]);
        assert_contains(first_problem(&planned.problems), cases[i][1]);
        assert_int_equal(planned.problems.items[0].severity, PROBLEM_MISTAKE);
        assert_string_equal(planned.problems.items[0].subject, "M");
        assert_int_equal(planned.plan->column_count, 1);
        planned_destroy(&planned);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_sum_what_their_name_covers),
        cmocka_unit_test(channels_run_on_through_the_xccs),
        cmocka_unit_test(metrics_reduce_along_their_dialects_dimensions),
        cmocka_unit_test(what_was_not_measured_is_an_empty_cell),
        cmocka_unit_test(reductions_go_without_instances_that_no_compute_unit_has),
        cmocka_unit_test(rocprofs_rules_sum_over_xccs),
        cmocka_unit_test(a_metric_too_wide_for_a_pass_follows_from_columns),
        cmocka_unit_test(unusable_metrics_are_mistakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
