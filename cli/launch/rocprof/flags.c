#include "cli/launch/rocprof/flags.h"

#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stddef.h>
#include <stdlib.h>

enum { DEFAULTS_FILE_LIMIT = 64 * 1024 };

enum flag_kind { FLAG_PATH, FLAG_ON_OFF, FLAG_SWITCH, FLAG_ACTION, FLAG_IDLE, FLAG_IDLE_WITH_VALUE, FLAG_REFUSED };

struct flag {
    const char *name;
    enum flag_kind kind;
    enum rocprof_action action;
    size_t member;
    const char *only_value; /* any other is refused */
    const char *refusal;
};

#define MEMBER(name) .member = offsetof(struct rocprof_flags, name)
#define TRACING "pmctap-rocprof only counts and times kernels; leave it out, or use pmctap-rocprofv3"

static const struct flag flags_known[] = {
    {"-i", FLAG_PATH, MEMBER(input)},
    {"-o", FLAG_PATH, MEMBER(output)},
    {"-d", FLAG_PATH, MEMBER(data_folder)},
    {"-t", FLAG_PATH, MEMBER(temporary_folder)},
    {"-m", FLAG_PATH, MEMBER(metrics)},
    {"--timestamp", FLAG_ON_OFF, MEMBER(timestamps)},
    {"--basenames", FLAG_ON_OFF, MEMBER(basenames)},
    {"--cmd-qts", FLAG_ON_OFF, MEMBER(quotes_command)},
    {"--stats", FLAG_SWITCH, MEMBER(stats)},
    {"--list-basic", FLAG_ACTION, .action = ROCPROF_LIST_BASIC},
    {"--list-derived", FLAG_ACTION, .action = ROCPROF_LIST_DERIVED},
    {"-h", FLAG_ACTION, .action = ROCPROF_SHORT_HELP},
    {"--help", FLAG_ACTION, .action = ROCPROF_HELP},
    {"--version", FLAG_ACTION, .action = ROCPROF_VERSION},
    /* These tune rocprof's insides, and change no result. */
    {"--verbose", .kind = FLAG_IDLE},
    {"--ctx-wait", .kind = FLAG_IDLE_WITH_VALUE},
    {"--ctx-limit", .kind = FLAG_IDLE_WITH_VALUE},
    {"--heartbeat", .kind = FLAG_IDLE_WITH_VALUE},
    {"--obj-tracking", .kind = FLAG_IDLE_WITH_VALUE},
    {"--flush-rate", .kind = FLAG_IDLE_WITH_VALUE},
    {"--trace-start", FLAG_IDLE_WITH_VALUE, .only_value = "on", .refusal = TRACING},
    {"--tool-version", FLAG_IDLE_WITH_VALUE, .only_value = "1", .refusal = "pmctap stands in for version 1 only"},
    {"--hip-trace", FLAG_REFUSED, .refusal = TRACING},
    {"--hsa-trace", FLAG_REFUSED, .refusal = TRACING},
    {"--sys-trace", FLAG_REFUSED, .refusal = TRACING},
    {"--kfd-trace", FLAG_REFUSED, .refusal = TRACING},
    {"--roctx-trace", FLAG_REFUSED, .refusal = TRACING},
    {"--trace-period", FLAG_REFUSED, .refusal = TRACING},
    {"--merge-traces", FLAG_REFUSED, .refusal = TRACING},
    {"--roctx-rename", FLAG_REFUSED, .refusal = "pmctap run keeps the name, and gives the range a column of its own"},
    {"--parallel-kernels", FLAG_REFUSED,
     .refusal = "counters are device-wide, so pmctap counts one kernel at a time; leave it out"},
};

/* The file holds attributes such as timestamp=on, with or without quotes, and comments from # on. */
static void read_default(const char *text, const char *name, bool *value)
{
    for (const char *at = text; *at; at++) {
        if (*at == '#')
            at += strcspn(at, "\n") - 1;
        if (!isspace((unsigned char)*at) || strncmp(at + 1, name, strlen(name)) != 0)
            continue;
        const char *rest = at + 1 + strlen(name);
        rest += strspn(rest, " \t");
        if (*rest == '=')
            *value = strncmp(rest + strspn(rest, "= \t\"'"), "on", strlen("on")) == 0;
    }
}

void rocprof_flags_read_defaults(struct rocprof_flags *flags, const char *text)
{
    read_default(text, "timestamp", &flags->timestamps);
    read_default(text, "basenames", &flags->basenames);
}

