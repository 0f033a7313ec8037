/* write_manual SHARE_FOLDER makes the manual pages and the completion from the commands' tables. The build runs it. */
#include <errno.h>
#include <stdlib.h>

#include "cli/options/options.h"
#include "common/files.h"
#include "common/memory.h"

static void append_escaped(struct text *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '-')
            text_append(out, "\\-");
        else if (text[i] == '\\')
            text_append(out, "\\e");
        else if (text[i] == '\'')
            text_append(out, "\\(aq");
        else
            text_append_char(out, text[i]);
    }
}

/* `format` has one %s, for the escaped text. A line must not start with it, where a dot would be a request. */
static void put(struct text *out, const char *format, const char *text)
{
    const char *place = strstr(format, "%s");
    text_append_bytes(out, format, (size_t)(place - format));
    append_escaped(out, text, strlen(text));
    text_append(out, place + strlen("%s"));
}

/* Lines that start with a blank are examples, as in --help. */
static void put_paragraphs(struct text *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        text_append(out, length == 0 ? ".PP" : text[0] == ' ' ? ".nf\n\\&" : "\\&");
        append_escaped(out, text, length);
        text_append(out, text[0] == ' ' ? "\n.fi\n" : "\n");
        text += length + (text[length] == '\n');
    }
}

static void put_title(struct text *out, const char *name, const char *summary)
{
    put(out, ".TH \"%s\" 1 \"\" \"pmctap " PMCTAP_VERSION "\"\n.nh\n.ad l\n.SH NAME\n", name);
    put(out, "%s \\- ", name);
    put(out, "%s\n", summary);
}

static void put_option(struct text *out, const struct listed_option *listed, bool as_variable)
{
    const struct command_option *option = &listed->option;
    text_append(out, ".TP\n");
    if (option->letter && !as_variable)
        text_format(out, "\\fB\\-%c\\fR, ", option->letter);
    if (as_variable)
        put(out, "\\fB%s\\fR=", listed->setting->variable);
    else
        put(out, "\\fB\\-\\-%s\\fR ", option->name);
    put(out, "\\fI%s\\fR\n", option->argument ? option->argument : as_variable ? "1" : "");
    OWNED char *help = option_help(listed);
    put(out, "\\&%s.\n", help);
}

static void put_options(struct text *out, const struct command *command, bool as_variables)
{
    OWNED struct listed_option *options = options_list(command);
    if (options->option.name)
        text_append(out, as_variables ? ".SH ENVIRONMENT\n" : ".SH OPTIONS\n");
    for (size_t i = 0; options[i].option.name; i++)
        put_option(out, &options[i], as_variables);
    if (command_options_note(command)) {
        text_append(out, ".PP\n");
        put_paragraphs(out, command_options_note(command));
    }
}

static void man_page_of_command(struct text *out, const char *name, const struct command *command)
{
    OWNED char *title = command_title(command);
    SCOPED(string_list) forms = {0};
    put_title(out, name, command->summary);
    text_append(out, ".SH SYNOPSIS\n");
    string_list_split(&forms, command->usage, "\n");
    for (size_t i = 0; i < forms.count; i++) {
        put(out, i == 0 ? "\\fB%s\\fR" : ".br\n\\fB%s\\fR", title);
        put(out, " %s\n", forms.items[i]);
    }
    if (command->details) {
        text_append(out, ".SH DESCRIPTION\n");
        put_paragraphs(out, command->details);
    }
    put_options(out, command, false);
    text_append(out, ".SH SEE ALSO\n.BR pmctap (1)\n");
}

/* pmctap(1): the commands, and the library's variables. */
static void man_page_of_overview(struct text *out)
{
    put_title(out, "pmctap", "hardware counters for each kernel of a HIP or MPI program");
    put(out, ".SH SYNOPSIS\n\\fBpmctap\\fR %s\n", "COMMAND [options] ...");
    put(out, ".br\n\\fBLD_PRELOAD=libpmctap.so\\fR %s\n", "PROGRAM [ARGS]");
    put(out, ".SH DESCRIPTION\n%s\n",
        PMCTAP_PURPOSE " The program needs no change. Each kernel dispatch becomes a "
                       "row of a CSV file in rocprof's columns.");
    text_append(out, ".SH COMMANDS\n");
    for (const struct command *const *next = all_commands; *next; next++) {
        put(out, ".TP\n\\fBpmctap\\-%s\\fR(1)\n", (*next)->name);
        put(out, "%s.\n", (*next)->summary);
    }
    put_options(out, &(struct command){.setting_groups = GROUP_LIBRARY | GROUP_SELECTION}, true);
    put(out, ".SH SEE ALSO\n%s\n", "The manual, in share/doc/pmctap under the same prefix as this page.");
}

