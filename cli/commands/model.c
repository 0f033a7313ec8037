#include "cli/extras/power/explanation.h"
#include "cli/extras/power/sources.h"
#include "cli/options/command.h"
#include "cli/results/locate.h"
#include "common/memory.h"

#include <stdlib.h>

static const struct command_option options[] = {
    {.name = "target", .argument = "COLUMN", .help = "What to explain: a power, a run time or an energy"},
    {.name = "features", .argument = "REGEX", .help = "The counters to choose from, in place of all"},
    {.name = "cycles", .argument = "COLUMN", .help = "The cycles, for rates per cycle"},
    {.name = "frequency", .argument = "COLUMN", .help = "The clock frequency, in any unit"},
    {.name = "voltage", .argument = "COLUMN", .help = "The supply voltage, in any unit"},
    {.name = "time", .argument = "COLUMN", .help = "The run time, for rates per second"},
    {.name = "group", .argument = "COLUMN", .help = "Runs that share its value are held out together"},
    {.name = "rates", .help = "The counts are per second already"},
    {.name = "missing", .argument = "LIST", .help = "For saved MuMMI pages: the columns whose cells they have lost"},
    {.name = "form", .argument = "NAME", .help = "Fit this form alone, such as e-amom, the published one"},
    {.name = "what-if", .argument = "COUNTER=PCT%", .help = "What such a change would bring; may be repeated"},
    {.name = "save", .argument = "FILE", .help = "Save the model"},
    {.name = "predict", .argument = "FILE", .help = "Apply this saved model to the runs, in place of fitting one"},
    {.name = "format", .argument = "text|csv|json", .help = "How to print the result"},
};

static const char *const fitting_options[] = {"features", "rates", "form", "what-if", "save"};

static const char *value_or(const struct invocation *invocation, const char *option, const char *otherwise)
{
    const char *value = invocation_value(invocation, option);
    return value ? value : otherwise;
}

/* `counters` are those of a saved model, or NULL. */
static bool read_runs(struct frame *frame, const struct invocation *invocation, const struct column_choice *choice,
                      const struct string_list *counters, struct problems *problems)
{
    struct string_list names = {0};
    string_list_add(&names, choice->target);
    string_list_split(&names, choice->features ? choice->features : "", "|^$()");
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (choice->conditions[i])
            string_list_add(&names, choice->conditions[i]);
    for (size_t i = 0; counters && i < counters->count; i++)
        string_list_add(&names, counters->items[i]);
    struct sources sources = {.paths = &invocation->operands,
                              .target = choice->target,
                              .names = &names,
                              .group = choice->group,
                              .missing = invocation_value(invocation, "missing"),
                              .settings = &invocation->settings};
    bool ok = sources_read(frame, &sources, problems);
    string_list_destroy(&names);
    return ok;
}

static bool fit(const struct invocation *invocation, struct renderer *out, struct problems *problems)
{
    char *features = string_list_join(invocation_values(invocation, "features"), "|");
    struct column_choice choice = {.target = invocation_value(invocation, "target"),
                                   .features = *features ? features : NULL,
                                   .group = invocation_value(invocation, "group"),
                                   .are_rates = invocation_value(invocation, "rates") != NULL};
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        choice.conditions[i] = invocation_value(invocation, condition_names[i]);
    const char *save = invocation_value(invocation, "save");
    struct frame frame = {0};
    struct dataset dataset = {0};
    struct model_findings findings = {0};
    bool ok = read_runs(&frame, invocation, &choice, NULL, problems) &&
              dataset_for_fitting(&dataset, &frame, &choice, problems) &&
              model_findings_create(&findings, &dataset, invocation_value(invocation, "form"),
                                    invocation_values(invocation, "what-if"), problems) &&
              (!save || saved_model_write(&findings.model, save, problems));
    if (ok)
        model_findings_show(out, &findings);
    free(features);
    model_findings_destroy(&findings);
    dataset_destroy(&dataset);
    frame_destroy(&frame);
    return ok;
}

static bool predict(const struct invocation *invocation, struct renderer *out, struct problems *problems)
{
    struct power_model model;
    struct frame frame = {0};
    struct dataset dataset = {0};
    bool ok = saved_model_read(&model, invocation_value(invocation, "predict"), problems);
    struct column_choice choice = {.target = value_or(invocation, "target", model.target),
                                   .group = invocation_value(invocation, "group")};
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        choice.conditions[i] =
            model.conditions[i] ? value_or(invocation, condition_names[i], model.conditions[i]) : NULL;
    ok = ok && read_runs(&frame, invocation, &choice, &model.counters, problems) &&
         dataset_for_predicting(&dataset, &frame, &choice, &model.counters, problems);
    if (ok)
        predictions_show(out, &model, &dataset, problems);
    dataset_destroy(&dataset);
    frame_destroy(&frame);
    model_destroy(&model);
    return ok;
}

static int run_model(struct invocation *invocation)
{
    const char *save = invocation_value(invocation, "save");
    bool predicts = invocation_value(invocation, "predict") != NULL;
    if (invocation->operands.count == 0)
        return usage_error(invocation->command, "model needs a table of runs, or results");
    if (!predicts && !invocation_value(invocation, "target"))
        return usage_error(invocation->command, "model needs --target COLUMN, such as power_sys or " DURATION_COLUMN);
    for (size_t i = 0; predicts && i < COUNT_OF(fitting_options); i++)
        if (invocation_value(invocation, fitting_options[i]))
            return usage_error(invocation->command, "--%s is for fitting a model, and --predict applies a saved one",
                               fitting_options[i]);
    for (size_t i = 0; save && i < invocation->operands.count; i++)
        if (output_would_replace(save, invocation->operands.items[i]))
            return usage_error(invocation->command, "--save %s would replace what is read; choose another name", save);

    struct problems problems = {0};
    struct renderer *out = render_open(invocation_value(invocation, "format"), NULL, &problems);
    bool ok = out && (predicts ? predict : fit)(invocation, out, &problems);
    ok = out && render_close(out, &problems) && ok;
    problems_print(&problems, PROBLEM_NOTE);
    problems_destroy(&problems);
    return ok ? 0 : EXIT_BAD_INPUT;
}

const struct command model_command = {
    .name = "model",
    .usage = "TABLE... --target COLUMN [options]\nTABLE... --predict FILE",
    .summary = "Find the counters that drive power or run time",
    .details =
        "TABLE is a CSV or TSV file with a row for each run, one of MuMMI's tables, or an output folder. Several "
        "folders are a run each; one result gives a row for each dispatch, with its time as " DURATION_COLUMN
        ". Cross-validation chooses the model's form and counters, and the error stated is that on groups of "
        "runs that took no part in any choice.",
    .options = options,
    .option_count = COUNT_OF(options),
    .setting_groups = GROUP_SELECTION | GROUP_READER,
    .run = run_model,
};