struct rocprof_flags rocprof_flags_default(void)
{
    struct rocprof_flags flags = {.quotes_command = true};
    const char *const folders[] = {".", getenv("HOME")};
    for (size_t i = 0; i < COUNT_OF(folders) && folders[i]; i++) {
        OWNED char *path = format_string("%s/rpl_rc.xml", folders[i]);
        SCOPED(text) content = {0};
        if (read_file(path, DEFAULTS_FILE_LIMIT, &content)) {
            rocprof_flags_read_defaults(&flags, text_string(&content));
            break;
        }
    }
    return flags;
}

static const struct flag *find_flag(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(flags_known); i++)
        if (strcmp(word, flags_known[i].name) == 0)
            return &flags_known[i];
    return NULL;
}

static bool takes_value(const struct flag *flag)
{
    return flag->kind == FLAG_PATH || flag->kind == FLAG_ON_OFF || flag->kind == FLAG_IDLE_WITH_VALUE;
}

static bool check_flag(const struct flag *flag, const char *value, struct problems *problems)
{
    if (flag->kind == FLAG_REFUSED)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is not supported: %s", flag->name, flag->refusal);
    else if (takes_value(flag) && !*value)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s needs a value", flag->name);
    else if (flag->only_value && strcmp(value, flag->only_value) != 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s %s is not supported: %s", flag->name, value, flag->refusal);
    else if (flag->kind == FLAG_ON_OFF && strcmp(value, "on") != 0 && strcmp(value, "off") != 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s cannot be '%s': write on or off", flag->name, value);
    else
        return true;
    return false;
}

static void apply_flag(struct rocprof_flags *flags, const struct flag *flag, const char *value)
{
    void *member = (char *)flags + flag->member;
    if (flag->kind == FLAG_PATH)
        *(const char **)member = value;
    else if (flag->kind == FLAG_ON_OFF)
        *(bool *)member = strcmp(value, "on") == 0;
    else if (flag->kind == FLAG_SWITCH)
        *(bool *)member = flags->timestamps = true;
    else if (flag->kind == FLAG_ACTION)
        flags->action = flag->action;
}

static bool check_whole(const struct rocprof_flags *flags, struct problems *problems)
{
    if (flags->output && fnmatch("*.csv", flags->output, 0) != 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "-o %s: the name must end in .csv", flags->output);
    else if (flags->stats && !flags->timestamps)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--stats needs timestamps; leave out --timestamp off");
    else if (!flags->command[0])
        problems_add(problems, PROBLEM_MISTAKE, NULL, "no program to run; see pmctap-rocprof --help");
    else
        return true;
    return false;
}

bool rocprof_flags_parse(struct rocprof_flags *flags, char *const *words, struct problems *problems)
{
    for (; *words && (*words)[0] == '-' && strcmp(*words, "--") != 0; words++) {
        const struct flag *flag = find_flag(*words);
        if (!flag) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "rocprof has no flag %s%s; see pmctap-rocprof --help", *words,
                         strchr(*words, '=') ? " (its values follow after a blank)" : "");
            return false;
        }
        const char *value = takes_value(flag) && words[1] ? *++words : "";
        if (!check_flag(flag, value, problems))
            return false;
        apply_flag(flags, flag, value);
        if (flags->action != ROCPROF_PROFILE)
            return true;
    }
    flags->command = *words && strcmp(*words, "--") == 0 ? words + 1 : words;
    return check_whole(flags, problems);
}

char *rocprof_flags_output(const struct rocprof_flags *flags)
{
    if (flags->output)
        return copy_string(flags->output);
    const char *name = flags->input ? path_name(flags->input) : "results";
    const char *dot = strrchr(name, '.');
    return format_string("%.*s.csv", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

char *rocprof_flags_shell_command(const struct rocprof_flags *flags)
{
    const char *first = flags->command[0];
    size_t length = strlen(first);
    if (flags->quotes_command) {
        /* rocprof puts quotes around each word, so these cancel out. */
        bool is_quoted = !flags->command[1] && length > 2 && first[0] == '"' && first[length - 1] == '"';
        return is_quoted ? copy_bytes(first + 1, length - 2) : NULL;
    }
    struct text line = {0};
    for (char *const *word = flags->command; *word; word++)
        text_format(&line, "%s%s", word == flags->command ? "" : " ", *word);
    return text_release(&line);
}
