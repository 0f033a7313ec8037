#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/analysis/report/report_sums.h"
#include "cli/launch/supervisor.h"
#include "cli/options/options.h"
#include "cli/render/render.h"
#include "cli/results/merge/joined_files.h"
#include "cli/results/row_export.h"
#include "cli/results/runs/folder_listing.h"
#include "cli/results/runs/row_scan.h"
#include "cli/results/runs/traced_files.h"
#include "cli/workers/team.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"

static void list_commands(FILE *stream, bool are_programs)
{
    struct renderer *out = render_stream(stream);
    render_streamed_table(out, NULL, (struct table_style){.indent = 2, .gap = 1, .is_bare = true});
    for (const struct command *const *next = all_commands; *next; next++)
        if (!(*next)->program != are_programs)
            RENDER_ROW(out, {AS_TEXT(are_programs ? (*next)->program : (*next)->name), .width = are_programs ? 17 : 15},
                       {AS_TEXT((*next)->summary)});
    render_close(out, NULL);
}

static void print_overview(FILE *out)
{
    fputs(PMCTAP_PURPOSE "\n\nUsage: pmctap COMMAND [options] ...\n       pmctap --version\n\nCommands:\n", out);
    list_commands(out, false);
    fputs("\nPrograms beside it:\n", out);
    list_commands(out, true);
    fputs("\nEach explains itself with --help. To start: pmctap diagnose -- ./your-program\n", out);
}

/* The command that this binary stands for under the name `path`: "pmctap-rocprof", or just "rocprof". */
static const struct command *find_program(const char *path)
{
    const char *name = path_name(path);
    for (const struct command *const *next = all_commands; *next; next++) {
        if ((*next)->program && (strcmp(name, (*next)->program) == 0 || strcmp(name, (*next)->name) == 0))
            return *next;
    }
    return NULL;
}

static const struct command *find_command(const char *name)
{
    const char *near = NULL;
    for (const struct command *const *next = all_commands; *next; next++) {
        if (strcmp(name, (*next)->name) == 0)
            return *next;
        if (spelling_distance(name, (*next)->name) <= 2)
            near = (*next)->name;
    }
    if (*name == '-')
        message("no command before %s; put one first, as in: pmctap run -c l2 -- ./app; see pmctap --help", name);
    else if (strchr(name, '/') || (!near && program_exists(name, SEARCH_PATH_THEN_HERE)))
        message("no command '%s'; to profile it, write: pmctap run -- %s%s", name,
                program_exists(name, SEARCH_PATH) || strchr(name, '/') ? "" : "./", name);
    else
        message("no command '%s'%s%s; see pmctap --help", name, near ? "; the nearest is " : "", near ? near : "");
    return NULL;
}

/* All that a rank may be asked to do. */
static const struct task *const tasks[] = {
    &row_scan_task,  &trace_count_task, &join_task,   &trace_join_task, &parsing_task,
    &aggregate_task, &report_task,      &export_task, &listing_task,    NULL};

static int run_command(struct invocation *invocation, char **words)
{
    const struct command *command = invocation->command;
    if (command->is_shared_by_ranks && invocation->operands.count > 0 &&
        !team_join(command->name, words, invocation->operands.items[0], tasks))
        return EXIT_SUCCESS;
    int status = command->run(invocation);
    team_leave();
    return status;
}

static int invoke(const struct command *command, char **words)
{
    SCOPED(invocation) invocation = {0};
    enum parse_result result = options_parse(&invocation, command, words);
    if (result == PARSE_RUN)
        return run_command(&invocation, words);
    if (result == PARSE_REFUSED)
        return command_usage_status(command);
    command_print_help(command, stdout);
    return EXIT_SUCCESS;
}

static int run(char **argv)
{
    const struct command *command = argv[0] ? find_program(argv[0]) : NULL;
    const char *first = argv[0] ? argv[1] : NULL;
    if (first && strcmp(first, "--version") == 0 && !(command && command->parses_itself)) {
        puts("pmctap " PMCTAP_VERSION);
        return EXIT_SUCCESS;
    }
    if (command)
        return invoke(command, argv + 1);
    if (!first) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    if (strcmp(first, "--help") != 0 && strcmp(first, "-h") != 0 && strcmp(first, "help") != 0) {
        command = find_command(first);
        return command ? invoke(command, argv + 2) : EXIT_BAD_INPUT;
    }
    if (!argv[2]) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    command = find_command(argv[2]);
    if (command)
        command_print_help(command, stdout);
    return command ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

int main(int argc, char **argv)
{
    (void)argc;
    int status = run(argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_SUCCESS) {
        message("cannot write to standard output: %s", strerror(errno));
        status = EXIT_BAD_INPUT;
    }
    return status;
}
