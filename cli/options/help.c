#include <stdlib.h>
#include <string.h>

#include "cli/options/options.h"
#include "cli/render/paragraph.h"
#include "common/memory.h"

enum { HELP_COLUMN = 28 };

/* Lines that start with a blank are examples, and stay whole. */
static void print_paragraphs(const char *text, FILE *out)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = copy_bytes(text, length);
        if (length == 0 || line[0] == ' ')
            fprintf(out, "%s\n", line);
        else
            print_paragraph(out, 0, line);
        free(line);
        text += length + (text[length] == '\n');
    }
}

static void print_option(const struct listed_option *listed, FILE *out)
{
    const struct command_option *option = &listed->option;
    int column = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
    column +=
        fprintf(out, "--%s%s%s", option->name, option->argument ? " " : "", option->argument ? option->argument : "");
    if (column >= HELP_COLUMN - 1) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    char *help = option_help(listed);
    print_hanging_paragraph(out, HELP_COLUMN, help);
    free(help);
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

void command_print_help(const struct command *command, FILE *out)
{
    char *title = command_title(command);
    struct string_list forms = {0};
    string_list_split(&forms, command->usage ? command->usage : "", "\n");
    for (size_t i = 0; i == 0 || i < forms.count; i++)
        fprintf(out, "%s %s %s\n", i == 0 ? "Usage:" : "      ", title, forms.count ? forms.items[i] : "");
    string_list_destroy(&forms);
    free(title);

    fprintf(out, "\n%s.\n", command->summary);
    if (command->details) {
        fputc('\n', out);
        print_paragraphs(command->details, out);
    }
    size_t count = 0;
    struct listed_option *options = options_list(command, &count);
    if (count > 0)
        fputs("\nOptions:\n", out);
    for (size_t i = 0; i < count; i++)
        print_option(&options[i], out);
    free(options);
    if (command_options_note(command))
        fprintf(out, "\n%s", command_options_note(command));
}
