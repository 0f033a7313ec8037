#include "cli/launch/rocprof/v3/v3_names.h"

#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/paths.h"
#include "common/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { DATE_SIZE = 512, KEY_LIMIT = 16 };

static const char *variable(const char *name, const char *fallback)
{
    return getenv(name) ? getenv(name) : fallback;
}

bool process_ran_here(const struct process *process)
{
    OWNED char *here = output_host_name();
    return strncmp(process->host, here, strlen(here)) == 0 && strchr(".", process->host[strlen(here)]);
}

static void append_without_slashes(struct text *out, const char *word, const char *dropped_first, const char *replaced)
{
    for (word += strspn(word, dropped_first); *word; word++)
        text_append_char(out, strchr(replaced, *word) ? '_' : *word);
}

static void append_arguments(struct text *out, const struct string_list *arguments, size_t first, size_t end)
{
    for (size_t i = first; i < end && i < arguments->count; i++) {
        text_append(out, i > first ? "_" : "");
        append_without_slashes(out, arguments->items[i], "./_", "/");
    }
}

static bool append_command_key(struct text *out, const char *key, const struct string_list *arguments)
{
    uint64_t number;
    bool has_tag = strcmp(key, "tag") == 0 || strcmp(key, "argt") == 0;
    if (has_tag && arguments->count > 0)
        text_append(out, path_name(arguments->items[0]));
    if (strcmp(key, "argv") == 0 || strcmp(key, "args") == 0 || strcmp(key, "argt") == 0)
        append_arguments(out, arguments, strcmp(key, "argv") != 0, SIZE_MAX);
    else if (strncmp(key, "arg", strlen("arg")) == 0 && parse_decimal(key + strlen("arg"), &number))
        append_arguments(out, arguments, number, number + 1);
    else
        return has_tag;
    return true;
}

static int64_t count_siblings(void)
{
    OWNED char *folder = format_string("/proc/%1$d/task/%1$d", getppid());
    OWNED char *children = sysfs_line(folder, "children");
    SCOPED(string_list) pids = {0};
    string_list_split(&pids, children, " ");
    return (int64_t)pids.count;
}

/* rocprofv3 becomes the program, so that one's parent, group and session are this process's. */
static bool append_number_key(struct text *out, const char *key, const struct process *process)
{
    int64_t rank = process->rank > 0 ? process->rank : 0;
    const struct {
        const char *key;
        int64_t number;
    } keys[] = {{"pid", process->pid}, {"ppid", getppid()},
                {"pgid", getpgrp()},   {"psid", getsid(0)},
                {"rank", rank},        {"size", process->ranks > 0 ? process->ranks : 1},
                {"nid", rank},         {"psize", strcmp(key, "psize") == 0 ? count_siblings() : 0}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(key, keys[i].key) == 0) {
            text_format(out, "%" PRId64, keys[i].number);
            return true;
        }
    }
    return false;
}

static void append_start(struct text *out, const struct process *process, const char *format)
{
    struct tm parts = {0};
    time_t start = strptime(process->start_time, "%Y-%m-%dT%H:%M:%S", &parts) ? timegm(&parts) : time(NULL);
    char date[DATE_SIZE];
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    text_append_bytes(out, date, strftime(date, sizeof date, format, localtime_r(&start, &parts)));
#pragma GCC diagnostic pop
}

static bool append_key(struct text *out, const char *key, const struct process *process)
{
    char here[PATH_MAX] = "";
    if (strcmp(key, "hostname") == 0)
        text_append(out, process_ran_here(process) && gethostname(here, sizeof here) == 0 ? here : process->host);
    else if (strcmp(key, "cwd") == 0)
        text_append(out, getcwd(here, sizeof here) ? here : ".");
    else if (strcmp(key, "job") == 0)
        text_append(out, variable("SLURM_JOB_ID", "0"));
    else if (strcmp(key, "launch_date") == 0)
        append_start(out, process, variable("ROCPROF_DATE_FORMAT", "%F"));
    else if (strcmp(key, "launch_time") == 0)
        append_start(out, process, variable("ROCPROF_TIME_FORMAT", "%F_%H.%M"));
    else
        return append_number_key(out, key, process) || append_command_key(out, key, &process->arguments);
    return true;
}

/* These three take what starts at `at`, and return its length; or 0 if it is not theirs. */
static size_t take_long_key(struct text *out, const char *at, const struct process *process)
{
    size_t length = strcspn(at + 1, "%}"), before = out->length;
    if (length > KEY_LIMIT || !((*at == '%' && at[length + 1] == '%') || (*at == '{' && at[length + 1] == '}')))
        return 0;
    OWNED char *key = copy_bytes(at + 1, length);
    if (!append_key(out, key, process))
        return 0;
    /* An argument that is not there takes its separator along. */
    bool is_absent = out->length == before && strpbrk(key, "0123456789");
    return length + 2 + (is_absent ? strspn(at + length + 2, "-/_") : 0);
}

