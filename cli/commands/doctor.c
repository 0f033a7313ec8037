#include "cli/doctor/child_run.h"
#include "cli/doctor/machine.h"
#include "cli/doctor/runtime_checks.h"
#include "cli/doctor/self_test/exchange.h"
#include "cli/doctor/self_test/self_test.h"
#include "cli/launch/handover.h"
#include "cli/options/command.h"
#include "cli/render/render.h"
#include "common/memory.h"
#include "common/text.h"
#include "counters/cpu/papi.h"

#include <stdlib.h>

enum { DEFAULT_PATIENCE_SECONDS = 60 };

static void check_library(struct diagnoses *diagnoses)
{
    SCOPED(problems) problems = {0};
    OWNED char *library = installed_library(&problems);
    if (library)
        diagnose(diagnoses, GRADE_OK, "pmctap", PMCTAP_VERSION ", %s", library);
    else
        diagnose(diagnoses, GRADE_PROBLEM, "pmctap", "%s", problems.items[0].text);
}

static void check_papi(const char *papi_lib, struct diagnoses *diagnoses)
{
    SCOPED(problems) problems = {0};
    struct cpu_support support = cpu_support_probe(papi_lib, &problems);
    if (support.papi_path)
        diagnose(diagnoses, GRADE_OK, "PAPI", "%d.%d, %s", support.papi_major, support.papi_minor, support.papi_path);
    for (size_t i = 0; i < problems.count; i++)
        diagnose(diagnoses, problems.items[i].severity == PROBLEM_NOTE ? GRADE_NOTE : GRADE_PROBLEM, "PAPI", "%s",
                 problems.items[i].text);
    if (!support.papi_path && problems.count > 0)
        prescribe(diagnoses, "module load papi    # or: sudo apt-get install libpapi-dev");
    else if (support.software_events && !support.hardware_events)
        prescribe(diagnoses, "pmctap run -c perf::TASK-CLOCK ...    # until the machine's host passes its counters on");
    else if (support.hardware_events)
        diagnose(diagnoses, GRADE_OK, "PAPI", "counts the CPU's events and the kernel's");
}

/* Of the environment's settings only the libraries count: a filter or another list of counters would spoil the test. */
static void take_library_settings(const struct invocation *invocation, struct settings *settings)
{
    settings_set(settings, SETTING_SYSFS_ROOT, getenv(setting_specs[SETTING_SYSFS_ROOT].variable), NULL);
    static const enum setting libraries[] = {SETTING_PAPI_LIB, SETTING_AQLPROFILE_LIB, SETTING_BACKEND};
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        const struct setting_spec *spec = &setting_specs[libraries[i]];
        const char *value = invocation_value(invocation, spec->option);
        settings_set(settings, libraries[i], value ? value : getenv(spec->variable), NULL);
    }
}

static void print_diagnoses(const struct diagnoses *diagnoses)
{
    struct renderer *out = render_stream(stdout);
    render_streamed_table(out, NULL, (struct table_style){.gap = 1, .is_bare = true});
    for (const struct diagnosis *line = diagnoses->items; line < diagnoses->items + diagnoses->count; line++) {
        RENDER_ROW(out, {AS_TEXT(grade_name(line->grade)), .width = 8}, {AS_TEXT(line->topic), .width = 12},
                   {AS_TEXT(line->text)});
        if (line->remedy)
            RENDER_ROW(out, {AS_TEXT(""), .width = 8}, {AS_TEXT("  to mend:"), .width = 12}, {AS_TEXT(line->remedy)});
    }
    render_end(out);
    render_break(out);
    size_t count = diagnoses_count(diagnoses, GRADE_PROBLEM);
    if (count == 0)
        render_note(out, NOTE_LINE(0), "No problems.");
    else
        render_note(out, NOTE_LINE(0), "%zu problem%s. pmctap still runs programs, and measures what it can.", count,
                    plural(count));
    render_close(out, NULL);
}

