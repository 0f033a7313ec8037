#include "tests/unit/counters/planning.h"

#include "common/text.h"
#include "counters/metrics/catalog.h"

static uint64_t by_event(const struct pass_event *event, uint32_t xcc, uint32_t engine)
{
    return (event->id + UINT64_C(1)) * (event->id + 3) * 1000 + event->instance + xcc + engine;
}

static void assert_no_block_overfull(const struct planned *planned, const struct pass *pass)
{
    for (const struct pass_event *event = pass->events; event && event < pass->events + pass->event_count; event++) {
        struct chip_block block;
        assert_true(chip_find_block(&planned->chip, event->block, &block));
        assert_true(event->instance < block.instances);
        uint32_t used = 1;
        for (const struct pass_event *earlier = pass->events; earlier < event; earlier++) {
            if (earlier->instance != event->instance || strcmp(earlier->block, event->block) != 0)
                continue;
            assert_int_not_equal(earlier->id, event->id);
            used++;
        }
        assert_true(used <= block.slots);
    }
}

/* Every column is in exactly one pass, and has a value there. */
static void assert_sound(const struct planned *planned)
{
    const struct plan *plan = planned->plan;
    if (problems_any(&planned->problems, PROBLEM_WARNING))
        fail_msg("%s: %s", planned->chip.device.arch, first_problem(&planned->problems));
    size_t *places = allocate(plan->column_count + 1, sizeof *places);
    for (const struct pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        assert_no_block_overfull(planned, pass);
        struct cell *cells = evaluate_pass(planned, pass, by_event);
        for (size_t i = 0; i < pass->column_count; i++) {
            if (cells[i].kind == CELL_EMPTY)
                fail_msg("%s has no value on %s", pass->columns[i].name, planned->chip.device.arch);
            assert_true(i == 0 || pass->columns[i].position > pass->columns[i - 1].position);
            places[pass->columns[i].position]++;
        }
        free(cells);
    }
    for (size_t i = 0; i < plan->column_count; i++)
        if (strcmp(plan->columns[i].name, "SQ_ACCUM_PREV_HIRES") != 0)
            assert_int_equal(places[i], plan->columns[i].joined_formula ? 0 : 1);
    free(places);
}

static void assert_has_columns(const struct plan *plan, const char *list)
{
    struct string_list names = {0};
    string_list_split(&names, list, " ");
    for (size_t n = 0; n < names.count; n++) {
        size_t i = 0;
        while (i < plan->column_count && strcmp(plan->columns[i].name, names.items[n]) != 0)
            i++;
        if (i == plan->column_count)
            fail_msg("%s was dropped", names.items[n]);
    }
    string_list_destroy(&names);
}

/* The report's metrics are defined for all chips, whether or not those have their inputs. */
static bool is_plain_column(const struct catalog *catalog, const struct definition *entry)
{
    return !catalog_find_shown(catalog, entry->name) && !catalog_is_term(catalog, entry) &&
           entry->kind != DEFINITION_PRESET && strncmp(entry->name, "SQ_ACCUM", strlen("SQ_ACCUM")) != 0;
}

static void every_counter_and_metric_of_every_chip_plans(void **state)
{
    (void)state;
    for (unsigned c = 0; chip_known_arch(c); c++) {
        struct catalog *catalog = catalog_create(chip_known_arch(c), NULL);
        struct text list = {0};
        for (size_t i = 0; i < catalog_size(catalog); i++)
            if (is_plain_column(catalog, catalog_entry(catalog, i)))
                text_format(&list, "%s ", catalog_entry(catalog, i)->name);
        struct planned planned = plan_list(chip_known_arch(c), text_string(&list), NULL);
        assert_true(planned.plan->column_count > 50);
        assert_has_columns(planned.plan, text_string(&list));
        assert_sound(&planned);
        planned_destroy(&planned);
        text_destroy(&list);
        catalog_destroy(catalog);
    }
}

