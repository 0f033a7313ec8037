#include "cli/doctor/self_test/self_test.h"

#include "cli/doctor/self_test/checks.h"
#include "cli/doctor/self_test/evidence.h"
#include "cli/files/scratch.h"
#include "cli/launch/handover.h"
#include "cli/launch/supervisor.h"
#include "cli/options/command.h"
#include "cli/render/render.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/paths.h"
#include "common/text.h"

#include <errno.h>
#include <stdlib.h>

enum { SHOWN_MESSAGES = 4, REMARK_INDENT = 13 };
static const struct table_style table_style = {.gap = 2};

struct self_test {
    const struct self_test_options *options;
    char *folder;
    struct test_gpu *gpus;
    size_t gpu_count;
    struct diagnoses outcomes;
    struct evidence evidence;
    struct renderer *out;
};

/* The run of one workload. */
struct errand {
    const char *workload;
    int gpu, partner;
};

static void pass_over(struct self_test *test, enum grade grade, char *why)
{
    diagnose_quantity(&test->outcomes, "all", grade)->text = why;
}

/* Under pmctap run, or for NULL `counters` alone. Of the user's settings only the library counts. */
static struct test_trial run_program(struct self_test *test, struct errand errand, const char *counters,
                                     const char *output)
{
    SCOPED(settings) settings = {0};
    OWNED char *pattern = output_path_escape(output);
    settings_set(&settings, SETTING_OUTPUT, pattern, NULL);
    settings_set(&settings, SETTING_COUNTERS, counters, NULL);
    settings_set(&settings, SETTING_QUIET, "1", NULL);
    settings_set(&settings, SETTING_BACKEND, test->options->backend, NULL);
    if (test->options->rocm->has_aqlprofile)
        settings_set(&settings, SETTING_AQLPROFILE_LIB, test->options->aqlprofile_lib, NULL);
    settings_set(&settings, SETTING_SYSFS_ROOT, getenv(setting_specs[SETTING_SYSFS_ROOT].variable), NULL);
    SCOPED(string_list) environment = environment_copy();
    handover_set_variables(&environment, &settings);

    OWNED char *command = installed_command(), *gpu = format_string("%d", errand.gpu),
               *partner = format_string("%d", errand.partner);
    const char *words[] = {
        command,      "run",           "--", command, "doctor", PROGRAM_MARKER, test->options->rocm->hip,
        test->folder, errand.workload, gpu,  partner, NULL};
    enum { LAUNCHER_WORDS = 3 };
    struct test_trial trial = {.run = child_run((char *const *)words + (counters ? 0 : LAUNCHER_WORDS),
                                                environment.items, test->options->patience_seconds)};
    trial_take_launches(&trial, test->folder);
    return trial;
}

static struct test_trial run_alone(struct self_test *test, struct errand errand)
{
    /* For a library that the user has preloaded. */
    OWNED char *output = path_join(test->folder, "alone");
    struct test_trial trial = run_program(test, errand, NULL, output);
    evidence_add_run(&test->evidence, test->outcomes.gpu, errand.workload, &trial, NULL);
    return trial;
}

/* Adds to the last line whether the program's failure is pmctap's doing. */
static void compare_with_run_alone(struct self_test *test, struct errand errand)
{
    SCOPED(test_trial) alone = run_alone(test, errand);
    struct diagnosis *last = &test->outcomes.items[test->outcomes.count - 1];
    const char *results = alone.launch_count == 0         ? ""
                          : trial_wrong_words(&alone) > 0 ? ", and its results are wrong"
                                                          : ", and its results are right";
    char *remark = format_string("%s%swithout pmctap the program %s%s", last->text ? last->text : "",
                                 last->text ? "; " : "", alone.run.how, results);
    free(last->text);
    last->text = remark;
}

