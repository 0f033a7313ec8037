#include "tests/unit/counters/planning.h"

#include "common/text_file.h"
#include "counters/metrics/formula.h"
#include "record/fields.h"

/* Adds a mistake for each counter or metric that the chip should have, and that cannot be counted there. */
static void catalog_validate(const struct catalog *catalog, const struct chip *chip, struct problems *problems)
{
    for (size_t i = 0; i < catalog_size(catalog); i++) {
        const struct definition *entry = catalog_entry(catalog, i);
        struct formula_set set = {.chip = *chip, .catalog = catalog};
        if (entry->kind != DEFINITION_PRESET && !catalog_is_term(catalog, entry) &&
            formula_exists(catalog, entry->name) && !formula_set_add_definition(&set, entry) &&
            !(catalog_find_shown(catalog, entry->name) && strstr(set.error, "is not known for")))
            problems_add(problems, PROBLEM_MISTAKE, entry->name, "%s", set.error);
        formula_set_destroy(&set);
    }
}

static void the_builtin_catalog_is_valid_on_every_chip(void **state)
{
    (void)state;
    struct problems problems = {0};
    for (unsigned c = 0; chip_known_arch(c); c++) {
        struct chip chip;
        struct definitions definitions = {0};
        describe_device(chip_known_arch(c), &chip);
        definitions_add_builtin(&definitions, chip.device.arch, &problems);
        struct catalog *catalog = catalog_create(chip.device.arch, NULL);
        catalog_validate(catalog, &chip, &problems);
        struct definitions rocprofs = {0};
        definitions_add_rocprofs(&rocprofs, &problems);
        struct catalog *as_rocprof = catalog_create(chip.device.arch, &rocprofs);
        catalog_validate(as_rocprof, &chip, &problems);
        catalog_destroy(as_rocprof);
        definitions_destroy(&rocprofs);
        /* A second definition of a name would hide the first. Only one among a chip's facts is meant to. */
        for (const struct definition *item = definitions.items; item < definitions.items + definitions.count; item++)
            if (item->kind < DEFINITION_PRESET && catalog_find_value(catalog, item->name)->line != item->line &&
                strcmp(catalog_find(catalog, item->name)->file, "chips") != 0)
                fail_msg("%s is defined twice for %s", item->name, chip.device.arch);
        catalog_destroy(catalog);
        definitions_destroy(&definitions);
    }
    assert_string_equal(first_problem(&problems), "");
}

static void builtin_remarks_are_about_names_that_exist(void **state)
{
    (void)state;
    struct definitions definitions = {0};
    definitions_add_builtin(&definitions, NULL, NULL);
    struct catalog *catalog = catalog_create(NULL, NULL);
    for (size_t i = 0; i < definitions.count; i++)
        if (definitions.items[i].kind < DEFINITION_SHOW && !catalog_has(catalog, definitions.items[i].name) &&
            !catalog_find_shown(catalog, definitions.items[i].name))
            fail_msg("%s:%u: no %s", definitions.items[i].file, definitions.items[i].line, definitions.items[i].name);
    catalog_destroy(catalog);
    definitions_destroy(&definitions);
}

static void the_small_presets_are_described_throughout(void **state)
{
    (void)state;
    struct catalog *catalog = catalog_create(NULL, NULL);
    for (size_t i = 0; i < catalog_size(catalog); i++) {
        const struct definition *preset = catalog_entry(catalog, i);
        if (preset->kind != DEFINITION_PRESET || preset->section || strcmp(preset->name, "full") == 0)
            continue;
        struct string_list members = {0};
        string_list_add(&members, preset->name);
        catalog_preset_members(catalog, preset, &members);
        for (size_t m = 0; m < members.count; m++) {
            bool is_metric = catalog_find(catalog, members.items[m])->kind == DEFINITION_METRIC;
            if (!catalog_description(catalog, members.items[m]) ||
                (is_metric && !catalog_unit(catalog, members.items[m])))
                fail_msg("%s lacks its description or unit", members.items[m]);
        }
        string_list_destroy(&members);
    }
    catalog_destroy(catalog);
}

static void the_validator_finds_each_broken_definition(void **state)
{
    (void)state;
    struct definitions more = {0};
    struct problems problems = {0};
    const char *text =
        "counter A XYZ 1\ncounter B TA 256\nmetric C C\nmetric D ABSENT\nsdk E reduce(\nmetric FINE SQ_WAVES";
    definitions_parse(&more, text, &(struct definitions_source){.file = "mine"}, NULL);
    struct chip chip;
    chip_describe("gfx908", &chip);
    struct catalog *catalog = catalog_create(chip.device.arch, &more);
    catalog_validate(catalog, &chip, &problems);
    assert_int_equal(problems.count, 5);
    for (size_t i = 0; i < problems.count; i++)
        assert_int_equal(problems.items[i].subject[0], 'A' + i);
    catalog_destroy(catalog);
    problems_destroy(&problems);
    definitions_destroy(&more);
}

