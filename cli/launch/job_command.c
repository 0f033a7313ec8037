#include "cli/launch/job_command.h"

#include "cli/launch/supervisor.h"
#include "common/memory.h"
#include "common/paths.h"

#include <stdlib.h>
#include <string.h>

enum { FLUX_SUBCOMMAND_REACH = 3 }; /* flux mini run, flux --parent run */

/* Each list holds option names between blanks, without their dashes. */
struct job_launcher {
    const char *name;
    const char *commands;   /* what it is called; a suffix as in mpirun.openmpi or mpiexec-mpich is ignored */
    const char *subcommand; /* the word that must come before its options, or NULL */
    bool has_getopt_syntax; /* -n4 is -n 4 and -lu is -l -u. Otherwise -np is --np */
    bool has_segments;      /* a lone colon starts the options of another program */
    const char *flags;
    const char *with_one_value;
    const char *with_two_values;
    const char *with_program_file; /* the programs stand in a file that the option names */
    const char *copying_program;   /* the launcher would send pmctap to the nodes in the program's place */
};

enum option_kind {
    OPTION_FLAG, /* or one that holds its value: --ntasks=4 */
    OPTION_WITH_ONE_VALUE,
    OPTION_WITH_TWO_VALUES,
    OPTION_WITH_PROGRAM_FILE,
    OPTION_COPYING_PROGRAM,
    OPTION_UNKNOWN,
};

/* One name stands for several MPIs, so mpirun has the options of Open MPI 4 and 5, Hydra, Intel MPI and PALS together.
 * Those on which they disagree (-s, -d, -l) are left out, and so judged by the words that follow. */
static const struct job_launcher launchers[] = {
    {
        .name = "mpirun",
        .commands = "mpirun mpiexec orterun prterun oshrun",
        .has_segments = true,
        .flags = "allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot continuous debug debug-daemons "
                 "debug-daemons-file debug-devel disable-recovery display-allocation display-devel-map display-map "
                 "display-topo do-not-launch do-not-resolve enable-recovery get-stack-traces index-argv-by-rank "
                 "leave-session-attached merge-stderr-to-stdout nolocal nooversubscribe noprefix novm oversubscribe "
                 "pernode q quiet report-bindings report-child-jobs-separately report-state-on-timeout "
                 "set-cwd-to-session-dir show-progress tag-output timestamp-output use-hwthread-cpus v verbose xml "
                 "genvall genvnone envall envnone enable-x disable-x print-all-exitcodes print-rank-map prepend-rank "
                 "disable-auto-cleanup disable-hostname-propagation pmi-port skip-launch-node ordered-output "
                 "no-transfer label line-buffer",
        .with_one_value = "n np c N H host hosts hostlist hostfile machinefile default-hostfile f x am tune bind-to "
                          "map-by rank-by ppr cf cartofile cpu-list cpu-set cpus-per-proc cpus-per-rank npernode "
                          "npersocket launch-agent max-restarts max-vm-size ompi-server output-filename output "
                          "display runtime-options path personality prefix preload-files report-pid report-uri rf "
                          "rankfile stdin timeout wd wdir xml-file xterm genvlist envlist launcher launcher-exec "
                          "bootstrap bootstrap-exec rmk topolib membind binding demux iface ppn perhost "
                          "prepend-pattern outfile-pattern errfile-pattern outfile errfile nameserver order-nodes "
                          "localhost usize gpus-per-proc gtool depth cpu-bind mem-bind gpu-bind",
        .with_two_values = "mca gmca omca pmixmca gpmixmca prtemca env genv",
        .with_program_file = "app configfile",
        .copying_program = "preload-binary",
    },
    {
        .name = "srun",
        .commands = "srun",
        .has_getopt_syntax = true,
        .has_segments = true,
        /* These include the options whose value is optional, and so never a word of its own. */
        .flags = "E H I K k l O Q s u v X Z compress contiguous disable-status exact exclusive hold immediate "
                 "kill-on-bad-exit label nice no-allocate no-kill overcommit overlap oversubscribe preserve-env "
                 "propagate pty quiet quit-on-interrupt reboot resv-ports send-libs spread-job test-only unbuffered "
                 "use-min-nodes verbose x11",
        .with_one_value = "A B b C c D d e G i J L M m N n o p q r S T t W w x account acctg-freq bb bbf begin chdir "
                          "cluster-constraint clusters comment constraint container core-spec cores-per-socket "
                          "cpu-bind cpu_bind cpu-freq cpus-per-gpu cpus-per-task deadline dependency distribution "
                          "epilog error exclude export gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket "
                          "gpus-per-task gres gres-flags het-group hint input job-name jobid licenses mail-type "
                          "mail-user mem mem-bind mem-per-cpu mem-per-gpu mincpus mpi network nodefile nodelist nodes "
                          "ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode output "
                          "partition prefer priority profile prolog qos relative reservation signal sockets-per-node "
                          "switches task-epilog task-prolog thread-spec threads threads-per-core time time-min tmp "
                          "wait wckey",
        .with_program_file = "multi-prog",
        .copying_program = "bcast",
    },
    {
        .name = "flux run",
        .commands = "flux",
        .subcommand = "run",
        .has_getopt_syntax = true,
        .flags = "l u v x debug debug-emulate dry-run exclusive label-io quiet unbuffered verbose",
        .with_one_value = "B c g N n o q S t add-file bank begin-time cores cores-per-task cwd dependency env env-file "
                          "env-remove error flags gpus-per-node gpus-per-task input job-name nodes ntasks output queue "
                          "requires rlimit setattr setopt signal taskmap tasks-per-core tasks-per-node time-limit "
                          "urgency wait-event",
    },
};