static void random_lists_overfill_no_block_and_lose_no_column(void **state)
{
    (void)state;
    static const char *const archs[] = {"gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100"};
    uint64_t seed = 2;
    for (size_t round = 0; round < 180; round++) {
        const char *arch = archs[round % COUNT_OF(archs)];
        struct catalog *catalog = catalog_create(arch, NULL);
        struct text list = {0};
        for (uint64_t n = 1 + random_below(&seed, 80); n > 0; n--) {
            const struct definition *entry = catalog_entry(catalog, random_below(&seed, catalog_size(catalog)));
            bool has_channels =
                entry->kind == DEFINITION_COUNTER && entry->text[0] == 'T' && strcmp(entry->text, "TCA") != 0;
            if (has_channels && random_below(&seed, 2))
                text_format(&list, "%s[%d] ", entry->name, (int)random_below(&seed, 4));
            else if (is_plain_column(catalog, entry))
                text_format(&list, "%s ", entry->name);
        }
        struct planned planned = plan_list(arch, text_string(&list), NULL);
        assert_has_columns(planned.plan, text_string(&list));
        assert_sound(&planned);
        planned_destroy(&planned);
        text_destroy(&list);
        catalog_destroy(catalog);
    }
}

enum { METRICS = 7, EVENTS = 9, TCC_SLOTS = 4 };

/* Tries every way to deal the metrics, each a bit mask of its events, to that many passes. */
static bool fits_somehow(const unsigned *metrics, size_t count, unsigned *passes, size_t pass_count)
{
    for (size_t p = 0; count > 0 && p < pass_count; p++) {
        unsigned before = passes[p];
        passes[p] |= metrics[0];
        bool fits =
            __builtin_popcount(passes[p]) <= TCC_SLOTS && fits_somehow(metrics + 1, count - 1, passes, pass_count);
        passes[p] = before;
        if (fits)
            return true;
    }
    return count == 0;
}

static void small_plans_have_as_few_passes_as_trying_everything_finds(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 200; round++) {
        unsigned metrics[METRICS] = {0};
        struct text text = {0};
        for (int m = 0; m < METRICS; m++) {
            text_format(&text, "\nmetric M%d 0", m);
            for (uint64_t n = 1 + random_below(&seed, 3); n > 0; n--) {
                int event = (int)random_below(&seed, EVENTS);
                metrics[m] |= 1U << event;
                text_format(&text, " + `TCC:%d`", event);
            }
        }
        size_t fewest = 1;
        while (!fits_somehow(metrics, METRICS, (unsigned[METRICS]){0}, fewest))
            fewest++;
        struct planned planned = plan_list("gfx908", "M0 M1 M2 M3 M4 M5 M6", text_string(&text));
        assert_sound(&planned);
        assert_int_equal(planned.plan->pass_count, fewest);
        assert_true(planned.plan->is_fewest);
        planned_destroy(&planned);
        text_destroy(&text);
    }
}

static void slots_are_those_of_one_instance(void **state)
{
    (void)state;
    struct planned planned = plan_list("gfx908", "TCC[0]:1 TCC[0]:2 TCC[0]:3 TCC[0]:4 TCC[1]:5 TCC[1]:6", NULL);
    assert_int_equal(planned.plan->pass_count, 1);
    assert_int_equal(planned.plan->passes[0].event_count, 6);
    planned_destroy(&planned);
}

static void each_level_pair_has_a_pass_of_its_own(void **state)
{
    (void)state;
    enum { LEVEL_WAVES = 5, ACCUMULATOR_ON_MI100 = 158 };
    struct planned planned =
        plan_list("gfx908",
                  "SQ_INSTS_LDS SQ_LEVEL_WAVES TCC_HIT SQ_ACCUM_PREV_HIRES SQ_WAVES SQ_INST_LEVEL_LDS "
                  "SQ_ACCUM_PREV_HIRES SQ_LEVEL_WAVES SQ_ACCUM_PREV_HIRES",
                  NULL);
    assert_sound(&planned);
    assert_int_equal(planned.plan->pass_count, 2);
    const struct pass *lds = &planned.plan->passes[0];
    const struct pass *waves = &planned.plan->passes[1];
    assert_string_equal(lds->level_counter, "SQ_INST_LEVEL_LDS");
    assert_string_equal(lds->columns[0].name, "SQ_INSTS_LDS");
    assert_string_equal(waves->level_counter, "SQ_LEVEL_WAVES");
    assert_int_equal(waves->event_count, 2);
    assert_int_equal(waves->events[0].id, LEVEL_WAVES);
    assert_int_equal(waves->events[1].id, ACCUMULATOR_ON_MI100);
    planned_destroy(&planned);
}

