#include "cli/options/options.h"

#include <stdlib.h>
#include <string.h>

#include "cli/render/render.h"
#include "common/memory.h"
#include "common/name_filter.h"
#include "common/text.h"

enum { HELP_COLUMN = 28 };

struct option_parser {
    struct invocation *invocation;
    const struct listed_option *options;
    char **words;
    bool on_command_line[SETTING_COUNT];
    struct problems problems;
};

static struct listed_option *list_options(const struct command *command, bool with_refused)
{
    struct listed_option *list = allocate(command->option_count + SETTING_COUNT + 1, sizeof *list), *next = list;
    for (size_t i = 0; i < command->option_count; i++)
        next++->option = command->options[i];
    for (const struct setting_spec *spec = setting_specs; spec < setting_specs + SETTING_COUNT; spec++) {
        struct setting_override own =
            command->overrides ? command->overrides[spec - setting_specs] : (struct setting_override){0};
        if ((spec->group & command->setting_groups) && (with_refused || !own.refusal))
            *next++ =
                (struct listed_option){{spec->option, spec->argument, own.help ? own.help : spec->help, spec->letter},
                                       spec,
                                       own.fallback ? own.fallback : spec->fallback};
    }
    return list;
}

struct listed_option *options_list(const struct command *command)
{
    return list_options(command, false);
}

bool option_is_choice(const struct command_option *option)
{
    return option->argument && strchr(option->argument, '|') &&
           !option->argument[strspn(option->argument, "abcdefghijklmnopqrstuvwxyz0123456789-|")];
}

char *command_title(const struct command *command)
{
    return command->program ? copy_string(command->program) : format_string("pmctap %s", command->name);
}

int command_usage_status(const struct command *command)
{
    return command->is_launcher ? EXIT_LAUNCHER_FAILED : EXIT_BAD_INPUT;
}

int usage_error(const struct command *command, const char *format, ...)
{
    SCOPED(text) text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    OWNED char *title = command_title(command);
    message("%s; see %s --help", text_string(&text), title);
    return command_usage_status(command);
}

/* The option that "--name", "--name=value", "-x" or "-xvalue" names. Abbreviations are not taken, since a later
 * option would break them. */
static const struct listed_option *find_option(const struct option_parser *parser, const char *word, const char **value)
{
    const struct command *command = parser->invocation->command;
    bool is_long = word[1] == '-';
    OWNED char *name = copy_bytes(word, is_long ? strcspn(word, "=") : 2);
    const char *rest = word + strlen(name);
    const struct listed_option *found = NULL;
    const char *near = NULL;
    *value = *rest ? rest + is_long : NULL;
    for (const struct listed_option *next = parser->options; next->option.name; next++) {
        if (is_long ? strcmp(name + 2, next->option.name) == 0 : word[1] == next->option.letter)
            found = next;
        else if (is_long && spelling_distance(name + 2, next->option.name) <= 2)
            near = next->option.name;
        /* -output would else be -o utput. */
        if (strcmp(word + 1, next->option.name) == 0) {
            usage_error(command, "no option %s; write -%s", word, word);
            return NULL;
        }
    }
    const char *hint = command->unknown_option_hint;
    if (!found && near)
        usage_error(command, "no option %s; the nearest is --%s", name, near);
    else if (!found)
        usage_error(command, "no option %s%s%s", is_long ? name : word, hint ? "; " : "", hint ? hint : "");
    return found;
}

/* As "--format html" does where there is an --html. */
static bool names_an_option(const struct option_parser *parser, const char *value)
{
    for (size_t i = 0; parser->options[i].option.name; i++)
        if (strcmp(parser->options[i].option.name, value) == 0)
            return true;
    return false;
}

static bool store_own_value(struct option_parser *parser, const struct listed_option *listed, const char *value)
{
    const struct command_option *option = &listed->option;
    char *kept = option_is_choice(option) ? find_choice(option->argument, value) : copy_string(value);
    if (kept)
        string_list_take(&parser->invocation->values[listed - parser->options], kept);
    else if (names_an_option(parser, value))
        message("--%s cannot be '%s': write one of %s, or use --%s", option->name, value, option->argument, value);
    else
        message("--%s cannot be '%s': write one of %s", option->name, value, option->argument);
    return kept != NULL;
}

