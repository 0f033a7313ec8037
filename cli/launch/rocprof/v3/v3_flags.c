#include "cli/launch/rocprof/v3/v3_flags.h"

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"

#include <fnmatch.h>

#define FORMATS "csv|json|pftrace|rocpd"

const struct command_option v3_options[V3_FLAG_COUNT] = {
    [V3_HELP] = {"help", NULL, "Print this", 'h'},
    [V3_VERSION] = {"version", NULL, "Print pmctap's version", 'v'},
    [V3_INPUT] = {"input", "FILE", "Lines of pmc: as .txt, or jobs as .yaml or .json; each is one run", 'i'},
    [V3_LIST_AVAIL] = {"list-avail", NULL, "List the visible GPUs' counters and metrics", 'L'},
    [V3_PRELOAD] = {"preload", "LIBRARY...", "Put these first in LD_PRELOAD", 0},
    [V3_RANKS] = {"profile-mpi-ranks", "SET", "Only these ranks, such as 0-3,8", 0},
    [V3_OUTPUT_FILE] = {"output-file", "NAME", "What the files' names start with (default: %hostname%/%pid%)", 'o'},
    [V3_OUTPUT_DIRECTORY] = {"output-directory", "DIR", "Where they go (default: the working directory)", 'd'},
    [V3_OUTPUT_FORMAT] = {"output-format", "FORMAT...", "Any of csv, json, pftrace and rocpd (default: rocpd)", 'f'},
    [V3_PMC] = {"pmc", "NAME...", "Counters and metrics that fit one pass; each --pmc is one run", 0},
    [V3_EXTRA_COUNTERS] = {"extra-counters", "FILE", "More counters and metrics", 'E'},
    [V3_KERNEL_TRACE] = {"kernel-trace", NULL, "Trace kernels", 0},
    [V3_COPY_TRACE] = {"memory-copy-trace", NULL, "Trace copies", 0},
    [V3_HIP_TRACE] = {"hip-trace", NULL, "Trace the HIP calls that launch, wait, copy or allocate", 0},
    [V3_HIP_RUNTIME_TRACE] = {"hip-runtime-trace", NULL, "The same", 0},
    [V3_MARKER_TRACE] = {"marker-trace", NULL, "Trace roctx ranges", 0},
    [V3_KOKKOS_TRACE] = {"kokkos-trace", NULL, "The same; Kokkos's labels always name its kernels", 0},
    [V3_RUNTIME_TRACE] = {"runtime-trace", NULL, "Trace kernels, copies, HIP calls and ranges", 'r'},
    [V3_SYS_TRACE] = {"sys-trace", NULL, "The same", 's'},
    [V3_STATS] = {"stats", NULL, "With csv, write the statistics of what is traced", 0},
    [V3_SUMMARY] = {"summary", NULL, "Print one summary of all that is traced", 'S'},
    [V3_SUMMARY_PER_DOMAIN] = {"summary-per-domain", NULL, "Print one for each domain, such as KERNEL_DISPATCH", 'D'},
    [V3_SUMMARY_GROUPS] = {"summary-groups", "RE...", "Print one for the domains that each expression matches", 0},
    [V3_SUMMARY_FILE] = {"summary-output-file", "NAME", "Where they go: stderr, stdout, or a file of the results", 0},
    [V3_SUMMARY_UNITS] = {"summary-units", "sec|msec|usec|nsec", "Their unit (default: nsec)", 'u'},
    [V3_MANGLED] = {"mangled-kernels", NULL, "Leave the kernels' names mangled", 'M'},
    [V3_TRUNCATE] = {"truncate-kernels", NULL, "Kernel names without scope, template and argument lists", 'T'},
    [V3_RENAME] = {"kernel-rename", NULL, "Name a kernel after the innermost range around its launch", 0},
    [V3_INCLUDE] = {"kernel-include-regex", "RE", "Give counters only for kernels whose name matches", 0},
    [V3_EXCLUDE] = {"kernel-exclude-regex", "RE", "Give none for those whose name matches this", 0},
    [V3_ITERATIONS] = {"kernel-iteration-range", "RANGE...", "Give them only for these runs of each kernel, from 1", 0},
    [V3_SELECTED_REGIONS] = {"selected-regions", NULL, "Record nothing until roctxProfilerResume", 0},
    [V3_AGENT_INDEX] = {"agent-index", "absolute|relative|type-relative", "How CSVs number CPUs and GPUs", 'A'},
};

#define UNTRACED "pmctap traces kernels, copies, HIP's runtime calls and roctx ranges; leave it out"
#define SAMPLING                                                                                                       \
    "its files have a row for each sample, and pmctap keeps their sums; use pmctap run --pc-sampling, with "           \
    "--pc-method and --pc-interval, and then pmctap report --by pc"
#define INSIDE_KERNELS                                                                                                 \
    "pmctap records no course of events within a kernel; pmctap run --pc-sampling shows where it stalls"
