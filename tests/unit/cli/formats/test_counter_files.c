/* The input and definition files that only the launchers read. */
#include "tests/unit/counters/planning.h"

#include "cli/formats/definitions/definition_files.h"
#include "cli/launch/request/input_file.h"
#include "common/text.h"
#include "counters/metrics/catalog.h"

static struct planned plan_input(const char *path, const char *text)
{
    struct problems problems = {0};
    struct request *request = allocate(1, sizeof *request);
    input_file_parse(request, text, path, &problems);
    return plan_request("gfx908", request, problems);
}

static void rocprofs_xml_gives_names_and_filters(void **state)
{
    (void)state;
    struct planned planned = plan_input(
        "in.xml", "# filters\n<metric\n  # a range\n  range=\"1:4\"\n  gpu_index=\"0,1\"\n  kernel=\"\"\n></metric>\n"
                  "<metric\n  name=SQ:4,SQ_INSTS_VALU,\n TCC_HIT[0]\n></metric><metric name=\"FETCH_SIZE\"/>");
    assert_string_equal(first_problem(&planned.problems), "");
    assert_int_equal(planned.plan->column_count, 4);
    assert_string_equal(planned.plan->passes[0].selection.dispatches, "1-3");
    assert_string_equal(planned.plan->passes[0].selection.gpus, "0,1");
    assert_null(planned.plan->passes[0].selection.kernels);
    planned_destroy(&planned);
}

static void jobs_share_passes_only_with_equal_filters(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"in.yaml", "jobs:\n  - &first\n    pmc: [SQ_WAVES]\n    kernel_include_regex: copy\n    "
                    "kernel_iteration_range: \"[1, 3, [5-8]]\"\n"
                    "  - pmc:\n    - SQ_WAVES\n    kernel_exclude_regex: copy\n    kernel_include_regex:\n"
                    "  - <<: *first\n    pmc: TCC_HIT TCC_MISS\n"},
        {"in.json", "{\"jobs\": [{\"pmc\": [\"SQ_WAVES\"], \"kernel_include_regex\": \"copy\", "
                    "\"kernel_iteration_range\": [1, \"3\", \"[5-8]\"]},"
                    "{\"pmc\": [\"SQ_WAVES\"], \"kernel_exclude_regex\": \"copy\"},"
                    "{\"pmc_groups\": [[\"TCC_HIT\"], [\"TCC_MISS\"]], \"kernel_include_regex\": \"copy\", "
                    "\"kernel_iteration_range\": \"1 3 5-8\"}]}"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(files); i++) {
        struct planned planned = plan_input(i % 2 ? "/dev/stdin" : files[i / 2][0], files[i / 2][1]);
        assert_string_equal(first_problem(&planned.problems), "");
        assert_int_equal(planned.plan->pass_count, 2);
        const struct pass *passes = planned.plan->passes;
        assert_int_equal(passes[0].column_count, 3);
        assert_string_equal(passes[0].selection.kernels, "copy");
        assert_string_equal(passes[0].selection.iterations, "1,3,5-8");
        assert_string_equal(passes[1].columns[0].name, "SQ_WAVES");
        assert_string_equal(passes[1].selection.exclude_kernels, "copy");
        assert_null(passes[1].selection.kernels);
        planned_destroy(&planned);
    }
}

static void ecmascript_patterns_select_the_same_kernels(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"^k\\d+$", "k12", "kd"},         {"(?:add|mul)_.*?x", "mul_ax", "sub_ax"},
        {"^[\\w\\-]+$", "a-b_1", "a\\b"}, {"f\\<int\\>", "f<int>", "fint"},
        {"^[\\]x]$", "]", "\\"},          {"^[[:digit:]a]\\(", "1(", "b("},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = format_string("jobs:\n- kernel_include_regex: '%s'", cases[i][0]);
        struct planned planned = plan_input("in.yml", text);
        struct selection selection;
        assert_true(selection_create(&selection, &planned.plan->passes[0].selection, NULL));
        if (!selection_takes_kernel(&selection, cases[i][1]) || selection_takes_kernel(&selection, cases[i][2]))
            fail_msg("%s became %s", cases[i][0], planned.plan->passes[0].selection.kernels);
        selection_destroy(&selection);
        planned_destroy(&planned);
        free(text);
    }
}

static void flawed_inputs_name_their_cause(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"in.xml", "\n<metric name=SQ_WAVES", "in.xml:2: this tag lacks its '>'"},
        {"in.xml", "<metric name=\"SQ_WAVES></metric>", "never closed"},
        {"in.xml", "<metric range=\"1\"></metric>", "names no counters"},
        {"in.xml", "<metric name=SQ_WAVES/>\n<trace name=\"HSA\"></trace>", "in.xml:2: ignoring this"},
        {"in.yaml", "jobs:\n\t- pmc: [A]", "in.yaml:2: not valid YAML"},
        {"in.yaml", "pmc: [SQ_WAVES]", "has no jobs"},
        {"in.yaml", "jobs: [SQ_WAVES]", "job 1: a job has keys"},
        {"in.yaml", "jobs:\n- pmc: {a: b}", "pmc must be text or a list"},
        {"in.yaml", "jobs:\n- pmc: [SQ_WAVES]\n  hip_trace: true", "job 1: ignoring hip_trace"},
        {"in.yaml", "jobs:\n- pmc: [SQ_WAVES]\n  pmc: [TCC_HIT]", "in.yaml:3: pmc is given again"},
        {"in.yaml", "jobs:\n- kernel_include_regex: '('", "in.yaml, job 1: "},
        {"in.yaml", "jobs: &a [*a]", "no anchor before it"},
        {"in.yaml", "jobs: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested more than 32 deep"},
        {"in.json", "{\"jobs\": [\n{\"pmc\": [\"A\",]}]}", "in.json:2: not valid JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct planned planned = plan_input(cases[i][0], cases[i][1]);
        assert_contains(first_problem(&planned.problems), cases[i][2]);
        planned_destroy(&planned);
    }
}

