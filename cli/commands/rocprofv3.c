#include "cli/launch/request/prepared_request.h"
#include "cli/launch/request/visible_gpus.h"
#include "cli/launch/rocprof/v3/v3_files.h"
#include "cli/launch/rocprof/v3/v3_names.h"
#include "cli/launch/rocprof/v3/v3_records.h"
#include "cli/options/options.h"
#include "cli/views/gpu_listing.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text_file.h"

/* As Python's argparse has it. */
enum { EXIT_BAD_FLAG = 2 };

struct v3_runner {
    struct tool_stand_in stand_in; /* first, since the converter is given this */
    const struct v3_job *job;
};

/* The file of -E, or else the definitions that rocprofv3 is told to take in the place of its own. The caller frees it.
 */
static char *definitions_of(const struct v3_flags *flags)
{
    const char *file = v3_text(flags, V3_EXTRA_COUNTERS, NULL), *folder = getenv("ROCPROFILER_METRICS_PATH");
    if (!file && folder && directory_has_file(folder, "counter_defs.yaml"))
        return path_join(folder, "counter_defs.yaml");
    return file ? copy_string(file) : NULL;
}

static void print_entry(const char *key, const char *text, int length)
{
    OWNED char *part = copy_bytes(text, (size_t)length);
    SCOPED(text) printable = {0};
    text_append_printable(&printable, part);
    printf("%-20s:\t%s\n", key, text_string(&printable));
}

static void print_name(const struct listed_name *listed)
{
    bool is_metric = listed->kind == DEFINITION_METRIC;
    print_entry("Counter_Name", listed->name, (int)strlen(listed->name));
    print_entry("Description", listed->description, (int)strlen(listed->description));
    print_entry(is_metric ? "Expression" : "Block", listed->definition,
                (int)strcspn(listed->definition, is_metric ? "" : ":"));
    if (listed->block.instances > 0)
        printf("%-20s:\tDIMENSION_INSTANCE[0:%u]\n", "Dimensions", listed->block.instances - 1);
    fputs("\n\n", stdout);
}

static bool print_list(const struct v3_flags *flags, struct problems *problems)
{
    SCOPED(visible_gpus) gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
    OWNED char *file = definitions_of(flags);
    for (size_t g = 0; g < gpus.count; g++) {
        SCOPED(gpu_listing) listing =
            gpu_listing_create(&gpus.items[g].chip, (const char *[]){file}, file != NULL, false, problems);
        printf("GPU:%zu\nName:%s\n", g, gpus.items[g].chip.device.arch);
        for (size_t i = 0; i < listing.count; i++)
            if (listing.items[i].kind == DEFINITION_COUNTER || listing.items[i].kind == DEFINITION_METRIC)
                print_name(&listing.items[i]);
    }
    if (gpus.count == 0)
        problems_add(problems, PROBLEM_WARNING, NULL, "no AMD GPU is visible; pmctap list --arch gfxNNN needs none");
    fflush(stdout);
    return !problems_any(problems, PROBLEM_MISTAKE);
}

static void remark_on_flags(const struct v3_job *job, bool has_filters, struct problems *problems)
{
    const struct v3_flags *flags = &job->flags;
    bool is_system = v3_truth(flags, V3_SYS_TRACE, false), is_idle = !v3_job_traces(job) && !v3_job_counters(job);
    if (is_system || v3_truth(flags, V3_RUNTIME_TRACE, false))
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "--%s gives kernels, copies, HIP calls and ranges; pmctap does not trace %sRCCL, rocDecode, "
                     "rocJPEG, scratch memory or the runtime's allocations",
                     v3_options[is_system ? V3_SYS_TRACE : V3_RUNTIME_TRACE].name, is_system ? "HSA, " : "");
    if (is_idle)
        problems_add(problems, PROBLEM_WARNING, NULL, "nothing is traced or counted; add --kernel-trace or --pmc");
    for (enum v3_flag flag = V3_STATS; is_idle && flag <= V3_SUMMARY_UNITS; flag++)
        if (strcmp(v3_text(flags, flag, "0"), "0") != 0)
            problems_add(problems, PROBLEM_MISTAKE, NULL, "--%s needs something to sum up, such as --kernel-trace",
                         v3_options[flag].name);
    if (has_filters && !v3_job_counters(job))
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "as in rocprofv3, the kernel filters apply to counters, not to traces");
}

static bool take_filters(const struct v3_job *job, struct settings *settings, struct problems *problems)
{
    SCOPED(string_list) strings = {0};
    SCOPED(selection) selection = {0};
    struct selection_spec filters = v3_job_filters(job, &strings);
    remark_on_flags(job, filters.kernels || filters.exclude_kernels || filters.iterations, problems);
    if (!selection_create(&selection, &filters, problems))
        return false;
    if (!v3_job_filters_early(job) || !v3_job_counters(job))
        filters = (struct selection_spec){0};
    return settings_set(settings, SETTING_KERNELS, filters.kernels, problems) &&
           settings_set(settings, SETTING_EXCLUDE_KERNELS, filters.exclude_kernels, problems) &&
           settings_set(settings, SETTING_ITERATIONS, filters.iterations, problems);
}