#define ATTACHING "pmctap has to start the program; name it after --"
#define RANK_VARIABLE "pmctap reads the variables of the launchers that it knows; leave it out"

/* Without a refusal, a flag tunes rocprofv3's insides and changes no result. A name may be a shell's pattern. */
static const struct other_flag {
    const char *name, *argument, *refusal;
    char letter;
} other_flags[] = {
    {"log-level", .argument = "LEVEL"},
    {"group-by-queue", .argument = NULL},
    {"perfetto-backend", .argument = "inprocess"},
    {"perfetto-buffer-size", .argument = "KB"},
    {"perfetto-buffer-fill-policy", .argument = "POLICY"},
    {"perfetto-shmem-size-hint", .argument = "KB"},
    {"collection-period-unit", .argument = "UNIT"},
    {"pmc-group-interval", .argument = "N"},
    {"rocm-root", .argument = "DIR"},
    {"sdk-soversion", .argument = "N"},
    {"sdk-version", .argument = "VERSION"},
    {"readlink", .argument = NULL},
    {"realpath", .argument = NULL},
    {"suppress-marker-preload", .argument = NULL},
    {"disable-signal-handlers", .argument = NULL},
    {"process-sync", .argument = NULL},

    {"hip-compiler-trace", .refusal = UNTRACED},
    {"memory-allocation-trace", .refusal = "--hip-trace has the calls that allocate; use that"},
    {"hsa-*trace", .refusal = UNTRACED},
    {"kfd-*trace", .refusal = UNTRACED},
    {"scratch-memory-trace", .refusal = UNTRACED},
    {"rccl-trace", .refusal = UNTRACED},
    {"rocdecode-trace", .refusal = UNTRACED},
    {"rocjpeg-trace", .refusal = UNTRACED},
    {"hipfile-trace", .refusal = UNTRACED},
    {"advanced-thread-trace", .refusal = INSIDE_KERNELS},
    {"att", .refusal = INSIDE_KERNELS},
    {"att-serialize-all", .refusal = INSIDE_KERNELS},
    {"att-*", "VALUE", .refusal = INSIDE_KERNELS},
    {"pc-sampling-beta-enabled", .refusal = SAMPLING},
    {"pc-sampling-*", "VALUE", .refusal = SAMPLING},
    {"spm*", "VALUE", .refusal = INSIDE_KERNELS},
    {"pid", "PID", ATTACHING, 'p'},
    {"attach*", "VALUE", .refusal = ATTACHING},
    {"collection-period", "TIMES", "pmctap selects by what runs, not by the time; use --selected-regions", 'P'},
    {"selected-regions-ref-count", .refusal = "in pmctap the last pause or resume counts; leave it out"},
    {"mpi-world-*-variable", "NAME", .refusal = RANK_VARIABLE},
    {"minimum-output-data", "KB", .refusal = "pmctap writes each file that has a row; leave it out"},
    {"output-config", .refusal = "pmctap has no such configuration to write; leave it out"},
    {"benchmark-mode", "MODE", .refusal = "it measures rocprofv3's own parts; leave it out"},
    {"echo", .refusal = "pmctap run --dry-run shows what would be counted"},
};

/* Both tables as one: the index of an enum v3_flag, or a later one for the others. */
enum { ALL_FLAGS = V3_FLAG_COUNT + COUNT_OF(other_flags) };

static struct command_option option_at(size_t index)
{
    if (index < V3_FLAG_COUNT)
        return v3_options[index];
    const struct other_flag *other = &other_flags[index - V3_FLAG_COUNT];
    return (struct command_option){other->name, other->argument, other->refusal, other->letter};
}

static bool takes_several(struct command_option option)
{
    return option.argument && strstr(option.argument, "...");
}

static size_t find_name(const char *name)
{
    size_t index = 0;
    while (index < ALL_FLAGS && fnmatch(option_at(index).name, name, 0) != 0)
        index++;
    return index;
}

static const char *truth_of(const char *word)
{
    OWNED char *yes = find_choice("y|yes|t|true|on|1", word), *no = find_choice("n|no|f|false|off|0", word);
    return yes ? "1" : no ? "0" : NULL;
}

/* NULL, or what is wrong with the value. The caller frees it. */
static char *add_value(struct string_list *kept, size_t index, const char *value)
{
    struct command_option option = option_at(index);
    if (!option.argument)
        return string_list_add(kept, truth_of(value))
                   ? NULL
                   : format_string("cannot be '%.200s': write true or false, and -- before the program", value);
    bool lists_choices = ascii_upper(*option.argument) != *option.argument;
    const char *choices = index == V3_OUTPUT_FORMAT ? FORMATS : lists_choices ? option.argument : NULL;
    char *choice = choices ? find_choice(choices, value) : copy_string(value);
    if (!choice)
        return format_string("%.200s is not supported: write %s", value, choices);
    string_list_take(kept, choice);
    return NULL;
}

