#include "cli/launch/job_command.h"

#include "cli/launch/job_launchers.h"
#include "cli/launch/program.h"
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

enum { FLUX_SUBCOMMAND_REACH = 3 }; /* flux mini run, flux --parent run */

struct job_parser {
    const struct job_launcher *launcher;
    char *const *words;
    struct job_command *command;
    size_t end; /* of the segment at hand */
    struct problems *problems;
};

static bool is_program(const char *word)
{
    return program_exists(word, SEARCH_PATH_THEN_HERE);
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

/* Where the options start, if words[0] is a known launcher; else 0. */
static size_t find_options(char *const *words, const struct job_launcher **launcher)
{
    *launcher = job_launcher_find(words[0]);
    if (!*launcher || !(*launcher)->subcommand)
        return *launcher ? 1 : 0;
    for (size_t at = 1; at <= FLUX_SUBCOMMAND_REACH && words[at]; at++)
        if (strcmp(words[at], (*launcher)->subcommand) == 0)
            return at + 1;
    return 0;
}

bool job_command_is_known(char *const *words)
{
    const struct job_launcher *launcher;
    return words[0] && find_options(words, &launcher) != 0;
}

static size_t find_launcher(char *const *words, const struct job_launcher **launcher)
{
    for (size_t at = 0; words[at]; at++) {
        /* In "wrapper --with srun -n 4 app" it is only a value. */
        bool may_be_value = at > 0 && is_option(words[at - 1]) && strcmp(words[at - 1], "--") != 0 &&
                            job_launcher_option(job_launcher_unknown(), words[at - 1]) == OPTION_WITH_ONE_VALUE;
        size_t options = may_be_value ? 0 : find_options(words + at, launcher);
        if (options)
            return at + options;
    }
    *launcher = job_launcher_unknown();
    return 1;
}

/* How many words follow the option at `at` as its values. For an unknown one, those that are no program. */
static size_t count_values(const struct job_parser *parser, size_t at)
{
    char *const *next = parser->words + at + 1;
    size_t left = parser->end - at - 1;
    switch (job_launcher_option(parser->launcher, parser->words[at])) {
    case OPTION_WITH_ONE_VALUE:
        return 1;
    case OPTION_WITH_TWO_VALUES:
        return left > 0 && strchr(next[0], '=') ? 1 : 2; /* Hydra also takes -env NAME=value */
    case OPTION_UNKNOWN: {
        size_t count = 0;
        while (count < left && !is_option(next[count]) && !is_program(next[count]))
            count++;
        return count;
    }
    default:
        return 0;
    }
}

static bool is_served(const struct job_parser *parser, const char *option)
{
    enum option_kind kind = job_launcher_option(parser->launcher, option);
    if (kind == OPTION_WITH_PROGRAM_FILE)
        problems_add(parser->problems, PROBLEM_MISTAKE, NULL,
                     "%s takes the programs from a file, which pmctap-mpirun does not edit. Put \"pmctap run --\" "
                     "before each program in that file, start the job as usual, and then run pmctap merge",
                     option);
    else if (kind == OPTION_COPYING_PROGRAM)
        problems_add(parser->problems, PROBLEM_MISTAKE, NULL,
                     "%s would copy pmctap to the nodes in place of the program; copy the program there beforehand, "
                     "and leave that option out",
                     option);
    return kind != OPTION_WITH_PROGRAM_FILE && kind != OPTION_COPYING_PROGRAM;
}

/* Whether the words from `at` on also read as options and a program. */
static bool leads_to_program(const struct job_parser *parser, size_t at)
{
    while (at < parser->end && is_option(parser->words[at]))
        at += 1 + count_values(parser, at);
    return at < parser->end && is_program(parser->words[at]);
}

static size_t find_marker(const struct job_parser *parser, size_t at)
{
    while (at < parser->end && strcmp(parser->words[at], "--") != 0)
        at++;
    return at;
}

/* The program at `at` follows an unknown option directly. It may be that option's value: --queue test ./app. */
static size_t settle_doubt(const struct job_parser *parser, size_t at)
{
    if (!leads_to_program(parser, at + 1))
        return at;
    size_t marker = find_marker(parser, at);
    if (marker + 1 < parser->end)
        return marker + 1;
    problems_add(parser->problems, PROBLEM_MISTAKE, NULL,
                 "cannot tell whether %s is the program or the value of %s; put -- before the program",
                 parser->words[at], parser->words[at - 1]);
    return 0;
}

/* The program of the segment that starts at `at`. Returns 0 after a complaint, and the segment's end if it has none. */
static size_t find_program(const struct job_parser *parser, size_t at)
{
    bool is_known = parser->launcher != job_launcher_unknown();
    bool follows_unknown_option = false;
    while (at < parser->end) {
        const char *word = parser->words[at];
        if (strcmp(word, "--") == 0)
            return at + 1;
        if (is_option(word)) {
            if (!is_served(parser, word))
                return 0;
            if (is_known && strcmp(word, "--path") == 0)
                *APPEND(parser->command->search_paths, parser->command->search_path_count) = at;
            size_t values = count_values(parser, at);
            follows_unknown_option = values == 0 && job_launcher_option(parser->launcher, word) == OPTION_UNKNOWN;
            at += 1 + values;
        } else if (is_known || is_program(word)) {
            /* Under a known launcher it may exist on the other nodes only. */
            return follows_unknown_option ? settle_doubt(parser, at) : at;
        } else {
            follows_unknown_option = false;
            at++;
        }
    }
    return parser->end;
}

static size_t find_segment_end(const struct job_parser *parser, size_t at)
{
    while (parser->words[at] && !(parser->launcher->has_segments && strcmp(parser->words[at], ":") == 0))
        at++;
    return at;
}

static void explain_no_program(const struct job_launcher *launcher, const char *first_word, struct problems *problems)
{
    if (launcher == job_launcher_unknown())
        problems_add(
            problems, PROBLEM_MISTAKE, NULL,
            "%s is no launcher that pmctap knows, and no program follows it. If it is the program, or a script "
            "that starts the job itself, use pmctap run; if it is a launcher, put -- before the program",
            first_word);
    else
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "found no program after %s and its options; check its name, or put -- before it", launcher->name);
}

