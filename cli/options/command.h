/* A command is a file commands/<name>.c that defines `const struct command <name>_command`. main.c parses its options,
 * answers --help and runs it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/settings.h"
#include "common/string_list.h"

#define PMCTAP_PURPOSE "pmctap counts GPU and CPU events around every kernel of a HIP or MPI program."

enum exit_status {
    EXIT_REGRESSION = 1,
    EXIT_BAD_INPUT = 2, /* Or bad usage. */
    EXIT_CANNOT_JUDGE = 3,
    EXIT_LAUNCHER_FAILED = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

/* An option of one command, beside the settings that it takes. */
struct command_option {
    const char *name;
    const char *argument; /* NULL for a flag. Lower-case words joined by '|' are the only values allowed. */
    const char *help;
    char letter;
};

/* How a command differs from the others over a setting. Its `run` sees to that. */
struct setting_override {
    const char *fallback; /* its default here; or NULL */
    const char *help;     /* or NULL */
    const char *refusal;  /* why it cannot be given, and the way out; or NULL. It is then not listed. */
};

struct invocation {
    const struct command *command;
    struct settings settings;   /* From the command line, and for a launcher from the environment too. */
    struct string_list *values; /* For each of the command's own options, every value given; "1" for a flag. */
    struct string_list operands;
};

struct command {
    const char *name;
    const char *program; /* The name under which it is a program of its own, such as pmctap-mpirun; or NULL. */
    const char *usage;   /* What follows the name. Several forms are joined by newlines. */
    const char *summary; /* One line, without a full stop. */
    const char *details; /* Paragraphs for --help and the manual page, or NULL. */
    const struct command_option *options;
    size_t option_count;
    const char *unknown_option_hint;          /* Said of an option that is not like any of its own; or NULL. */
    unsigned setting_groups;                  /* The enum setting_group bits of the settings that are options here. */
    const struct setting_override *overrides; /* NULL, or one for each setting. */
    /* Starts a program: options end at the first operand, PMCTAP_ variables count, and bad usage exits with 125. */
    bool is_launcher;
    /* Gets every word as an operand, --help too. Its options are listed for the manual only. */
    bool parses_itself;
    /* Under a launcher, ranks that give it the same words run it once, together. Its first operand is a result. */
    bool is_shared_by_ranks;
    int (*run)(struct invocation *invocation);
};

/* In the order of their names, up to a NULL. */
extern const struct command *const all_commands[];

/* The last value given for the command's own option of that name, or NULL. */
const char *invocation_value(const struct invocation *invocation, const char *option);
const struct string_list *invocation_values(const struct invocation *invocation, const char *option);

/* Prints the message with a pointer to --help, and returns the exit status for bad usage. */
int usage_error(const struct command *command, const char *format, ...) __attribute__((format(printf, 2, 3)));
