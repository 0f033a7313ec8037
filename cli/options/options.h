/* From a command's tables to its parsed command line and its --help. */
#pragma once

#include <stdio.h>

#include "cli/options/command.h"

enum parse_result { PARSE_RUN, PARSE_HELP, PARSE_REFUSED };

/* Fills in `invocation`, which needs invocation_destroy whatever the result, from the words after the command's name.
 * Prints the reason for a refusal. */
enum parse_result options_parse(struct invocation *invocation, const struct command *command, char **words);
void invocation_destroy(struct invocation *invocation);

/* Prints the problems, without the notes under --quiet, and empties the list, so that a warning comes before the run
 * that it is about. Returns whether none was a mistake. */
bool problems_report(struct problems *problems, const struct settings *settings);

/* An option as users see it, whether it is the command's own or a setting. */
struct listed_option {
    struct command_option option;
    const struct setting_spec *setting; /* NULL for the command's own. */
    const char *fallback;
};

/* The command's own options, then its settings, up to one without a name. The caller frees the list. */
struct listed_option *options_list(const struct command *command);

/* Whether an option's argument lists the only values allowed. */
bool option_is_choice(const struct command_option *option);

/* "pmctap run" or "pmctap-mpirun". The caller frees it. */
char *command_title(const struct command *command);

int command_usage_status(const struct command *command);

/* With its default. The caller frees it. */
char *option_help(const struct listed_option *listed);

/* The lines that follow the list of options, or NULL. */
const char *command_options_note(const struct command *command);

void command_print_help(const struct command *command, FILE *stream);