static bool plan_counters(const struct v3_job *job, struct settings *settings, struct problems *problems)
{
    OWNED char *counters = v3_job_bare_counters(job);
    OWNED char *definitions = v3_job_counters(job) ? definitions_of(&job->flags) : NULL;
    settings_set(settings, SETTING_COUNTERS, counters, NULL);
    if (definitions)
        settings_set(settings, SETTING_DEFINITIONS, definitions, NULL);
    SCOPED(prepared_request) request = prepared_request_create(settings, NULL, false, problems);
    if (request.pass_count > 1 && !job->takes_turns)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s: these counters need %zu passes; share them out among as many, as pmctap run --dry-run -c "
                     "shows, or let pmctap run count them all",
                     job->origin ? job->origin : "--pmc", request.pass_count);
    prepared_request_settle(&request, settings);
    return !problems_any(problems, PROBLEM_MISTAKE);
}

/* The flags say what to count and where it goes. Other PMCTAP_ variables, such as the libraries', still hold. */
static bool prepare_job(const struct v3_job *job, const struct settings *given, struct settings *settings,
                        struct problems *problems)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setting != SETTING_INPUT && setting != SETTING_OUTPUT && setting != SETTING_PASSES)
            settings_set(settings, setting, given->given[setting], NULL);
    unsigned kinds = v3_job_traces(job);
    bool has_copies = kinds & KIND_BIT(RECORD_COPY), has_calls = kinds & KIND_BIT(RECORD_HOST_CALL);
    settings_set(settings, SETTING_TRACE,
                 has_copies  ? (has_calls ? "copies,hip" : "copies")
                 : has_calls ? "hip"
                             : NULL,
                 NULL);
    settings_set(settings, SETTING_START_PAUSED, v3_text(&job->flags, V3_SELECTED_REGIONS, NULL), NULL);
    settings_set(settings, SETTING_MANGLED_NAMES, v3_job_mangles(job) ? "1" : NULL, NULL);
    return take_filters(job, settings, problems) && v3_check_summaries(job, problems) &&
           plan_counters(job, settings, problems);
}

static bool convert(struct tool_stand_in *stand_in, const struct merge_summary *summary)
{
    return v3_write_files(((struct v3_runner *)stand_in)->job, &summary->contents, stand_in);
}

static bool is_left_out(const struct tool_stand_in *stand_in)
{
    SCOPED(number_set) ranks = {0};
    number_set_parse(&ranks, stand_in->settings->given[SETTING_RANKS]);
    return stand_in->is_one_of_several && !number_set_contains(&ranks, (uint64_t)stand_in->job.rank);
}

static struct ending run_job(struct v3_runner *runner, struct replayed_input *input)
{
    struct tool_stand_in *stand_in = &runner->stand_in;
    struct ending ending = {.status = EXIT_FAILURE};
    /* Under those settings the library keeps out of such a rank. */
    bool records = !is_left_out(stand_in);
    if (!records || stand_in_begin(stand_in, NULL, "set TMPDIR to another place")) {
        problems_report(&stand_in->problems, stand_in->settings);
        ending = target_run(&stand_in->target, stand_in->settings, input, &stand_in->problems);
        if (records)
            stand_in_conclude(stand_in, &ending, convert, "rocpd");
    }
    stand_in_end(stand_in);
    return ending;
}

/* Like rocprofv3, it stops after a run that failed. */
static struct ending run_jobs(struct v3_runner *runner, const struct v3_jobs *jobs, struct settings *settings)
{
    struct problems *problems = &runner->stand_in.problems;
    struct replayed_input *input = jobs->count > 1 ? replayed_input_create() : NULL;
    struct ending ending = {0};
    size_t done = 0;
    for (; done < jobs->count && ending.status == 0 && !ending.stop_signal; done++) {
        if (jobs->count > 1)
            problems_add(problems, PROBLEM_NOTE, NULL, "pass %zu of %zu", done + 1, jobs->count);
        runner->job = &jobs->items[done];
        runner->stand_in.settings = &settings[done];
        ending = run_job(runner, input);
    }
    if (done < jobs->count)
        problems_add(problems, PROBLEM_WARNING, NULL, "pass %zu of %zu %s, so the rest were not run", done, jobs->count,
                     ending.stop_signal ? "was stopped" : "failed");
    replayed_input_destroy(input);
    return ending;
}

