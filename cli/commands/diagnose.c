#include "cli/commands/diagnose.h"

#include "cli/launch/backend_check.h"
#include "cli/launch/job_command.h"
#include "cli/launch/profile.h"
#include "cli/options/options.h"
#include "common/memory.h"

extern const struct command report_command;

static const struct command_option options[] = {DIAGNOSE_OPTIONS};

#define NO_SAMPLING "it counts, which sampling cannot go with; sample in a run of its own, with pmctap run"

static const struct setting_override overrides[SETTING_COUNT] = {
    [SETTING_COUNTERS] = {"diagnose", .help = "More to count, beside the preset that a verdict needs"},
    [SETTING_PASSES] = {.fallback = "kernel"},
    [SETTING_REPLAY_CHECK] = {.fallback = "2048"},
    [SETTING_COUNT_FIRST] = {.fallback = "3"},
    [SETTING_INPUT] = {.refusal = "it chooses its own counters; name further ones with --counters"},
    [SETTING_PC_SAMPLING] = {.refusal = NO_SAMPLING},
    [SETTING_PC_METHOD] = {.refusal = NO_SAMPLING},
    [SETTING_PC_INTERVAL] = {.refusal = NO_SAMPLING},
};

static void pass_on(struct string_list *words, const struct command_option *option, const char *value)
{
    if (value)
        string_list_take(words, option->argument ? format_string("--%s=%s", option->name, value)
                                                 : format_string("--%s", option->name));
}

static bool print_report(const struct invocation *invocation, const char *folder)
{
    SCOPED(string_list) words = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        pass_on(&words, &options[i], invocation_value(invocation, options[i].name));
    pass_on(&words, &(struct command_option){.name = "definitions", .argument = "FILE"},
            invocation->settings.given[SETTING_DEFINITIONS]);
    string_list_add(&words, "--");
    string_list_add(&words, folder);
    SCOPED(invocation) report = {0};
    return options_parse(&report, &report_command, words.items) == PARSE_RUN && report_command.run(&report) == 0;
}

int profile_and_report(struct invocation *invocation, bool is_job)
{
    struct settings *settings = &invocation->settings;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (settings->given[setting] && overrides[setting].refusal)
            return usage_error(invocation->command, "a diagnosis takes no --%s (%s): %s", setting_specs[setting].option,
                               setting_specs[setting].variable, overrides[setting].refusal);
    /* Whatever else is asked for, and even if only by a variable that was left set, the verdict needs its own. */
    settings_set(settings, SETTING_REQUEST, NULL, NULL);
    if (settings->given[SETTING_COUNTERS]) {
        OWNED char *both =
            format_string("%s,%s", overrides[SETTING_COUNTERS].fallback, settings->given[SETTING_COUNTERS]);
        settings_set(settings, SETTING_COUNTERS, both, NULL);
    }
    if (!settings->given[SETTING_PASSES] && !backend_replays_kernels(settings))
        settings_set(settings, SETTING_PASSES, "rotate", NULL);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (!settings->given[setting])
            settings_set(settings, setting, overrides[setting].fallback, NULL);
    return profile(invocation, is_job, print_report);
}

static int run(struct invocation *invocation)
{
    char *const *words = invocation->operands.items;
    return profile_and_report(invocation, words && job_command_is_known(words));
}

const struct command diagnose_command = {
    .name = "diagnose",
    .usage = "[options] -- PROGRAM [ARGS]",
    .summary = "Run a program once, and say what bounds each kernel and what to mend first",
    .details = "Times every kernel, replays the first few launches of each kernel and shape with the counters that a "
               "verdict needs, and prints the report. --counters adds to those. The rows stay in the output folder, "
               "for pmctap report and check. For a job, write pmctap-mpirun --diagnose.\n\n"
               "Exits as the program did; with 125 for a failure of its own, and with 126 or 127 when the program "
               "cannot start.",
    .options = options,
    .option_count = COUNT_OF(options),
    .unknown_option_hint = "for other views, give the output folder to pmctap report afterwards",
    .setting_groups = GROUP_LIBRARY | GROUP_SELECTION | GROUP_LAUNCHER,
    .overrides = overrides,
    .is_launcher = true,
    .run = run,
};