static size_t take_variable(struct text *out, const char *at)
{
    static const char *const forms[][2] = {
        {"%env{", "}%"}, {"%ENV{", "}%"}, {"$env{", "}"}, {"$ENV{", "}"}, {"%q{", "}"}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        size_t start = strlen(forms[i][0]), end = strcspn(at, "}");
        if (strncmp(at, forms[i][0], start) != 0 || strncmp(at + end, forms[i][1], strlen(forms[i][1])) != 0)
            continue;
        OWNED char *name = copy_bytes(at + start, end - start);
        append_without_slashes(out, variable(name, ""), "\t /", "\t /");
        return end + strlen(forms[i][1]);
    }
    return 0;
}

static size_t take_short_key(struct text *out, const char *at, const struct process *process)
{
    static const char *const keys[] = {"hostname", "pid", "job", "rank", "size"};
    for (size_t i = 0; *at == '%' && i < COUNT_OF(keys); i++)
        if (at[1] == *keys[i] && append_key(out, keys[i], process))
            return strlen("%x");
    return 0;
}

char *v3_expand_keys(const char *pattern, const struct process *process)
{
    struct text out = {0};
    for (size_t length; *pattern; pattern += length) {
        length = take_long_key(&out, pattern, process);
        length = length ? length : take_variable(&out, pattern);
        length = length ? length : take_short_key(&out, pattern, process);
        if (length == 0)
            text_append_bytes(&out, pattern, ++length);
    }
    return text_release(&out);
}

static char *prefix_of(const struct v3_job *job, const struct process *process)
{
    OWNED char *folder =
        v3_expand_keys(v3_text(&job->flags, V3_OUTPUT_DIRECTORY, variable("ROCPROF_OUTPUT_PATH", "")), process);
    OWNED char *name = v3_expand_keys(
        v3_text(&job->flags, V3_OUTPUT_FILE, variable("ROCPROF_OUTPUT_FILE_NAME", "%hostname%/%pid%")), process);
    if (*name == '/')
        return copy_string(name);
    return format_string("%s%s%s%s%s", folder, *folder && folder[strlen(folder) - 1] != '/' ? "/" : "",
                         job->subfolder ? job->subfolder : "", job->subfolder ? "/" : "", name);
}

static bool refuse_place(const char *folder, struct problems *problems)
{
    problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot write in %s: %s; choose another place with -d or -o", folder,
                 directory_failure(errno));
    return false;
}

static char *folder_of(const char *prefix)
{
    OWNED char *file = format_string("%s_", prefix);
    return path_directory(file);
}

bool v3_check_place(const struct v3_job *job, char *const *command, struct problems *problems)
{
    OWNED char *host = output_host_name();
    struct process process = {.host = host, .start_time = "", .pid = getpid(), .arguments.items = (char **)command};
    while (command[process.arguments.count])
        process.arguments.count++;
    OWNED char *prefix = prefix_of(job, &process), *folder = folder_of(prefix);
    for (char *slash; access(folder, F_OK) != 0 && errno == ENOENT && (slash = strrchr(folder, '/'));)
        slash[slash == folder] = '\0';
    bool is_below_here = access(folder, F_OK) != 0 && errno == ENOENT;
    OWNED char *inside = path_join(is_below_here ? "." : folder, ".");
    return access(inside, W_OK | X_OK) == 0 || refuse_place(folder, problems);
}

static bool is_its_alone(const char *prefix, const struct v3_job *job, struct process other)
{
    other.pid++;
    other.rank++;
    OWNED char *others = prefix_of(job, &other);
    return strcmp(prefix, others) != 0;
}

/* The first rank to finish takes the name that all were given. */
static bool sign(const char *prefix, const struct job *job)
{
    OWNED char *path = stand_in_hidden_name(prefix, "rank"), *signature = stand_in_signature(job);
    int file = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, DEFFILEMODE);
    if (file < 0)
        return false;
    flock(file, LOCK_EX);
    bool is_ours = !stand_in_is_signed_by_other_rank(prefix, signature) && ftruncate(file, 0) == 0 &&
                   write_all(file, signature, strlen(signature)) == strlen(signature);
    return close(file) == 0 && is_ours;
}

const char *v3_take_prefix(const struct v3_job *job, const struct process *process, struct tool_stand_in *stand_in,
                           struct string_list *taken)
{
    OWNED char *wanted = prefix_of(job, process), *folder = folder_of(wanted);
    if (!make_directories(folder)) {
        refuse_place(folder, &stand_in->problems);
        return NULL;
    }
    struct text prefix = {0};
    text_append(&prefix, wanted);
    if (stand_in->is_one_of_several ? !is_its_alone(wanted, job, *process) && !sign(wanted, &stand_in->job)
                                    : process->rank >= 0 && string_list_find(taken, wanted) >= 0)
        text_format(&prefix, ".rank%" PRId64, stand_in->is_one_of_several ? stand_in->job.rank : process->rank);
    while (string_list_find(taken, text_string(&prefix)) >= 0)
        text_format(&prefix, ".pid%" PRId64, process->pid);
    return string_list_take(taken, text_release(&prefix));
}