static void presets_take_the_passes_that_the_manual_gives(void **state)
{
    (void)state;
    static const char *const archs[] = {"gfx906", "gfx908",  "gfx90a",  "gfx942",
                                        "gfx950", "gfx1030", "gfx1100", "gfx1201"};
    static const struct {
        const char *name;
        size_t passes[COUNT_OF(archs)]; /* 0 where the chip cannot measure it */
    } presets[] = {
        {"memory", {2, 1, 1, 2, 2, 2, 2, 2}},       {"l2", {1, 1, 1, 1, 1, 1, 1, 1}},
        {"l1", {0, 1, 1, 1, 1, 0, 0, 0}},           {"lds", {1, 1, 1, 1, 1, 1, 1, 1}},
        {"instructions", {1, 1, 1, 1, 1, 1, 1, 1}}, {"occupancy", {0, 1, 1, 1, 1, 1, 1, 1}},
        {"flops", {0, 0, 2, 3, 3, 0, 0, 0}},        {"full", {3, 11, 15, 15, 17, 3, 3, 3}},
    };
    for (size_t p = 0; p < COUNT_OF(presets); p++) {
        for (size_t a = 0; a < COUNT_OF(archs); a++) {
            struct planned planned = plan_list(archs[a], presets[p].name, NULL);
            if (presets[p].passes[a] == 0) {
                assert_true(problems_any(&planned.problems, PROBLEM_MISTAKE));
                assert_contains(first_problem(&planned.problems), presets[p].name);
            } else {
                assert_sound(&planned);
                assert_int_equal(planned.problems.count, 0);
                if (planned.plan->pass_count != presets[p].passes[a] || !planned.plan->is_fewest)
                    fail_msg("%s takes %zu passes on %s", presets[p].name, planned.plan->pass_count, archs[a]);
            }
            planned_destroy(&planned);
        }
    }
}

static void full_plans_on_every_chip(void **state)
{
    (void)state;
    for (unsigned c = 0; chip_known_arch(c); c++) {
        struct planned planned = plan_list(chip_known_arch(c), "full", NULL);
        assert_sound(&planned);
        assert_true(planned.plan->column_count > 10);
        planned_destroy(&planned);
    }
}

static void an_accum_name_is_its_level_followed_by_the_accumulator(void **state)
{
    (void)state;
    static const struct {
        const char *arch, *name;
        uint32_t level, accumulator;
    } cases[] = {
        {"gfx908", "SQ_IFETCH_LEVEL_ACCUM", 89, 158},
        {"gfx90a", "SQ_INST_LEVEL_VMEM_ACCUM", 67, 185},
        {"gfx942", "SQ_INST_LEVEL_SMEM_ACCUM", 73, 184},
        {"gfx942", "SQC_DCACHE_INFLIGHT_LEVEL_ACCUM", 337, 184},
        {"gfx950", "SQC_ICACHE_INFLIGHT_LEVEL_ACCUM", 336, 200},
        {"gfx950", "SQ_LEVEL_WAVES_ACCUM", 5, 200},
        {"gfx1201", "SQ_INST_LEVEL_LDS_ACCUM", 75, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned = plan_list(cases[i].arch, cases[i].name, NULL);
        assert_sound(&planned);
        const struct pass *pass = planned.plan->passes;
        assert_int_equal(pass->event_count, 2);
        assert_int_equal(pass->events[0].id, cases[i].level);
        assert_int_equal(pass->events[1].id, cases[i].accumulator);
        planned_destroy(&planned);
    }
}

static uint64_t by_instance(const struct pass_event *event, uint32_t xcc, uint32_t engine)
{
    (void)engine;
    return xcc == 0 ? event->instance : 0;
}

static void a_block_of_more_than_64_instances_is_summed_whole(void **state)
{
    (void)state;
    struct planned planned = plan_list("gfx1250", "GL2C_HIT GL2C_MISS[100]", NULL);
    assert_int_equal(evaluate_column(&planned, "GL2C_HIT", by_instance).count, 103 * 104 / 2);
    assert_int_equal(evaluate_column(&planned, "GL2C_MISS[100]", by_instance).count, 100);
    planned_destroy(&planned);
}

static void bad_names_say_what_was_meant(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"gfx908", "TCC_WRTIE", "no counter TCC_WRTIE on gfx908; did you mean TCC_WRITE?"},
        {"gfx908", "memroy", "did you mean memory?"},
        {"gfx942", "TCC_EA_RDREQ[1]", "there it is called TCC_EA0_RDREQ"},
        {"gfx90a", "TCC_EA0_WRREQ_sum", "there it is called TCC_EA_WRREQ_sum"},
        {"gfx1100", "TCC_HIT", "there it is called GL2C_HIT"},
        {"gfx908", "SQ_INSTS_VALU_FMA_F64", "it exists on gfx90a, gfx940"},
        {"gfx90a", "ldsbankconflict", " or L"},
        {"gfx908", "TCC_HIT[32]", "it has channels 0 to 31"},
        {"gfx908", "TCC_HIT[99999999999]", "is not a counter"},
        {"gfx908", "TCC_HIT[-1]", "is not a counter"},
        {"gfx908", "TCC_HIT_sum[0]", "only hardware counters have channels"},
        {"gfx908", "GL2C:1", "no block GL2C"},
        {"gfx1030", "TCP:1", "no block TCP"},
        {"gfx1030", "TD:1", "no block TD"},
        {"gfx1100", "TD:1", "no block TD"},
        {"gfx908", "SQ:512", "events 0 to 511"},
        {"gfx908", "GDS:3", "selects event 0"},
        {"gfx908", "SQ_ACCUM_PREV_HIRES", "adds up the SQ counter named just before it"},
        {"gfx9999", "SQ_WAVES", "--definitions"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned = plan_list(cases[i][0], cases[i][1], NULL);
        assert_contains(first_problem(&planned.problems), cases[i][2]);
        assert_string_equal(planned.problems.items[0].subject, cases[i][1]);
        assert_int_equal(planned.plan->pass_count, 1);
        assert_int_equal(planned.plan->passes[0].event_count, 0);
        planned_destroy(&planned);
    }
}