/* `_pmctap_tables COMMAND WORD` sets `options` to the command's, and `takes` to what follows the option WORD. */
static const char logic[] =
    "_pmctap() {\n"
    "    local word=$2 command=${1##*/} first=1 i options takes is_launcher\n"
    "    COMPREPLY=()\n"
    "    if [[ $command == pmctap ]]; then\n"
    "        command=${COMP_WORDS[1]} first=2\n"
    "        if ((COMP_CWORD == 1)); then\n"
    "            _pmctap_offer \"$_pmctap_commands --help --version\" \"$word\"\n"
    "            return\n"
    "        fi\n"
    "    fi\n"
    "    command=${command#pmctap-}\n"
    "    for ((i = first; i < COMP_CWORD; i++)); do\n"
    "        _pmctap_tables \"$command\" \"${COMP_WORDS[i]}\"\n"
    "        if [[ $takes ]]; then\n"
    "            [[ ${COMP_WORDS[i + 1]} == = ]] && ((i++))\n"
    "            ((++i < COMP_CWORD)) && continue\n"
    "            [[ $takes == any ]] || _pmctap_offer \"$takes\" \"${word#=}\"\n"
    "            return\n"
    "        elif [[ $is_launcher && (${COMP_WORDS[i]} == -- || ${COMP_WORDS[i]} != -*) ]]; then\n"
    "            [[ ${COMP_WORDS[i]} == -- && $((i + 1)) == \"$COMP_CWORD\" && $word != */* ]] &&\n"
    "                mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
    "            return\n"
    "        fi\n"
    "    done\n"
    "    _pmctap_tables \"$command\" ''\n"
    "    [[ $word != -* ]] || _pmctap_offer \"$options\" \"$word\"\n"
    "}\n\n"
    "_pmctap_offer() {\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$1\" -- \"$2\")\n"
    "}\n\n";

static void put_value(struct text *out, const struct command *command, const struct command_option *option)
{
    text_format(out, "    '%s --%s'", command->name, option->name);
    if (option->letter)
        text_format(out, " | '%s -%c'", command->name, option->letter);
    SCOPED(string_list) choices = {0};
    string_list_split(&choices, option_is_choice(option) ? option->argument : "any", "|");
    OWNED char *words = string_list_join(&choices, " ");
    text_format(out, ") takes='%s' ;;\n", words);
}

static void put_tables(struct text *out)
{
    SCOPED(text) values = {0};
    text_append(out, "_pmctap_tables() {\n    options='' takes='' is_launcher=''\n    case $1 in\n");
    for (const struct command *const *next = all_commands; *next; next++) {
        OWNED struct listed_option *options = options_list(*next);
        text_format(out, "    %s) %soptions='--help", (*next)->name, (*next)->is_launcher ? "is_launcher=1 " : "");
        for (size_t i = 0; options[i].option.name; i++) {
            text_format(out, " --%s", options[i].option.name);
            if (options[i].option.argument)
                put_value(&values, *next, &options[i].option);
        }
        text_append(out, "' ;;\n");
    }
    text_format(out, "    esac\n    case \"$1 $2\" in\n%s    esac\n}\n\n", text_string(&values));
}

static void bash_completion(struct text *out)
{
    SCOPED(text) programs = {0};
    text_append(out, "# shellcheck shell=bash\n# Completion for pmctap, made from its own tables of options.\n\n"
                     "_pmctap_commands='help");
    for (const struct command *const *next = all_commands; *next; next++) {
        if ((*next)->program)
            text_format(&programs, " %s", (*next)->program);
        else
            text_format(out, " %s", (*next)->name);
    }
    text_append(out, "'\n\n");
    put_tables(out);
    text_format(out, "%scomplete -o default -F _pmctap pmctap%s\n", logic, text_string(&programs));
}

/* Empties `text`. */
static bool save(const char *share, const char *folder, const char *name, const char *ending, struct text *text)
{
    OWNED char *directory = format_string("%s/%s", share, folder);
    OWNED char *path = format_string("%s/%s%s", directory, name, ending);
    bool saved = make_directories(directory) && replace_file(path, text->bytes, text->length);
    if (!saved)
        message("cannot write %s: %s", path, strerror(errno));
    text_destroy(text);
    return saved;
}

/* bash-completion loads the file that has the program's name. */
static bool save_completion(const char *share, const char *program)
{
    struct text text = {0};
    bash_completion(&text);
    return save(share, "bash-completion/completions", program, "", &text);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_BAD_INPUT;
    struct text page = {0};
    bool saved = save_completion(argv[1], "pmctap");
    for (const struct command *const *next = all_commands; *next; next++) {
        OWNED char *name = format_string("pmctap-%s", (*next)->name);
        man_page_of_command(&page, name, *next);
        saved &= save(argv[1], "man/man1", name, ".1", &page);
        saved &= !(*next)->program || save_completion(argv[1], (*next)->program);
    }
    man_page_of_overview(&page);
    return save(argv[1], "man/man1", "pmctap", ".1", &page) && saved ? EXIT_SUCCESS : EXIT_FAILURE;
}
