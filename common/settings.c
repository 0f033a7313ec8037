#include "common/settings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "common/ascii.h"
#include "common/job.h"
#include "common/memory.h"
#include "common/name_filter.h"
#include "common/number_set.h"
#include "common/string_list.h"
#include "common/text.h"

// clang-format off
const struct setting_spec setting_specs[SETTING_COUNT] = {
    [SETTING_COUNTERS] = {
        "counters", "PMCTAP_COUNTERS", "LIST", "TCC_RW_REQ,TCC_WRITE,PAPI_TOT_CYC",
        "What to count per dispatch: GPU counters, metrics, presets and PAPI events; none is timing only",
        .kind = KIND_TEXT, .group = GROUP_LIBRARY, .letter = 'c'},
    [SETTING_INPUT] = {
        "input", "PMCTAP_INPUT", "FILE", NULL, "A rocprof input file in place of --counters",
        .kind = KIND_PATH, .group = GROUP_LIBRARY, .letter = 'i'},
    [SETTING_OUTPUT] = {
        "output", "PMCTAP_OUTPUT", "DIR", "pmctap-out",
        "Where results go; may hold %j (job), %h (host), %r (rank), %p (pid) and %q{VAR}",
        .kind = KIND_PATH, .group = GROUP_LIBRARY, .letter = 'o'},
    [SETTING_PASSES] = {
        "passes", "PMCTAP_PASSES", "rotate|kernel|replay|ranks", "rotate",
        "How to get more counters than fit at once; kernel runs each kernel again, and replay the program",
        .kind = KIND_CHOICE, .group = GROUP_LIBRARY},
    [SETTING_CACHE] = {
        "cache", "PMCTAP_CACHE", "flush|keep", "flush", "Whether --passes kernel empties the caches before each run",
        .kind = KIND_CHOICE, .group = GROUP_LIBRARY},
    [SETTING_REPLAY_CHECK] = {
        "replay-check", "PMCTAP_REPLAY_CHECK", "MIB", "8192",
        "How much other memory --passes kernel may read, to see that a kernel leaves it alone; with more, passes rotate",
        .limit = 1000000000, .kind = KIND_NUMBER, .group = GROUP_LIBRARY},
    [SETTING_COUNT_FIRST] = {
        "count-first", "PMCTAP_COUNT_FIRST", "N", NULL,
        "Count only the first N launches of each kernel and launch shape; the others get their times alone",
        .limit = 1000000, .kind = KIND_NUMBER, .group = GROUP_LIBRARY},
    [SETTING_SAMPLE] = {
        "sample", "PMCTAP_SAMPLE", "N", NULL,
        "Count one in N launches of each kernel and launch shape, drawn at random; the others get their times alone",
        .limit = 1000000, .kind = KIND_NUMBER, .group = GROUP_LIBRARY},
    [SETTING_TRACE] = {
        "trace", "PMCTAP_TRACE", "copies,hip,mpi", NULL, "Also give rows to any of: copies, HIP calls, MPI calls",
        .kind = KIND_CHOICES, .group = GROUP_LIBRARY},
    [SETTING_PC_SAMPLING] = {
        "pc-sampling", "PMCTAP_PC_SAMPLING", NULL, NULL,
        "Sample the kernels' instructions for report --by pc, in place of counting on the GPU",
        .kind = KIND_FLAG, .group = GROUP_LIBRARY},
    [SETTING_PC_METHOD] = {
        "pc-method", "PMCTAP_PC_METHOD", "auto|stochastic|host-trap", "auto",
        "How to sample; auto takes stochastic, which has stall reasons, where the GPU can",
        .kind = KIND_CHOICE, .group = GROUP_LIBRARY},
    [SETTING_PC_INTERVAL] = {
        "pc-interval", "PMCTAP_PC_INTERVAL", "CYCLES", "1048576",
        "The GPU's cycles between samples, rounded to what it offers",
        .limit = 2147483648, .kind = KIND_NUMBER, .group = GROUP_LIBRARY},
    [SETTING_KERNELS] = {
        "kernels", "PMCTAP_KERNELS", "RE", NULL, "Only kernels whose name matches, or is this one from the report",
        .kind = KIND_PATTERN, .group = GROUP_SELECTION},
    [SETTING_EXCLUDE_KERNELS] = {
        "exclude-kernels", "PMCTAP_EXCLUDE_KERNELS", "RE", NULL, "Not kernels whose demangled name matches",
        .kind = KIND_PATTERN, .group = GROUP_SELECTION},
    [SETTING_REGIONS] = {
        "regions", "PMCTAP_REGIONS", "RE", NULL, "Only launches inside a roctx range whose name matches",
        .kind = KIND_PATTERN, .group = GROUP_SELECTION},
    [SETTING_DISPATCHES] = {
        "dispatches", "PMCTAP_DISPATCHES", "SET", NULL, "Only these Dispatch_IDs, which count from 0",
        .kind = KIND_SET, .group = GROUP_SELECTION},
    [SETTING_ITERATIONS] = {
        "iterations", "PMCTAP_ITERATIONS", "SET", NULL, "Only these runs of each kernel, counting from 1",
        .kind = KIND_SET, .group = GROUP_SELECTION},
    [SETTING_GPUS] = {
        "gpus", "PMCTAP_GPUS", "SET", NULL, "Only these GPUs, numbered as the process sees them",
        .kind = KIND_SET, .group = GROUP_SELECTION},
    [SETTING_RANKS] = {
        "ranks", "PMCTAP_RANKS", "SET", NULL, "Only these ranks, MPI's or torchrun's",
        .kind = KIND_SET, .group = GROUP_SELECTION},
    [SETTING_START_PAUSED] = {
        "start-paused", "PMCTAP_START_PAUSED", NULL, NULL, "Count nothing until the program resumes through roctx",
        .kind = KIND_FLAG, .group = GROUP_LIBRARY},
    [SETTING_CPU_WINDOW] = {
        "cpu-window", "PMCTAP_CPU_WINDOW", "launch|since-last", "launch",
        "CPU counters cover the launch call, or the thread's work since its previous launch returned",
        .kind = KIND_CHOICE, .group = GROUP_LIBRARY},
    [SETTING_CALL_SITES] = {
        "call-sites", "PMCTAP_CALL_SITES", NULL, NULL, "Record where each launch came from",
        .kind = KIND_FLAG, .group = GROUP_LIBRARY},
    [SETTING_RUN_COUNTERS] = {
        "run-counters", "PMCTAP_RUN_COUNTERS", "LIST", NULL, "PAPI events to count over the whole run, per rank",
        .kind = KIND_TEXT, .group = GROUP_LIBRARY},
    [SETTING_FLUSH_INTERVAL] = {
        "flush-interval", "PMCTAP_FLUSH_INTERVAL", "MS", "100", "The longest that a finished row stays in memory",
        .limit = 3600000, .kind = KIND_NUMBER, .group = GROUP_LIBRARY},
    [SETTING_PAPI_LIB] = {
        "papi-lib", "PMCTAP_PAPI_LIB", "FILE", NULL, "The PAPI library to use in place of the one found",
        .kind = KIND_PATH, .group = GROUP_LIBRARY},
    [SETTING_BACKEND] = {
        "backend", "PMCTAP_BACKEND", "auto|direct|sdk", "auto",
        "Whether to count through aqlprofile itself, or through rocprofiler-sdk",
        .kind = KIND_CHOICE, .group = GROUP_LIBRARY},
    [SETTING_AQLPROFILE_LIB] = {
        "aqlprofile-lib", "PMCTAP_AQLPROFILE_LIB", "FILE", NULL,
        "The aqlprofile library to use in place of the one found",
        .kind = KIND_PATH, .group = GROUP_LIBRARY},
    [SETTING_QUIET] = {
        "quiet", "PMCTAP_QUIET", NULL, NULL, "Print warnings only",
        .kind = KIND_FLAG, .group = GROUP_LIBRARY},
    [SETTING_STRICT] = {
        "strict", "PMCTAP_STRICT", NULL, NULL, "Exit with 125 if a counter, rank or row is missing",
        .kind = KIND_FLAG, .group = GROUP_LAUNCHER},
    [SETTING_DRY_RUN] = {
        "dry-run", "PMCTAP_DRY_RUN", NULL, NULL, "Print the passes and stop",
        .kind = KIND_FLAG, .group = GROUP_LAUNCHER},
    [SETTING_ARCH] = {
        "arch", "PMCTAP_ARCH", "gfxNNN", NULL, "Plan for this GPU where none is visible, as on a login node",
        .kind = KIND_TEXT, .group = GROUP_LAUNCHER},
    [SETTING_DEFINITIONS] = {
        "definitions", "PMCTAP_DEFINITIONS", "FILE", NULL, "More counters and metrics, in any of ROCm's formats",
        .kind = KIND_PATH, .group = GROUP_LAUNCHER},
    [SETTING_OVERWRITE] = {
        "overwrite", "PMCTAP_OVERWRITE", NULL, NULL, "Replace the results in DIR, removing only what pmctap wrote",
        .kind = KIND_FLAG, .group = GROUP_LAUNCHER},
    [SETTING_NO_MERGE] = {
        "no-merge", "PMCTAP_NO_MERGE", NULL, NULL, "Leave the joining for pmctap merge",
        .kind = KIND_FLAG, .group = GROUP_LAUNCHER},
    [SETTING_RUNS] = {
        "runs", "PMCTAP_RUNS", "newest|all", "newest", "Which to read of a folder's runs of one command",
        .kind = KIND_CHOICE, .group = GROUP_READER},
    [SETTING_WORKERS] = {
        "workers", "PMCTAP_WORKERS", "N", NULL, "How many processes read a large result, if not one for each core",
        .limit = 256, .kind = KIND_NUMBER, .group = GROUP_VARIABLE},
    [SETTING_MPI_LIB] = {
        "mpi-lib", "PMCTAP_MPI_LIB", "FILE", NULL, "The MPI with which the ranks of a job share a result",
        .kind = KIND_PATH, .group = GROUP_VARIABLE},
    [SETTING_RENAMES] = {
        "renames", "PMCTAP_RENAMES", "FILE", NULL, "More CPU events that have changed their names",
        .kind = KIND_PATH, .group = GROUP_VARIABLE},
    [SETTING_SYSFS_ROOT] = {
        "sysfs-root", "PMCTAP_SYSFS_ROOT", "DIR", "/sys", "The tree in which the kernel describes the machine",
        .kind = KIND_PATH, .group = GROUP_VARIABLE},
    [SETTING_RUN_ID] = {
        "run-id", "PMCTAP_RUN_ID", "ID", NULL, "What all processes and passes of this run share",
        .kind = KIND_TEXT, .group = GROUP_INTERNAL},
    [SETTING_REQUEST] = {
        "request", "PMCTAP_REQUEST", "TEXT", NULL, "The counters, as the launcher resolved them",
        .kind = KIND_TEXT, .group = GROUP_INTERNAL},
    [SETTING_PASS] = {
        "pass", "PMCTAP_PASS", "N", NULL, "The one pass that this run of a replay counts, from 0",
        .limit = 1000000, .kind = KIND_NUMBER, .group = GROUP_INTERNAL},
    [SETTING_SUPERVISED] = {
        "supervised", "PMCTAP_SUPERVISED", NULL, NULL, "A launcher will print the messages, from process.json",
        .kind = KIND_FLAG, .group = GROUP_INTERNAL},
    [SETTING_MANGLED_NAMES] = {
        "mangled-names", "PMCTAP_MANGLED_NAMES", NULL, NULL, "Leave the kernels' names mangled",
        .kind = KIND_FLAG, .group = GROUP_INTERNAL},
    [SETTING_SHARE_BYTES] = {
        "share-bytes", "PMCTAP_SHARE_BYTES", "N", "2097152", "How much of a result a worker reads at a time",
        .limit = 1 << 30, .kind = KIND_NUMBER, .group = GROUP_INTERNAL},
};
// clang-format on