/* What joins the values of a setting that is given again; NULL where the last one counts. */
static const char *separator_of(enum setting setting)
{
    enum setting_kind kind = setting_specs[setting].kind;
    if (kind == KIND_PATTERN)
        return NAME_FILTER_SEPARATOR;
    bool is_list =
        kind == KIND_SET || kind == KIND_CHOICES || setting == SETTING_COUNTERS || setting == SETTING_RUN_COUNTERS;
    return is_list ? "," : NULL;
}

static bool store_setting(struct option_parser *parser, enum setting setting, const char *value)
{
    struct settings *settings = &parser->invocation->settings;
    const char *earlier = parser->on_command_line[setting] ? settings->given[setting] : NULL;
    if (earlier && (setting == SETTING_INPUT || setting == SETTING_DEFINITIONS) && strcmp(earlier, value) != 0) {
        usage_error(parser->invocation->command, "--%s takes one file; put %s and %s together",
                    setting_specs[setting].option, earlier, value);
        return false;
    }
    const char *separator = earlier ? separator_of(setting) : NULL;
    OWNED char *whole = separator ? format_string("%s%s%s", earlier, separator, value) : copy_string(value);
    parser->on_command_line[setting] = true;
    return settings_set(settings, setting, whole, &parser->problems);
}

static bool take_option(struct option_parser *parser, const char *word)
{
    const struct command *command = parser->invocation->command;
    const char *value = NULL;
    const struct listed_option *listed = find_option(parser, word, &value);
    if (!listed)
        return false;
    const struct command_option *option = &listed->option;
    if (option->argument && !value && *parser->words && strcmp(*parser->words, "--") != 0)
        value = *parser->words++;
    if (!option->argument && value)
        usage_error(command, "--%s takes no value", option->name);
    else if (option->argument && (!value || !*value))
        usage_error(command, "--%s needs a value: %s", option->name, option->argument);
    else if (listed->setting)
        return store_setting(parser, listed->setting - setting_specs, value ? value : "1");
    else
        return store_own_value(parser, listed, value ? value : "1");
    return false;
}

static enum parse_result take_words(struct option_parser *parser)
{
    const struct command *command = parser->invocation->command;
    bool options_ended = command->parses_itself;
    while (*parser->words) {
        const char *word = *parser->words++;
        if (options_ended || word[0] != '-' || !word[1]) {
            string_list_add(&parser->invocation->operands, word);
            options_ended |= command->is_launcher;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            return PARSE_HELP;
        } else if (!take_option(parser, word)) {
            return PARSE_REFUSED;
        }
    }
    return PARSE_RUN;
}

/* The command line wins, and --counters and --input each displace all variables that say what to count. Of the internal
 * ones only the request holds, which pmctap env exports in their place. */
static void add_environment(struct option_parser *parser)
{
    bool says_what = parser->on_command_line[SETTING_COUNTERS] || parser->on_command_line[SETTING_INPUT];
    SCOPED(settings) environment = {0};
    settings_read_environment(&environment, &parser->problems);
    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        bool displaced =
            says_what && (setting == SETTING_COUNTERS || setting == SETTING_INPUT || setting == SETTING_REQUEST);
        bool holds = setting_specs[setting].group != GROUP_INTERNAL || setting == SETTING_REQUEST;
        if (holds && !parser->on_command_line[setting] && !displaced)
            settings_set(&parser->invocation->settings, setting, environment.given[setting], NULL);
    }
}

enum parse_result options_parse(struct invocation *invocation, const struct command *command, char **words)
{
    *invocation = (struct invocation){.command = command};
    invocation->values = allocate(command->option_count, sizeof *invocation->values);
    OWNED struct listed_option *options = list_options(command, true);
    struct option_parser parser = {.invocation = invocation, .options = options, .words = words};