static bool ask_new_device(void *context, const char *name, struct chip_block *block)
{
    (void)context;
    *block = (struct chip_block){.slots = 1, .instances = 3};
    return strcmp(name, "GL1C") == 0;
}

static void an_unknown_chip_counts_raw_events_with_its_own_slots(void **state)
{
    (void)state;
    struct planned planned = plan_list("gfx9999", "GL1C:1 GL1C[*]:2", NULL);
    planned.chip.ask_block = ask_new_device;
    struct plan *plan = plan_create(planned.request, &planned.chip, NULL);
    assert_int_equal(plan->pass_count, 2);
    assert_has_columns(plan, "GL1C:1 GL1C[0]:2 GL1C[2]:2");
    assert_int_equal(plan->column_count, 4);
    plan_destroy(plan);
    planned_destroy(&planned);
}

/* As aqlprofile 7.2 answers for gfx1201's SQ and for gfx1151's GL2C. */
static bool ask_flawed_library(void *context, const char *name, struct chip_block *block)
{
    (void)context;
    *block = strcmp(name, "SQ") == 0 ? (struct chip_block){.slots = 16, .instances = 1}
                                     : (struct chip_block){.slots = 4, .instances = 4};
    return true;
}

static void rdna4_counts_eight_sq_events_at_once_whatever_aqlprofile_claims(void **state)
{
    (void)state;
    struct planned planned = plan_list("gfx1201", "SQ:2 SQ:3 SQ:4 SQ:5 SQ:6 SQ:7 SQ:8 SQ:9 SQ:10", NULL);
    assert_int_equal(planned.plan->pass_count, 2);
    planned.chip.ask_block = ask_flawed_library;
    struct plan *plan = plan_create(planned.request, &planned.chip, NULL);
    assert_int_equal(plan->pass_count, 2);
    plan_destroy(plan);
    planned_destroy(&planned);
}

static void totals_over_some_of_the_l2_channels_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"gfx1151", "4 of the 8 GL2C"}, {"gfx1100", "4 of the 24 GL2C"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned =
            plan_list(cases[i][0], "FETCH_SIZE GL2C_HIT GL2C:42 GL2C_WRREQ_STALL_max GL2C_HIT[3] SQ_WAVES", NULL);
        assert_sound(&planned);
        planned.chip.ask_block = ask_flawed_library;
        struct plan *plan = plan_create(planned.request, &planned.chip, &planned.problems);
        assert_int_equal(plan->column_count, 2);
        assert_has_columns(plan, "GL2C_HIT[3] SQ_WAVES");
        assert_int_equal(planned.problems.count, 4);
        assert_string_equal(planned.problems.items[0].subject, "FETCH_SIZE");
        assert_contains(first_problem(&planned.problems), cases[i][1]);
        assert_contains(first_problem(&planned.problems), "--aqlprofile-lib");
        plan_destroy(plan);
        planned_destroy(&planned);
    }
}