static void assert_defined(const struct definitions *definitions, const char *arch, const char *name,
                           const char *expected)
{
    struct catalog *catalog = catalog_create(arch, definitions);
    const struct definition *found = catalog_find(catalog, name);
    char *text = !found ? copy_string("nothing")
                 : found->kind == DEFINITION_COUNTER
                     ? format_string("%s:%u", found->text, found->event)
                     : format_string("%s %s", found->dialect == DIALECT_V1 ? "v1" : "sdk", found->text);
    assert_string_equal(text, expected);
    free(text);
    catalog_destroy(catalog);
}

static void all_three_layouts_define_the_same(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"<gfx908>\n<metric name=\"NEW\" block=TCC event=7 descr=\"A <new>\n one.\"></metric></gfx908><gfx1300 "
         "base=\"gfx908\"></gfx1300>\n"
         "<global><metric name=TWICE expr=2*NEW ></metric></global>",
         "v1 2*NEW"},
        {"NEW:\n  architectures:\n    gfx908/gfx1300: {block: tcc, event: 7}\n  description: A <new>\n    one.\n"
         "TWICE:\n  architectures:\n    gfx1300:\n      expression: 2*NEW",
         "sdk 2*NEW"},
        {"rocprofiler-sdk:\n  counters-schema-version: 1\n  counters:\n  - name: NEW\n    description: 'A <new> "
         "one.'\n    definitions:\n"
         "    - {architectures: [gfx908, gfx1300], block: TCC, event: 7}\n  - name: TWICE\n    definitions:\n"
         "    - {architectures: [gfx1300], expression: 2*NEW}",
         "sdk 2*NEW"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct definitions definitions = {0};
        struct problems problems = {0};
        definition_file_parse(&definitions, files[i][0], "definitions", &problems);
        assert_string_equal(first_problem(&problems), "");
        assert_defined(&definitions, "gfx1300", "NEW", "TCC:7");
        assert_defined(&definitions, "gfx90a", "NEW", "nothing");
        assert_defined(&definitions, "gfx1300", "TWICE", files[i][1]);
        struct catalog *catalog = catalog_create("gfx908", &definitions);
        assert_string_equal(catalog_description(catalog, "NEW"), "A <new> one.");
        catalog_destroy(catalog);
        definitions_destroy(&definitions);
    }
}

static void a_familys_event_numbers_reach_only_the_chips_built_on_it(void **state)
{
    (void)state;
    struct definitions definitions = {0};
    definition_file_parse(&definitions,
                          "<gfx9><metric name=A block=SQ event=1/><metric name=B block=SQ event=2/></gfx9>\n"
                          "<gfx908 base=\"gfx9\"><metric name=A block=SQ event=3/></gfx908>\n"
                          "<gfx11><metric name=A block=SQ event=4/></gfx11>",
                          "metrics.xml", &(struct problems){0});
    assert_defined(&definitions, "gfx900", "A", "SQ:1");
    assert_defined(&definitions, "gfx908", "A", "SQ:3");
    assert_defined(&definitions, "gfx908", "B", "SQ:2");
    assert_defined(&definitions, "gfx950", "A", "nothing");
    assert_defined(&definitions, "gfx1101", "A", "SQ:4");
    definitions_destroy(&definitions);
}

static void flawed_definitions_name_their_cause(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"d.xml", "<gfx908>\n<metric name=A block=SQ></metric>", "d.xml:2: counter 'A' needs either an expression"},
        {"d.xml", "<metric name=A block=SQ event=x></metric>", "needs a decimal number"},
        {"d.xml", "<gfx908 base=\"gfx9\"></gfx908>", "no scope gfx9"},
        {"d.xml", "#include \"absent/file.xml\"", "cannot read absent/file.xml"},
        {"d.xml", "<common><metric name=A expr=1></metric></common>", "defines no counter"},
        {"d.yaml", "jobs:\n- pmc: [A]", "is this a file of definitions?"},
        {"d.yaml", "rocprofiler-sdk:\n  counters:\n  - name: A\n    definitions:\n    - block: SQ",
         "needs its architectures"},
        {"d.txt", "\ncounter A SQ", "d.txt:2: expected counter NAME BLOCK EVENT"},
        {"d.txt", "A SQ 1", "d.txt:1: a line starts with"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct definitions definitions = {0};
        struct problems problems = {0};
        definition_file_parse(&definitions, cases[i][1], cases[i][0], &problems);
        assert_contains(first_problem(&problems), cases[i][2]);
        assert_int_equal(problems.count, 1);
        problems_destroy(&problems);
        definitions_destroy(&definitions);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rocprofs_xml_gives_names_and_filters),
        cmocka_unit_test(jobs_share_passes_only_with_equal_filters),
        cmocka_unit_test(ecmascript_patterns_select_the_same_kernels),
        cmocka_unit_test(flawed_inputs_name_their_cause),
        cmocka_unit_test(all_three_layouts_define_the_same),
        cmocka_unit_test(a_familys_event_numbers_reach_only_the_chips_built_on_it),
        cmocka_unit_test(flawed_definitions_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