/* The lines from `first` on, and after a bad one the last of `messages`. */
static void print_lines(const struct self_test *test, size_t first, const struct string_list *messages)
{
    for (const struct diagnosis *line = test->outcomes.items + first;
         line < test->outcomes.items + test->outcomes.count; line++) {
        RENDER_ROW(test->out, {.heading = "check", AS_TEXT(line->topic), .width = 11},
                   {.heading = "quantity", AS_TEXT(line->quantity), .width = 18},
                   {.heading = "expected", AS_TEXT(line->expected), .width = 20},
                   {.heading = "measured", AS_TEXT(line->measured), .width = 14},
                   {.heading = "verdict", AS_TEXT(grade_name(line->grade))});
        if (line->text)
            render_note(test->out, NOTE_PARAGRAPH(REMARK_INDENT), "%s", line->text);
    }
    if (diagnoses_worst(&test->outcomes, first) > GRADE_OK)
        for (size_t i = messages->count > SHOWN_MESSAGES ? messages->count - SHOWN_MESSAGES : 0; i < messages->count;
             i++)
            render_note(test->out, NOTE_PARAGRAPH(REMARK_INDENT), "%s", messages->items[i]);
}

/* Counts the lines of that grade, and names their checks. */
static void print_count(const struct diagnoses *outcomes, enum grade grade, const char *words, const char *end)
{
    SCOPED(string_list) named = {0};
    for (size_t i = 0; i < outcomes->count; i++)
        if (outcomes->items[i].grade == grade)
            string_list_add_once(&named, outcomes->items[i].topic);
    OWNED char *names = string_list_join(&named, ", ");
    printf(" %zu %s%s%s%s%s", diagnoses_count(outcomes, grade), words, *names ? " (" : "", names, *names ? ")" : "",
           end);
}

static bool is_same_model(const struct test_gpu *one, const struct test_gpu *other)
{
    return memcmp(&one->model, &other->model, sizeof one->model) == 0;
}

/* The next GPU of its model, which on a partitioned one is its sibling; else any other; else -1. */
static int partner_of(const struct self_test *test, int gpu)
{
    for (size_t other = gpu + 1; other < test->gpu_count; other++)
        if (is_same_model(&test->gpus[gpu], &test->gpus[other]))
            return (int)other;
    return test->gpu_count > 1 ? gpu == 0 : -1;
}

static struct test_trial try_check(struct self_test *test, const struct gpu_check *check, struct errand errand)
{
    const struct test_gpu *gpu = &test->gpus[errand.gpu];
    SCOPED(counter_choice) choice = counters_choose(check, gpu->model.arch, test->options->rocm->has_aqlprofile);
    OWNED char *output = format_string("%s/%s-%d", test->folder, check->name, errand.gpu);
    struct test_trial trial = run_program(test, errand, choice.list, output);
    trial_read_rows(&trial, output, check->counters);
    evidence_add_run(&test->evidence, errand.gpu, check->name, &trial, output);
    if (child_stop_signal()) {
        pass_over(test, GRADE_NOT_RUN, copy_string("interrupted"));
    } else {
        check_judge(check, &trial, choice.excuses, &test->outcomes);
        if (!trial.run.is_clean || trial_wrong_words(&trial) > 0)
            compare_with_run_alone(test, errand);
    }
    return trial;
}

static void run_check(struct self_test *test, const struct gpu_check *check, int gpu)
{
    struct errand errand = {check->name, gpu, check->needs_partner ? partner_of(test, gpu) : gpu};
    SCOPED(test_trial) trial = {0};
    size_t first = test->outcomes.count;
    test->outcomes.check = check->name;
    if (errand.partner < 0)
        pass_over(test, GRADE_DOES_NOT_APPLY, copy_string("only one GPU is visible"));
    else if (check->needs_cooperation && !test->gpus[gpu].can_cooperate)
        pass_over(test, GRADE_DOES_NOT_APPLY, copy_string("HIP offers no cooperative launch on this GPU"));
    else if (child_stop_signal())
        pass_over(test, GRADE_NOT_RUN, NULL);
    else
        trial = try_check(test, check, errand);
    print_lines(test, first, &trial.run.lines);
    evidence_save(&test->evidence, &test->outcomes, false);
}

static void test_each_model(struct self_test *test)
{
    for (size_t i = 0; i < test->gpu_count; i++) {
        const struct test_gpu *gpu = &test->gpus[i], *first = test->gpus;
        while (!is_same_model(first, gpu))
            first++;
        if (first != gpu)
            continue;
        printf("\nGPU %zu: %s%s%s with %u compute units\n\n", i, gpu->model.product, *gpu->model.product ? ", " : "",
               gpu->model.arch, gpu->model.compute_units);
        render_streamed_table(test->out, NULL, table_style);
        test->outcomes.gpu = (int)i;
        for (const struct gpu_check *check = checks; check < checks + check_count; check++)
            run_check(test, check, (int)i);
        render_end(test->out);
    }
}