bool job_command_parse(char *const *words, struct job_command *command, struct problems *problems)
{
    *command = (struct job_command){.words = words};
    struct job_parser parser = {.words = words, .command = command, .problems = problems};
    for (size_t start = find_launcher(words, &parser.launcher);; start = parser.end + 1) {
        parser.end = find_segment_end(&parser, start);
        size_t program = find_program(&parser, start);
        if (program == 0)
            return false;
        if (program < parser.end)
            *APPEND(command->programs, command->program_count) = program;
        /* srun lets the parts of a heterogeneous job share the last one's program. */
        if (words[parser.end])
            continue;
        if (program < parser.end)
            return true;
        explain_no_program(parser.launcher, words[0], problems);
        return false;
    }
}

void job_command_destroy(struct job_command *command)
{
    free(command->programs);
    free(command->search_paths);
    *command = (struct job_command){0};
}

void job_command_wrap(const struct job_command *command, const struct string_list *prefix, struct string_list *line)
{
    size_t next = 0, next_path = 0;
    for (size_t at = 0; command->words[at]; at++) {
        /* Open MPI 5 would put the folder before pmctap's own path. The ranks get it as Open MPI 4 hands it over. */
        if (next_path < command->search_path_count && at == command->search_paths[next_path]) {
            string_list_add(line, "-x");
            string_list_take(line, format_string("OMPI_exec_path=%s", command->words[++at]));
            next_path++;
            continue;
        }
        size_t program = next < command->program_count ? command->programs[next] : 0;
        if (at + 1 == program && strcmp(command->words[at], "--") == 0)
            continue;
        if (at == program && program != 0) {
            for (size_t i = 0; i < prefix->count; i++)
                string_list_add(line, prefix->items[i]);
            next++;
        }
        string_list_add(line, command->words[at]);
    }
}