char *find_choice(const char *choices, const char *value)
{
    SCOPED(string_list) list = {0};
    string_list_split(&list, choices, "|");
    for (size_t i = 0; i < list.count; i++)
        if (ascii_compare(list.items[i], value) == 0)
            return copy_string(list.items[i]);
    return NULL;
}

static bool is_word(const char *words, const char *value)
{
    OWNED char *found = find_choice(words, value);
    return found != NULL;
}

static bool is_listed(const char *list, const char *word)
{
    SCOPED(string_list) words = {0};
    string_list_split(&words, list, ", ");
    for (size_t i = 0; i < words.count; i++)
        if (ascii_compare(words.items[i], word) == 0)
            return true;
    return false;
}

static char *check_choices(const char *choices, const char *value)
{
    SCOPED(string_list) words = {0};
    string_list_split(&words, value, ", ");
    for (size_t i = 0; i < words.count; i++)
        if (!is_listed(choices, words.items[i]))
            return format_string("'%.200s' is unknown; write one or more of %s", words.items[i], choices);
    return words.count > 0 ? NULL : format_string("write one or more of %s", choices);
}

/* NULL, or what is wrong with the value. The caller frees it. */
static char *check_value(const struct setting_spec *spec, const char *value)
{
    uint64_t number = 0;
    SCOPED(number_set) set = {0};
    const char *error = NULL;
    switch (spec->kind) {
    case KIND_FLAG:
        return is_word("1|on|yes|true|0|off|no|false", value) ? NULL : copy_string("write 1 for on or 0 for off");
    case KIND_NUMBER:
        if (parse_decimal(value, &number) && number <= spec->limit)
            return NULL;
        return format_string("write a whole number from 0 to %llu", (unsigned long long)spec->limit);
    case KIND_CHOICE:
        return is_word(spec->argument, value) ? NULL : format_string("write one of %s", spec->argument);
    case KIND_CHOICES:
        return check_choices(spec->argument, value);
    case KIND_SET:
        error = number_set_parse(&set, value);
        return error ? copy_string(error) : NULL;
    default:
        return NULL;
    }
}