/* A site's own wrapper. Most hand their options on, so the usual ones are taken to mean what they usually do. */
static const struct job_launcher unknown_launcher = {
    .name = "the launcher",
    .has_segments = true,
    .with_one_value = "n np ntasks nodes partition job-name host hosts hostfile machinefile launcher launcher-exec",
    .with_two_values = "mca genv",
    .with_program_file = "app configfile multi-prog",
    .copying_program = "preload-binary bcast",
};

static bool list_has(const char *list, const char *name, size_t length)
{
    while (list && *list) {
        size_t entry_length = strcspn(list, " ");
        if (entry_length == length && strncmp(list, name, length) == 0)
            return true;
        list += entry_length + strspn(list + entry_length, " ");
    }
    return false;
}

/* The launcher that `command`, a name or path, is; or NULL. */
static const struct job_launcher *job_launcher_find(const char *command)
{
    const char *name = path_name(command);
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        /* A program may well be called flux-solver or srun.sh; only the MPIs come with suffixes. */
        size_t length = strncmp(name, "mpi", strlen("mpi")) == 0 ? strcspn(name, ".-") : strlen(name);
        if (list_has(launchers[i].commands, name, length))
            return &launchers[i];
    }
    return NULL;
}

static enum option_kind kind_of_name(const struct job_launcher *launcher, const char *name, size_t length)
{
    const char *const lists[] = {
        [OPTION_FLAG] = launcher->flags,
        [OPTION_WITH_ONE_VALUE] = launcher->with_one_value,
        [OPTION_WITH_TWO_VALUES] = launcher->with_two_values,
        [OPTION_WITH_PROGRAM_FILE] = launcher->with_program_file,
        [OPTION_COPYING_PROGRAM] = launcher->copying_program,
    };
    enum option_kind kind = OPTION_FLAG;
    while (kind < OPTION_UNKNOWN && !list_has(lists[kind], name, length))
        kind++;
    return kind;
}

static enum option_kind kind_of_letters(const struct job_launcher *launcher, const char *letters)
{
    for (; *letters; letters++) {
        enum option_kind kind = kind_of_name(launcher, letters, 1);
        if (kind == OPTION_WITH_ONE_VALUE && letters[1])
            return OPTION_FLAG;
        if (kind != OPTION_FLAG)
            return kind;
    }
    return OPTION_FLAG;
}

/* `word` starts with a dash. */
static enum option_kind job_launcher_option(const struct job_launcher *launcher, const char *word)
{
    if (launcher->has_getopt_syntax && word[1] != '-')
        return kind_of_letters(launcher, word + 1);
    const char *name = word + strspn(word, "-");
    size_t length = strcspn(name, "=");
    enum option_kind kind = kind_of_name(launcher, name, length);
    bool holds_value = name[length] == '=';
    return holds_value && kind != OPTION_WITH_PROGRAM_FILE && kind != OPTION_COPYING_PROGRAM ? OPTION_FLAG : kind;
}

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
                            job_launcher_option(&unknown_launcher, words[at - 1]) == OPTION_WITH_ONE_VALUE;
        size_t options = may_be_value ? 0 : find_options(words + at, launcher);
        if (options)
            return at + options;
    }
    *launcher = &unknown_launcher;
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
    bool is_known = parser->launcher != &unknown_launcher;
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
    if (launcher == &unknown_launcher)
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