static void add_preloads(const struct v3_flags *flags)
{
    SCOPED(string_list) libraries = {0};
    for (size_t i = 0; i < flags->values[V3_PRELOAD].count; i++)
        string_list_add(&libraries, flags->values[V3_PRELOAD].items[i]);
    if (libraries.count == 0)
        string_list_add(&libraries, getenv("ROCPROF_PRELOAD"));
    string_list_add(&libraries, getenv("LD_PRELOAD"));
    OWNED char *list = string_list_join(&libraries, ":");
    if (*list)
        setenv("LD_PRELOAD", list, true);
}

/* All jobs are checked before the first is run. Dies of the signal that killed the program. */
static int profile(const struct v3_jobs *jobs, char *const *command, struct settings *given)
{
    struct v3_runner runner = {.stand_in.settings = given};
    struct problems *problems = &runner.stand_in.problems;
    OWNED struct settings *settings = allocate(jobs->count, sizeof *settings);
    stand_in_aim(&runner.stand_in, command, SEARCH_PATH);
    bool ok = true;
    for (size_t i = 0; ok && i < jobs->count; i++)
        ok = prepare_job(&jobs->items[i], given, &settings[i], problems) &&
             v3_check_place(&jobs->items[i], command, problems);
    add_preloads(&jobs->items->flags);
    struct ending ending = {.status = EXIT_FAILURE};
    if (ok && target_prepare(&runner.stand_in.target, problems))
        ending = run_jobs(&runner, jobs, settings);
    problems_report(problems, given);
    target_destroy(&runner.stand_in.target);
    for (size_t i = 0; i < jobs->count; i++)
        settings_destroy(&settings[i]);
    return ending_imitate(ending);
}

static bool read_jobs(struct v3_jobs *jobs, const struct v3_flags *flags, struct problems *problems)
{
    const char *path = v3_text(flags, V3_INPUT, NULL);
    OWNED char *text = path ? text_file_read(path, INPUT_FILE_LIMIT, problems) : NULL;
    return (!path || (text && v3_jobs_parse(jobs, text, path, problems))) && v3_jobs_complete(jobs, flags, problems);
}

static int act(struct invocation *invocation, const struct v3_flags *flags, char *const *command,
               struct problems *problems)
{
    if (v3_truth(flags, V3_HELP, false)) {
        command_print_help(invocation->command, stdout);
        return EXIT_SUCCESS;
    }
    if (v3_truth(flags, V3_VERSION, false))
        return puts("pmctap " PMCTAP_VERSION) < 0;
    bool lists = v3_truth(flags, V3_LIST_AVAIL, false);
    if (lists && !print_list(flags, problems))
        return EXIT_FAILURE;
    if (!*command && !lists)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "no program to run; name it after --");
    if (!*command)
        return lists ? EXIT_SUCCESS : EXIT_FAILURE;
    SCOPED(v3_jobs) jobs = {0};
    const char *ranks = v3_text(flags, V3_RANKS, getenv("ROCPROF_MPI_RANKS"));
    if (!read_jobs(&jobs, flags, problems) ||
        (ranks && !settings_set(&invocation->settings, SETTING_RANKS, ranks, problems)))
        return EXIT_FAILURE;
    problems_report(problems, &invocation->settings);
    return profile(&jobs, command, &invocation->settings);
}

static int run(struct invocation *invocation)
{
    char *const *words = invocation->operands.items ? invocation->operands.items : (char *const[]){NULL};
    struct problems problems = {0};
    SCOPED(v3_flags) flags = {0};
    char *const *command = v3_flags_parse(&flags, words, &problems);
    int status = command ? act(invocation, &flags, command, &problems) : EXIT_BAD_FLAG;
    problems_report(&problems, &invocation->settings);
    return status;
}

const struct command rocprofv3_command = {
    .name = "rocprofv3",
    .program = "pmctap-rocprofv3",
    .usage = "[options] -- PROGRAM [ARGS]",
    .summary = "Stand in for rocprofv3, with its flags, inputs and files",
    .details =
        "A flag without a value may be followed by true or false. Names of files and folders may hold keys such "
        "as %pid%, %rank%, %hostname% and %env{NAME}%. Under MPI, start it once for each rank:\n\n"
        "  mpirun -n 4 pmctap-rocprofv3 --kernel-trace -f csv -- ./app\n\n"
        "Flags that only tune rocprofv3's insides are accepted and ignored. Those that pmctap cannot serve, such "
        "as --hsa-trace and --att, are refused before the run. Exits as the program did, with 2 for a bad flag, "
        "and with 1 for another failure of its own.\n\n"
        "For scripts that call rocprofv3, put pmctap's libexec/pmctap first on PATH.",
    .options = v3_options + V3_VERSION,
    .option_count = V3_FLAG_COUNT - V3_VERSION,
    .is_launcher = true,
    .parses_itself = true,
    .run = run,
};