static void narrow_counters_and_disabled_wgps_are_told(void **state)
{
    (void)state;
    static const struct {
        const char *arch;
        uint32_t compute_units;
        unsigned sq_bits;
        bool has_disabled_wgps, reads_each_sq, reads_each_tcp;
    } devices[] = {
        {"gfx90a", 104, 64, false, false, false}, /* MI210 */
        {"gfx1030", 60, 64, true, false, false},  /* RX 6800 */
        {"gfx1100", 96, 32, false, true, false},  /* RX 7900 XTX */
        {"gfx1100", 84, 32, true, true, false},   /* RX 7900 XT */
        {"gfx1151", 32, 32, true, true, false},   /* Radeon 8050S */
        {"gfx1151", 40, 32, true, true, false},   /* Radeon 8060S */
        {"gfx1201", 56, 32, true, true, true},    /* RX 9070 */
    };
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        struct chip chip;
        chip_describe(devices[i].arch, &chip);
        chip.device.compute_units = devices[i].compute_units;
        struct chip_block sq, grbm, tcp;
        chip_find_block(&chip, "SQ", &sq);
        chip_find_block(&chip, "GRBM", &grbm);
        chip_find_block(&chip, "TCP", &tcp);
        assert_int_equal(sq.has_32_bits ? 32 : 64, devices[i].sq_bits);
        assert_false(grbm.has_32_bits);
        assert_int_equal(chip_has_disabled_wgps(&chip), devices[i].has_disabled_wgps);
        assert_int_equal(sq.is_read_by_wgp, devices[i].reads_each_sq);
        assert_int_equal(tcp.is_read_by_wgp, devices[i].reads_each_tcp);
    }
}

static void a_chip_inherits_from_the_one_that_it_is_like(void **state)
{
    (void)state;
    struct chip chip;
    assert_true(chip_describe("gfx1031", &chip));
    assert_int_equal(chip.device.compute_units, 40); /* its own, where gfx1030 has 80 */
    assert_int_equal(chip.device.wave_size, 32);
    assert_true(chip_is_among("gfx900 gfx1030", "gfx1031"));
    assert_false(chip_is_among("gfx1031", "gfx1030"));
}

static void a_device_keeps_its_own_figures_and_borrows_only_sizes(void **state)
{
    (void)state;
    struct chip chip;
    struct device mi300a = {
        .arch = "gfx942", .compute_units = 228, .xccs = 6, .memory_clock_mhz = 1300, .memory_bits = 8192};
    device_describe_chip(&mi300a, &chip);
    assert_string_equal(chip.model, "MI300A_A1");
    assert_int_equal(chip.device.compute_units, 228);
    assert_int_equal(chip.device.simd_per_cu, 4);
    assert_float_equal(chip.peaks.gb_per_s, 5325, 1); /* the data sheet's 5.3 TB/s */
    assert_true(chip.peaks.fp64_gflops == 0);         /* its clock is unknown */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_counter_and_metric_of_every_chip_plans),
        cmocka_unit_test(random_lists_overfill_no_block_and_lose_no_column),
        cmocka_unit_test(small_plans_have_as_few_passes_as_trying_everything_finds),
        cmocka_unit_test(slots_are_those_of_one_instance),
        cmocka_unit_test(each_level_pair_has_a_pass_of_its_own),
        cmocka_unit_test(presets_take_the_passes_that_the_manual_gives),
        cmocka_unit_test(full_plans_on_every_chip),
        cmocka_unit_test(an_accum_name_is_its_level_followed_by_the_accumulator),
        cmocka_unit_test(a_block_of_more_than_64_instances_is_summed_whole),
        cmocka_unit_test(bad_names_say_what_was_meant),
        cmocka_unit_test(an_unknown_chip_counts_raw_events_with_its_own_slots),
        cmocka_unit_test(rdna4_counts_eight_sq_events_at_once_whatever_aqlprofile_claims),
        cmocka_unit_test(totals_over_some_of_the_l2_channels_are_refused),
        cmocka_unit_test(narrow_counters_and_disabled_wgps_are_told),
        cmocka_unit_test(a_chip_inherits_from_the_one_that_it_is_like),
        cmocka_unit_test(a_device_keeps_its_own_figures_and_borrows_only_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
