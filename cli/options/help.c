#include <string.h>

#include "cli/options/options.h"
#include "cli/render/render.h"
#include "common/memory.h"

enum { HELP_COLUMN = 28 };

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
    const char *fallback = listed->setting ? listed->setting->fallback : NULL;
    const char *help = listed->option.help;
    return fallback ? format_string("%s (default: %s)", help, fallback) : copy_string(help);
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