/* NULL if there is none. The caller frees it. */
static char *find_obstacle(const struct self_test_options *options)
{
    const struct diagnoses *diagnoses = options->diagnoses;
    for (const struct diagnosis *line = diagnoses->items; line < diagnoses->items + diagnoses->count; line++)
        if (line->grade == GRADE_PROBLEM && !options->rocm->can_run)
            return format_string("%s%s%s", line->text, line->remedy ? "; to mend: " : "",
                                 line->remedy ? line->remedy : "");
    return options->rocm->hip
               ? NULL
               : copy_string("there is no libamdhip64 on the library path or in ROCM_PATH; load or "
                             "install ROCm, or put the folder of a program's own HIP on LD_LIBRARY_PATH");
}

/* Finds the GPUs and compiles for them, or else adds the one line that says why not. */
static void prepare(struct self_test *test)
{
    char *obstacle = find_obstacle(test->options);
    test->folder = obstacle ? NULL : scratch_folder_create(scratch_place(), "pmctap-self-test-");
    if (!test->folder) {
        pass_over(test, GRADE_NOT_RUN,
                  obstacle ? obstacle
                           : format_string("cannot write to %s: %s; set TMPDIR to another folder", scratch_place(),
                                           strerror(errno)));
        return;
    }
    SCOPED(test_trial) trial = run_alone(test, (struct errand){.workload = PREPARATION});
    test->gpus = exchange_read(test->folder, GPUS_FILE, &test->gpu_count, sizeof *test->gpus);
    evidence_add_gpus(&test->evidence, test->gpus, test->gpu_count);
    const struct string_list *lines = &trial.run.lines;
    if (test->gpu_count == 0)
        pass_over(test, GRADE_NOT_RUN,
                  format_string("without pmctap, the program that starts HIP and compiles the kernels %s%s%s",
                                trial.run.how, lines->count ? ": " : "",
                                lines->count ? lines->items[lines->count - 1] : ""));
}

static int conclude(struct self_test *test)
{
    printf("\nSelf-test: %zu passed,", diagnoses_count(&test->outcomes, GRADE_OK));
    print_count(&test->outcomes, GRADE_FAILED, "failed", ",");
    print_count(&test->outcomes, GRADE_NOT_RUN, "not run", ".\n");
    if (!evidence_save(&test->evidence, &test->outcomes, !child_stop_signal())) {
        message("cannot write %s: %s; name another file with --output", test->evidence.path, strerror(errno));
        return EXIT_BAD_INPUT;
    }
    printf("All of this and the rows are in %s. Please send it to pmctap's authors, whatever it says.\n",
           test->evidence.path);
    enum grade worst = diagnoses_worst(&test->outcomes, 0);
    return worst == GRADE_OK ? EXIT_SUCCESS : worst == GRADE_FAILED ? EXIT_REGRESSION : EXIT_CANNOT_JUDGE;
}

int self_test(const struct self_test_options *options)
{
    struct self_test test = {.options = options, .outcomes = {.check = PREPARATION, .gpu = -1}};
    if (!evidence_begin(&test.evidence, options->output, options->diagnoses))
        return EXIT_BAD_INPUT;
    evidence_save(&test.evidence, &test.outcomes, false);
    child_catch_stop_signals();
    prepare(&test);
    test.out = render_stream(stdout);
    if (test.gpu_count == 0) {
        putchar('\n');
        render_streamed_table(test.out, NULL, table_style);
        print_lines(&test, 0, &(struct string_list){0});
    }
    test_each_model(&test);
    render_close(test.out, NULL);
    if (test.folder)
        scratch_folder_remove(test.folder);
    int status = conclude(&test);
    evidence_destroy(&test.evidence);
    diagnoses_destroy(&test.outcomes);
    free(test.gpus);
    free(test.folder);
    return ending_imitate((struct ending){.status = status, .signal = child_stop_signal()});
}