static char *find_fault(struct string_list *kept, size_t index, const struct string_list *values)
{
    struct command_option option = option_at(index);
    const char *refusal = index < V3_FLAG_COUNT ? NULL : option.help;
    bool is_off = !option.argument && values->count == 1 && same_string(truth_of(values->items[0]), "0");
    if (refusal && !is_off)
        return format_string("is not supported: %s", refusal);
    if (values->count == 0 && !option.argument)
        string_list_add(kept, "1");
    else if (values->count == 0 && index != V3_PMC && index != V3_PRELOAD)
        return copy_string("needs a value");
    else if (values->count > 1 && !takes_several(option))
        return copy_string("takes one value");
    char *fault = NULL;
    for (size_t i = 0; i < values->count && !fault; i++)
        fault = add_value(kept, index, values->items[i]);
    return fault;
}

/* `spelling` is how the user named the flag. */
static bool set_flag(struct v3_flags *flags, size_t index, const struct string_list *values, const char *spelling,
                     struct problems *problems)
{
    SCOPED(string_list) kept = {0};
    OWNED char *fault = find_fault(&kept, index, values);
    if (fault) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s %s", spelling, fault);
    } else if (index == V3_PMC) {
        string_list_take(&flags->values[index], string_list_join(&kept, " "));
    } else if (index < V3_FLAG_COUNT) {
        struct string_list earlier = flags->values[index];
        flags->values[index] = kept;
        kept = earlier;
    }
    return !fault;
}

bool v3_flags_take_key(struct v3_flags *flags, const char *key, const struct string_list *values, const char *origin,
                       struct problems *problems)
{
    OWNED char *name = copy_string(key), *spelling = format_string("%s: %.80s", origin, key);
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    size_t index = find_name(name);
    if (index == ALL_FLAGS)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s is ignored, as rocprofv3 has no such flag", spelling);
    else if (index < V3_OUTPUT_FILE)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is not supported in a job; put --%s on the command line",
                     spelling, name);
    else
        return set_flag(flags, index, values, spelling, problems);
    return index == ALL_FLAGS;
}

/* A long name may be cut short, as long as it is the start of just one. */
static size_t find_flag(const char *spelling, struct problems *problems)
{
    bool is_long = spelling[1] == '-';
    size_t found = is_long ? find_name(spelling + 2) : ALL_FLAGS;
    if (found < ALL_FLAGS)
        return found;
    struct short_list names = {.limit = 4};
    for (size_t index = 0; index < ALL_FLAGS; index++) {
        struct command_option option = option_at(index);
        if (is_long ? strstr(option.name, spelling + 2) == option.name : option.letter == spelling[1]) {
            found = index;
            short_list_add(&names, option.name);
        }
    }
    OWNED char *list = short_list_release(&names);
    if (names.count > 1)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s could be any of %s; write it out", spelling, list);
    else if (names.count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%.200s is no flag of rocprofv3 that pmctap knows; see %s",
                     spelling, "pmctap-rocprofv3 --help");
    return names.count == 1 ? found : ALL_FLAGS;
}

/* As Python's argparse tells them from values. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !ascii_is_digit(word[1]);
}

/* Takes one flag and its values, and returns the word after them. */
static char *const *take_flag(struct v3_flags *flags, char *const *words, struct problems *problems)
{
    const char *word = *words++;
    size_t length = word[1] == '-' ? strcspn(word, "=") : strlen("-x");
    OWNED char *spelling = copy_bytes(word, length);
    size_t index = find_flag(spelling, problems);
    if (index == ALL_FLAGS)
        return NULL;
    SCOPED(string_list) values = {0};
    if (word[length])
        string_list_add(&values, word + length + (word[length] == '='));
    while (!word[length] && index > V3_VERSION && *words && !is_flag(*words) &&
           (values.count == 0 || takes_several(option_at(index))))
        string_list_add(&values, *words++);
    return set_flag(flags, index, &values, spelling, problems) ? words : NULL;
}

char *const *v3_flags_parse(struct v3_flags *flags, char *const *words, struct problems *problems)
{
    while (words && *words && strcmp(*words, "--") != 0) {
        if (!is_flag(*words)) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "'%.200s' belongs to no flag; write -- before the program",
                         *words);
            return NULL;
        }
        words = take_flag(flags, words, problems);
    }
    return words && *words ? words + 1 : words;
}

const char *v3_text(const struct v3_flags *flags, enum v3_flag flag, const char *fallback)
{
    return flags->values[flag].count > 0 ? flags->values[flag].items[0] : fallback;
}

bool v3_truth(const struct v3_flags *flags, enum v3_flag flag, bool fallback)
{
    return *v3_text(flags, flag, fallback ? "1" : "0") == '1';
}

void v3_flags_destroy(struct v3_flags *flags)
{
    for (size_t i = 0; i < V3_FLAG_COUNT; i++)
        string_list_destroy(&flags->values[i]);
}