static void users_win_over_the_builtin_and_that_over_the_installed(void **state)
{
    (void)state;
    struct definitions more = {0};
    definitions_parse(&more, "counter TCC_HIT TCC 1\ncounter TCC_MISS TCC 2\ncounter TCC_NEW TCC 3",
                      &(struct definitions_source){.file = "mine"}, NULL);
    more.items[1].rank = more.items[2].rank = RANK_FALLBACK;
    struct catalog *catalog = catalog_create("gfx90a:xnack-", &more);
    assert_int_equal(catalog_find(catalog, "TCC_HIT")->event, 1);
    assert_int_equal(catalog_find(catalog, "TCC_MISS")->event, 19);
    assert_int_equal(catalog_find(catalog, "tcc_new")->event, 3);
    catalog_destroy(catalog);
    definitions_destroy(&more);
}

static void a_metric_repeats_as_well_as_its_worst_input(void **state)
{
    (void)state;
    static const struct {
        const char *column;
        enum repeatability class;
    } cases[] = {
        {"SQ_WAVES", REPEATS_EXACTLY},        {"TCC_WRITE_sum", REPEATS_EXACTLY},
        {"VALUInsts", REPEATS_EXACTLY},       {"VECTOR_FLOPS_FP64", REPEATS_EXACTLY},
        {"TCC_WRITE[3]", REPEATS_WITH_CACHE}, {"TCC_EA_WRREQ_sum", REPEATS_WITH_CACHE},
        {"FETCH_SIZE", REPEATS_WITH_CACHE},   {"GRBM_COUNT", REPEATS_WITH_TIMING},
        {"VALUBusy", REPEATS_WITH_TIMING},    {"LdsLatency", REPEATS_WITH_TIMING},
        {"TCC:13", REPEATS_WITH_TIMING},      {"PAPI_TOT_INS", REPEATS_WITH_TIMING},
    };
    struct catalog *catalog = catalog_create("gfx90a", NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (catalog_repeatability(catalog, cases[i].column) != cases[i].class)
            fail_msg("%s has class %d", cases[i].column, catalog_repeatability(catalog, cases[i].column));
    catalog_destroy(catalog);
}

/* The context is the columns between blanks, and a column's value is where it stands there. */
static bool find_listed(void *context, const char *column, size_t *place)
{
    char *word = format_string(" %s ", column);
    const char *found = strstr(context, word);
    *place = found ? (size_t)(found - (char *)context) + 1 : 0;
    free(word);
    return found;
}

static double read_listed(const void *context, size_t place)
{
    (void)context;
    return (double)place;
}

static void metrics_follow_from_whichever_columns_a_table_has(void **state)
{
    (void)state;
    static const struct {
        const char *arch, *name, *columns;
        double value; /* 0 for none */
    } cases[] = {
        {"gfx908", "L2CacheHit", " TCC_HIT TCC_MISS L2CacheHit ", 18},
        {"gfx908", "L2CacheHit", " TCC_HIT TCC_MISS ", 100.0 * 1 / (1 + 9)},
        {"gfx908", "L2CacheHit", " TCC_HIT ", 0},
        {"gfx1100", "l2_hit_rate", " GL2C_HIT GL2C_MISS ", 100.0 * 1 / (1 + 10)},
        {"gfx908", "memory_read_bandwidth", " FetchSize time ", 1024.0 * 1 / 11},
        {"gfx908", "GPUBusy", " GRBM_COUNT GRBM_GUI_ACTIVE ", 100.0 * 12 / 1},
        {"gfx90a", "LdsLatency", " SQ_INSTS_LDS SQ_INST_LEVEL_LDS_ACCUM ", 14},
        /* The busiest XCC's cycles cannot be had from their sum. */
        {"gfx942", "GPU_UTIL", " GRBM_COUNT GRBM_GUI_ACTIVE ", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct catalog *catalog = catalog_create(cases[i].arch, NULL);
        struct formula_set set = {.catalog = catalog, .provider = {find_listed, (void *)cases[i].columns}};
        chip_describe(cases[i].arch, &set.chip);
        const struct formula *formula = formula_set_add_text(&set, cases[i].name);
        double value = 0;
        if (formula)
            assert_int_equal(formula_compute(formula, read_listed, NULL, &value), FORMULA_OK);
        if (value != cases[i].value)
            fail_msg("%s from%sis %g", cases[i].name, cases[i].columns, value);
        formula_set_destroy(&set);
        catalog_destroy(catalog);
    }
}

static bool is_function(const char *text, const char *word)
{
    OWNED char *call = format_string("%s(", word);
    return strstr(text, call);
}

/* A slip in a name would only make a metric or a finding vanish, on every chip. */
static void assert_names_are_known(const struct catalog *catalog, const struct definition *line, const char *text)
{
    struct string_list words = {0};
    string_list_split(&words, text, " ()+-*/,<=>`");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        double constant;
        if (!strchr("0123456789", *word) && !catalog_find_value(catalog, word) &&
            !chip_constant(&(struct chip){0}, word, &constant) && field_of_column(word) >= NUMBER_FIELD_COUNT &&
            strcmp(word, TIME_VALUE) != 0 && strcmp(word, COUNTED_TIME_VALUE) != 0 && !is_function(text, word) &&
            strncmp(word, "PAPI_", 5) != 0 && !strstr(word, "::"))
            fail_msg("%s:%u: no %s", line->file, line->line, word);
    }
    string_list_destroy(&words);
}

static void the_reports_metrics_and_findings_name_what_some_chip_has(void **state)
{
    (void)state;
    static const struct embedded_file findings[] = {
#include "counters/builtin_findings.inc"
    };
    struct definitions all = {0};
    definitions_add_builtin(&all, NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(findings); i++)
        assert_true(
            definitions_parse(&all, findings[i].text, &(struct definitions_source){.file = findings[i].name}, NULL));
    struct catalog *catalog = catalog_create(NULL, NULL);
    for (const struct definition *line = all.items; line < all.items + all.count; line++) {
        /* The command has the names of these, and the tests of the wall time see each of their lines at work. */
        if (line->kind >= DEFINITION_FINDING && strstr("copies-dominate small-copies sync-every-launch", line->name) &&
            strchr(line->name, '-'))
            continue;
        if (line->kind == DEFINITION_SHOW && !catalog_remark(catalog, DEFINITION_DESCRIPTION, line->name))
            fail_msg("%s lacks its sentence", line->name);
        else if (line->kind == DEFINITION_SHOW)
            assert_names_are_known(catalog, line, line->name);
        else if (line->kind == DEFINITION_STYLE)
            assert_true(catalog_find_shown(catalog, line->name) || catalog_find(catalog, line->name)->section);
        else if (line->kind == DEFINITION_PEAK || (line->kind == DEFINITION_METRIC && line->section) ||
                 (line->kind >= DEFINITION_FINDING && line->kind != DEFINITION_SAY && strpbrk(line->text, "<=>")))
            assert_names_are_known(catalog, line, line->text);
        for (const char *open = line->text; line->kind == DEFINITION_SAY && (open = strchr(open, '{')); open++) {
            char *formula = copy_bytes(open + 1, strcspn(open + 1, "|}"));
            assert_names_are_known(catalog, line, formula);
            free(formula);
        }
    }
    catalog_destroy(catalog);
    definitions_destroy(&all);
}

static void peak_figures_multiply_out_to_the_data_sheets(void **state)
{
    (void)state;
    static const struct {
        const char *arch;
        double vector_fp64_teraflops, matrix_fp16_teraflops;
    } sheets[] = {
        {"gfx908", 11.5, 184.6}, {"gfx90a", 47.9 / 2, 383.0 / 2}, {"gfx940", 61.3, 980.6}, {"gfx942", 81.7, 1307.4}};
    for (size_t i = 0; i < COUNT_OF(sheets); i++) {
        struct chip chip;
        chip_describe(sheets[i].arch, &chip);
        assert_float_equal(chip.peaks.fp64_gflops / 1e3, sheets[i].vector_fp64_teraflops, 0.1);
        assert_float_equal(chip.peaks.matrix_fp16_gflops / 1e3, sheets[i].matrix_fp16_teraflops, 0.1);
    }
}

static void an_event_among_a_chips_facts_is_that_chips_alone(void **state)
{
    (void)state;
    struct catalog *own = catalog_create("gfx942", NULL), *model = catalog_create("gfx940", NULL);
    assert_int_equal(catalog_find(own, "SQ_VMEM_TA_ADDR_FIFO_FULL")->event, 138);
    assert_true(catalog_has(own, "TCC_EA0_RDREQ")); /* from gfx940 */
    assert_false(catalog_has(model, "SQ_VMEM_TA_ADDR_FIFO_FULL"));
    catalog_destroy(own);
    catalog_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_builtin_catalog_is_valid_on_every_chip),
        cmocka_unit_test(an_event_among_a_chips_facts_is_that_chips_alone),
        cmocka_unit_test(builtin_remarks_are_about_names_that_exist),
        cmocka_unit_test(the_small_presets_are_described_throughout),
        cmocka_unit_test(the_validator_finds_each_broken_definition),
        cmocka_unit_test(users_win_over_the_builtin_and_that_over_the_installed),
        cmocka_unit_test(a_metric_repeats_as_well_as_its_worst_input),
        cmocka_unit_test(metrics_follow_from_whichever_columns_a_table_has),
        cmocka_unit_test(the_reports_metrics_and_findings_name_what_some_chip_has),
        cmocka_unit_test(peak_figures_multiply_out_to_the_data_sheets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