    enum parse_result result = take_words(&parser);
    if (result == PARSE_RUN && (command->is_launcher || (command->setting_groups & GROUP_LIBRARY)))
        add_environment(&parser);
    return problems_report(&parser.problems, &invocation->settings) ? result : PARSE_REFUSED;
}

void invocation_destroy(struct invocation *invocation)
{
    for (size_t i = 0; i < invocation->command->option_count; i++)
        string_list_destroy(&invocation->values[i]);
    free(invocation->values);
    string_list_destroy(&invocation->operands);
    settings_destroy(&invocation->settings);
}

const struct string_list *invocation_values(const struct invocation *invocation, const char *option)
{
    static const struct string_list none;
    for (size_t i = 0; i < invocation->command->option_count; i++) {
        if (strcmp(invocation->command->options[i].name, option) == 0)
            return &invocation->values[i];
    }
    return &none;
}

const char *invocation_value(const struct invocation *invocation, const char *option)
{
    const struct string_list *values = invocation_values(invocation, option);
    return values->count > 0 ? values->items[values->count - 1] : NULL;
}

bool problems_report(struct problems *problems, const struct settings *settings)
{
    bool is_fine = !problems_any(problems, PROBLEM_MISTAKE);
    problems_print(problems, settings_flag(settings, SETTING_QUIET) ? PROBLEM_WARNING : PROBLEM_NOTE);
    problems_destroy(problems);
    return is_fine;
}

/* Lines that start with a blank are examples, and stay whole. */
static void show_paragraphs(struct renderer *out, const char *text)
{
    for (int length; *text; text += length + (text[length] == '\n')) {
        length = (int)strcspn(text, "\n");
        render_note(out, length == 0 || *text == ' ' ? NOTE_LINE(0) : NOTE_PARAGRAPH(0), "%.*s", length, text);
    }
}

static void show_option(struct renderer *out, const struct listed_option *listed)
{
    const struct command_option *option = &listed->option;
    struct note_style style = NOTE_PARAGRAPH(HELP_COLUMN);
    style.label = render_words(out, "%6s--%s%s%s", option->letter ? render_words(out, "-%c, ", option->letter) : "",
                               option->name, option->argument ? " " : "", option->argument ? option->argument : "");
    if (strlen(style.label) >= HELP_COLUMN - 1) {
        render_note(out, NOTE_LINE(0), "%s", style.label);
        style.label = NULL;
    }
    render_note(out, style, "%s", render_take(out, option_help(listed)));
}

const char *command_options_note(const struct command *command)
{
#define VALUES_NOTE "A SET is 0-3,7,10- or 0-511/8. An RE is POSIX extended, and not anchored.\n"
    if (command->setting_groups & GROUP_LIBRARY)
        return VALUES_NOTE "Each setting --foo-bar X is also the variable PMCTAP_FOO_BAR=X.\n";
    return command->setting_groups & GROUP_SELECTION ? VALUES_NOTE : NULL;
}

char *option_help(const struct listed_option *listed)
{
    const char *help = listed->option.help;
    return listed->fallback ? format_string("%s (default: %s)", help, listed->fallback) : copy_string(help);
}

void command_print_help(const struct command *command, FILE *stream)
{
    OWNED char *title = command_title(command);
    SCOPED(string_list) forms = {0};
    string_list_split(&forms, command->usage, "\n");
    for (size_t i = 0; i < forms.count; i++)
        fprintf(stream, "%6s %s %s\n", i == 0 ? "Usage:" : "", title, forms.items[i]);

    struct renderer *out = render_stream(stream);
    fprintf(stream, "\n%s.\n%s", command->summary, command->details ? "\n" : "");
    show_paragraphs(out, command->details ? command->details : "");
    OWNED struct listed_option *options = options_list(command);
    if (options->option.name)
        fputs("\nOptions:\n", stream);
    for (size_t i = 0; options[i].option.name; i++)
        show_option(out, &options[i]);
    render_close(out, NULL);
    if (command_options_note(command))
        fprintf(stream, "\n%s", command_options_note(command));
}
