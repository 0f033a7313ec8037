#include "cli/extras/power/explanation.h"
#include "cli/extras/power/sources.h"
#include "cli/options/command.h"
#include "cli/results/locate.h"
#include "common/memory.h"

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

static bool read_runs(struct frame *frame, const struct invocation *invocation, const struct column_choice *choice,
                      struct problems *problems)
{
    SCOPED(string_list) names = {0};
    string_list_add(&names, choice->target);
    string_list_split(&names, choice->features ? choice->features : "", "|^$()");
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        string_list_add(&names, choice->conditions[i]);
    for (size_t i = 0; choice->counters && i < choice->counters->count; i++)
        string_list_add(&names, choice->counters->items[i]);
    struct sources sources = {.paths = &invocation->operands,
                              .target = choice->target,
                              .names = &names,
                              .group = choice->group,
                              .missing = invocation_value(invocation, "missing"),
                              .settings = &invocation->settings};
    return sources_read(frame, &sources, problems);
}

static bool fit_or_predict(const struct invocation *invocation, struct renderer *out, struct problems *problems)
{
    const char *saved = invocation_value(invocation, "predict");
    SCOPED(power_model) model = {0};
    if (saved && !model_read(&model, saved, problems))
        return false;
    OWNED char *features = string_list_join(invocation_values(invocation, "features"), "|");
    struct column_choice choice = {.target = value_or(invocation, "target", model.target),
                                   .features = *features ? features : NULL,
                                   .group = invocation_value(invocation, "group"),
                                   .are_rates = invocation_value(invocation, "rates") != NULL,
                                   .counters = saved ? &model.counters : NULL};
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (!saved || model.conditions[i])
            choice.conditions[i] = value_or(invocation, condition_names[i], model.conditions[i]);
    SCOPED(frame) frame = {0};
    SCOPED(dataset) dataset = {0};
    if (!read_runs(&frame, invocation, &choice, problems) || !dataset_take(&dataset, &frame, &choice, problems))
        return false;
    if (!saved)
        return explain_dataset(out, &dataset, invocation_value(invocation, "form"),
                               invocation_values(invocation, "what-if"), invocation_value(invocation, "save"),
                               problems);
    model_show_predictions(out, &model, &dataset, problems);
    return true;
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

    SCOPED(problems) problems = {0};
    struct renderer *out = render_open(invocation_value(invocation, "format"), NULL, &problems);
    bool ok = out && fit_or_predict(invocation, out, &problems);
    ok = out && render_close(out, &problems) && ok;
    problems_print(&problems, PROBLEM_NOTE);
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
