#include "cli/options/command.h"

/* The build writes this list from the names of the files in commands/. */
#define COMMAND(name) extern const struct command name##_command;
#include "command_list.inc"
#undef COMMAND

#define COMMAND(name) &name##_command,
const struct command *const all_commands[] = {
#include "command_list.inc"
    NULL};
