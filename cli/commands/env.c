#include "cli/launch/backend_check.h"
#include "cli/launch/handover.h"
#include "cli/launch/output_claim.h"
#include "cli/launch/request/prepared_request.h"
#include "cli/options/command.h"
#include "cli/options/options.h"
#include "common/files.h"
#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>

/* Whether the library, given --counters or --input as they are, would read the same request. Then those stay, where
 * the user can read and change them. */
static bool library_can_read(const struct settings *settings, const struct request *resolved)
{
    SCOPED(problems) problems = {0};
    struct request *bare = request_create(settings, &problems);
    bool is_same = !problems_any(&problems, PROBLEM_WARNING) && resolved->definitions.count == 0 &&
                   bare->name_count == resolved->name_count && bare->job_count == resolved->job_count;
    for (size_t i = 0; i < bare->name_count && is_same; i++)
        is_same = strcmp(bare->names[i].name, resolved->names[i].name) == 0;
    request_destroy(bare);
    return is_same;
}

/* The variables outlast a change of directory. */
static void make_absolute(struct settings *settings, enum setting setting, char *(*convert)(const char *))
{
    if (!settings->given[setting])
        return;
    OWNED char *absolute = convert(settings->given[setting]);
    settings_set(settings, setting, absolute, NULL);
}

/* A shell reads exactly the value back. */
static void print_export(const char *variable, const char *value)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+.,/:@%";
    const char *quote = *value && !value[strspn(value, plain)] ? "" : "'";
    printf("export %s=%s", variable, quote);
    for (; *value; value++)
        printf(*value == '\'' ? "'\\%c'" : "%c", *value);
    printf("%s\n", quote);
}

static bool print_preload(struct problems *problems)
{
    SCOPED(string_list) environment = environment_copy();
    if (!handover_preload(&environment, problems))
        return false;
    OWNED char *library = installed_library(NULL);
    if (library && strchr(library, ' '))
        print_export("LD_LIBRARY_PATH", environment_get(&environment, "LD_LIBRARY_PATH"));
    static const char *const variables[] = {SANITIZER_VARIABLE, LINKER_VARIABLE, "LD_PRELOAD"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        print_export(variables[i], environment_get(&environment, variables[i]));
    return true;
}

static void print_settings(const struct settings *settings)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const struct setting_spec *spec = &setting_specs[setting];
        if (spec->group == GROUP_LAUNCHER)
            continue;
        if (settings->given[setting])
            print_export(spec->variable, settings->given[setting]);
        else if (getenv(spec->variable))
            printf("unset %s\n", spec->variable);
    }
}

static void take_own_option(struct invocation *invocation, enum setting setting, struct problems *problems)
{
    const char *value = invocation_value(invocation, setting_specs[setting].option);
    if (value)
        settings_set(&invocation->settings, setting, value, problems);
}

static int run(struct invocation *invocation)
{
    struct settings *settings = &invocation->settings;
    if (invocation->operands.count > 0)
        return usage_error(invocation->command, "env takes no program; use pmctap run -- %s",
                           invocation->operands.items[0]);
    if (settings_is(settings, SETTING_PASSES, "replay"))
        return usage_error(invocation->command, "only pmctap run and pmctap-mpirun can replay a program");

    struct problems problems = {0};
    take_own_option(invocation, SETTING_ARCH, &problems);
    take_own_option(invocation, SETTING_DEFINITIONS, &problems);
    SCOPED(prepared_request) prepared = prepared_request_create(settings, NULL, false, &problems);
    backend_check(settings, &problems);
    bool is_ready = !problems_any(&problems, PROBLEM_MISTAKE) && print_preload(&problems);
    if (is_ready) {
        if (!library_can_read(settings, prepared.request))
            prepared_request_settle(&prepared, settings);
        make_absolute(settings, SETTING_INPUT, absolute_path);
        make_absolute(settings, SETTING_OUTPUT, output_pattern_absolute);
        print_settings(settings);
    }
    problems_report(&problems, settings);
    return is_ready ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static const struct command_option options[] = {
    {.name = "arch", .argument = "gfxNNN", .help = "Check the counters for this GPU where none is visible"},
    {.name = "definitions", .argument = "FILE", .help = "More counters and metrics, in any of ROCm's formats"},
};

const struct command env_command = {
    .name = "env",
    .usage = "[options]",
    .summary = "Print the variables that load the bare library",
    .details = "For sh, bash and zsh: eval \"$(pmctap env -c l2)\". Every HIP or MPI program that this shell starts "
               "then adds a folder to the output folder; join them with pmctap merge.",
    .options = options,
    .option_count = COUNT_OF(options),
    .setting_groups = GROUP_LIBRARY | GROUP_SELECTION,
    .run = run,
};