static bool is_valid(const struct setting_spec *spec, const char *value, struct problems *problems)
{
    if (spec->kind == KIND_PATTERN) {
        struct name_filter *filter = name_filter_create(spec->option, value, problems);
        bool compiled = filter != NULL;
        name_filter_destroy(filter);
        return compiled;
    }
    OWNED char *error = check_value(spec, value);
    if (error)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--%s (%s) cannot be '%.200s': %s", spec->option, spec->variable,
                     value, error);
    return !error;
}

static char *normal_form(const struct setting_spec *spec, const char *value)
{
    if (spec->kind == KIND_FLAG)
        return is_word("1|on|yes|true", value) ? copy_string("1") : NULL;
    return spec->kind == KIND_CHOICE ? find_choice(spec->argument, value) : copy_string(value);
}

bool settings_set(struct settings *settings, enum setting setting, const char *value, struct problems *problems)
{
    const struct setting_spec *spec = &setting_specs[setting];
    bool unset = !value || !*value;
    if (!unset && !is_valid(spec, value, problems))
        return false;
    char *kept = unset ? NULL : normal_form(spec, value);
    free(settings->given[setting]);
    settings->given[setting] = kept;
    return true;
}

static void warn_if_misspelt(const char *name, struct problems *problems)
{
    enum { NEAR = 2 };
    for (int i = 0; i < SETTING_COUNT; i++) {
        const struct setting_spec *spec = &setting_specs[i];
        if (!(spec->group & (GROUP_INTERNAL | GROUP_READER)) && spelling_distance(name, spec->variable) <= NEAR) {
            problems_add(problems, PROBLEM_WARNING, NULL, "%s is no setting and has no effect; did you mean %s?", name,
                         spec->variable);
            return;
        }
    }
}