static struct rocm examine(struct settings *settings, unsigned patience_seconds, struct diagnoses *diagnoses)
{
    struct rocm rocm = {0};
    check_library(diagnoses);
    if (PMCTAP_GPU)
        rocm = check_runtime(settings, check_gpus("", diagnoses), patience_seconds, diagnoses);
    else
        diagnose(diagnoses, GRADE_NOTE, "GPU", "this pmctap was built with -DPMCTAP_GPU=OFF, for CPU events only");
    check_papi(settings->given[SETTING_PAPI_LIB], diagnoses);
    check_perf_events("", diagnoses);
    check_mpi(diagnoses);

    print_diagnoses(diagnoses);
    return rocm;
}

static int run(struct invocation *invocation)
{
    const struct string_list *words = &invocation->operands;
    if (words->count == 2 && strcmp(words->items[0], PROBE_MARKER) == 0)
        return probe_runtime(words->items[1]);
    if (PMCTAP_GPU && words->count == 1 + PROGRAM_WORD_COUNT && strcmp(words->items[0], PROGRAM_MARKER) == 0)
        return self_test_program(words->items + 1);
    if (words->count > 0)
        return usage_error(invocation->command, "doctor takes no argument such as '%s'", words->items[0]);

    bool wants_self_test = invocation_value(invocation, "self-test") != NULL;
    const char *output = invocation_value(invocation, "output");
    if (output && !wants_self_test)
        return usage_error(invocation->command, "--output goes with --self-test");
    unsigned patience = DEFAULT_PATIENCE_SECONDS;
    if (!child_read_patience(invocation, &patience))
        return EXIT_BAD_INPUT;
    if (wants_self_test && !PMCTAP_GPU) {
        message("this pmctap has no self-test, as it was built with -DPMCTAP_GPU=OFF; build it again without that");
        return EXIT_CANNOT_JUDGE;
    }

    struct settings *settings = &invocation->settings;
    take_library_settings(invocation, settings);
    SCOPED(diagnoses) diagnoses = {0};
    struct rocm rocm = examine(settings, patience, &diagnoses);
    int status = EXIT_SUCCESS;
    if (PMCTAP_GPU && wants_self_test)
        status = self_test(&(struct self_test_options){.diagnoses = &diagnoses,
                                                       .rocm = &rocm,
                                                       .aqlprofile_lib = settings->given[SETTING_AQLPROFILE_LIB],
                                                       .backend = settings->given[SETTING_BACKEND],
                                                       .output = output,
                                                       .patience_seconds = patience});
    free(rocm.hip);
    return status;
}

static const struct command_option options[] = {
    {.name = "self-test", .help = "Also count kernels whose counts are known, and write the outcome to a file"},
    {.name = "output",
     .letter = 'o',
     .argument = "FILE",
     .help = "The self-test's file, which must be new (default: pmctap-self-test.json)"},
    {.name = "timeout", .argument = "SECONDS", .help = "Give up a check on the GPU after this long (default: 60)"},
    {.name = "papi-lib", .argument = "FILE", .help = "Check this PAPI library in place of the one found"},
    {.name = "aqlprofile-lib", .argument = "FILE", .help = "Check this aqlprofile library in place of the one found"},
    {.name = "backend", .argument = "auto|direct|sdk", .help = "Check this back end (default: auto)"},
};

const struct command doctor_command = {
    .name = "doctor",
    .usage = "[options]",
    .summary = "Say what this machine can count, and how to mend what it cannot",
    .details = "Run it where the program will run, as in: srun --gpus=1 pmctap doctor. It changes nothing, and exits "
               "with 0 whatever it finds.\n\n"
               "The self-test wants the GPUs to itself. It exits with 1 if a check fails, and with 3 if one could not "
               "run.",
    .options = options,
    .option_count = COUNT_OF(options),
    .run = run,
};