void settings_read_environment(struct settings *settings, struct problems *problems)
{
    if (getauxval(AT_SECURE))
        return;
    for (char **entry = environ; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals || strncmp(*entry, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) != 0)
            continue;
        OWNED char *name = copy_bytes(*entry, (size_t)(equals - *entry));
        int setting = 0;
        while (setting < SETTING_COUNT && strcmp(setting_specs[setting].variable, name) != 0)
            setting++;
        if (setting < SETTING_COUNT && setting_specs[setting].group != GROUP_READER)
            settings_set(settings, setting, equals + 1, problems);
        else if (strcmp(name, PARENT_RUN_VARIABLE) != 0)
            warn_if_misspelt(name, problems);
    }
}

const char *settings_variable(enum setting setting)
{
    const char *value = secure_getenv(setting_specs[setting].variable);
    return value && *value ? value : setting_specs[setting].fallback;
}

const char *settings_text(const struct settings *settings, enum setting setting)
{
    return settings->given[setting] ? settings->given[setting] : setting_specs[setting].fallback;
}

bool settings_flag(const struct settings *settings, enum setting setting)
{
    return settings->given[setting] != NULL;
}

uint64_t settings_number(const struct settings *settings, enum setting setting)
{
    uint64_t number = 0;
    parse_decimal(settings_text(settings, setting), &number);
    return number;
}

bool settings_is(const struct settings *settings, enum setting setting, const char *choice)
{
    return strcmp(settings_text(settings, setting), choice) == 0;
}

bool settings_has(const struct settings *settings, enum setting setting, const char *choice)
{
    return settings->given[setting] && is_listed(settings->given[setting], choice);
}

bool settings_select_nothing(const struct settings *settings, enum setting allowed, const char *data,
                             struct problems *problems)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        if (settings->given[setting] && setting_specs[setting].group == GROUP_SELECTION && setting != allowed) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "--%s cannot select from %s; leave it out",
                         setting_specs[setting].option, data);
            return false;
        }
    }
    return true;
}

void settings_destroy(struct settings *settings)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        free(settings->given[i]);
    *settings = (struct settings){0};
}
