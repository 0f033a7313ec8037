#include "cli/launch/rocprof/v3/v3_jobs.h"

#include "cli/formats/document.h"
#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "counters/plan/request.h"
#include "record/fields.h"

static struct v3_job *add_job(struct v3_jobs *jobs, const char *folder_stem, char *origin)
{
    struct v3_job *job = APPEND(jobs->items, jobs->count);
    *job = (struct v3_job){.origin = origin, .folder_stem = folder_stem};
    return job;
}

static void parse_lines(struct v3_jobs *jobs, const char *text, const char *path, struct problems *problems)
{
    for (size_t number = 1, length; *text && jobs->count <= REQUEST_JOB_LIMIT;
         text += length + !!text[length], number++) {
        length = strcspn(text, "\n");
        OWNED char *line = copy_bytes(text, strcspn(text, "#\n"));
        SCOPED(string_list) words = {0};
        string_list_split(&words, line, ": \t");
        if (words.count > 0 && strcmp(words.items[0], "pmc") == 0 && strchr(line, ':'))
            string_list_take(&add_job(jobs, "pmc", format_string("%s:%zu", path, number))->flags.values[V3_PMC],
                             with_single_blanks(strchr(line, ':') + 1));
        else if (words.count > 1 && (!problems || problems->count < REQUEST_JOB_LIMIT))
            problems_add(problems, PROBLEM_WARNING, NULL,
                         "%s:%zu is ignored, as rocprofv3 takes only lines of pmc:", path, number);
    }
}

static bool list_values(const json_t *value, struct string_list *values)
{
    size_t count = json_is_array(value) ? json_array_size(value) : 1, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        char *words = json_is_boolean(item) ? copy_string(json_is_true(item) ? "1" : "0") : document_words(item);
        if (!words)
            return false;
        bytes += strlen(string_list_take(values, words));
        if (bytes > INPUT_FILE_LIMIT)
            return false;
    }
    return true;
}

static bool take_member(struct v3_job *job, const char *key, const json_t *value, struct problems *problems)
{
    SCOPED(string_list) values = {0};
    if (!list_values(value, &values)) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s: %.80s must be a text, a truth value or a list of texts",
                     job->origin, key);
        return false;
    }
    bool is_groups = strcmp(key, "pmc_groups") == 0;
    job->takes_turns |= is_groups;
    if (!v3_flags_take_key(&job->flags, is_groups ? "pmc" : key, &values, job->origin, problems))
        return false;
    if (job->flags.values[V3_PMC].count > 1)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s has both pmc and pmc_groups; keep one", job->origin);
    return job->flags.values[V3_PMC].count <= 1;
}

static bool parse_document(struct v3_jobs *jobs, json_t *root, const char *path, struct problems *problems)
{
    const json_t *list = document_member(root, "jobs");
    bool ok = root != NULL;
    for (size_t i = 0; ok && i < json_array_size(list) && i <= REQUEST_JOB_LIMIT; i++) {
        struct v3_job *job = add_job(jobs, "pass", format_string("%s, job %zu", path, i + 1));
        json_t *members = json_array_get(list, i), *value = NULL;
        const char *key = NULL;
        ok = json_is_object(members);
        if (!ok)
            problems_add(problems, PROBLEM_MISTAKE, NULL, "%s: a job has keys, as in pmc: [SQ_WAVES]", job->origin);
        json_object_foreach (members, key, value)
            ok = ok && (json_is_null(value) || take_member(job, key, value, problems));
    }
    json_decref(root);
    return ok;
}

bool v3_jobs_parse(struct v3_jobs *jobs, const char *text, const char *path, struct problems *problems)
{
    bool is_json = has_extension(path, ".json"), is_text = has_extension(path, ".txt") || has_extension(path, ".text");
    if (!is_json && !is_text && !has_extension(path, ".yaml") && !has_extension(path, ".yml")) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "-i %s: the name must end in .txt, .json, .yaml or .yml", path);
        return false;
    }
    if (is_text)
        parse_lines(jobs, text, path, problems);
    else if (!parse_document(jobs, (is_json ? document_from_json : document_from_yaml)(text, path, problems), path,
                             problems))
        return false;
    if (jobs->count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s has no jobs; it needs %s", path,
                     is_text ? "a line such as pmc: SQ_WAVES" : "a list named jobs, each with keys such as pmc");
    else if (jobs->count > REQUEST_JOB_LIMIT)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s has more than %d jobs; split it", path, REQUEST_JOB_LIMIT);
    return jobs->count > 0 && jobs->count <= REQUEST_JOB_LIMIT;
}

/* Takes what `other` has beside its counters. */
static bool add_flags(struct v3_job *job, const struct v3_flags *other, struct problems *problems)
{
    for (enum v3_flag flag = 0; flag < V3_FLAG_COUNT; flag++) {
        const struct string_list *theirs = &other->values[flag];
        struct string_list *own = &job->flags.values[flag];
        if (flag == V3_PMC || theirs->count == 0)
            continue;
        OWNED char *ours = string_list_join(own, " "), *given = string_list_join(theirs, " ");
        if (own->count > 0 && strcmp(ours, given) != 0) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "%s has '%.80s' where --%s has '%.80s'; leave one out",
                         job->origin, ours, v3_options[flag].name, given);
            return false;
        }
        for (size_t i = 0, count = own->count > 0 ? 0 : theirs->count; i < count; i++)
            string_list_add(own, theirs->items[i]);
    }
    return true;
}

/* Each --pmc is a job, before the input file's, and has the flags of the first of those. */
static void add_command_lines_jobs(struct v3_jobs *jobs, const struct string_list *counters)
{
    struct v3_jobs all = {0};
    for (size_t i = 0; i < counters->count; i++) {
        struct v3_job *job = add_job(&all, counters->count + jobs->count > 1 ? "pass" : NULL, NULL);
        string_list_add(&job->flags.values[V3_PMC], counters->items[i]);
        if (jobs->count > 0) {
            job->origin = copy_string(jobs->items->origin);
            add_flags(job, &jobs->items->flags, NULL);
        }
    }
    for (size_t i = 0; i < jobs->count; i++) {
        /* A job without counters only lends its flags to those. */
        if (counters->count > 0 && jobs->items[i].flags.values[V3_PMC].count == 0)
            continue;
        *APPEND(all.items, all.count) = jobs->items[i];
        jobs->items[i] = (struct v3_job){0};
    }
    if (all.count == 0)
        add_job(&all, NULL, NULL);
    v3_jobs_destroy(jobs);
    *jobs = all;
}

bool v3_jobs_complete(struct v3_jobs *jobs, const struct v3_flags *command_line, struct problems *problems)
{
    add_command_lines_jobs(jobs, &command_line->values[V3_PMC]);
    for (size_t i = 0; i < jobs->count; i++) {
        struct v3_job *job = &jobs->items[i];
        if (!add_flags(job, command_line, problems))
            return false;
        if (job->folder_stem && (jobs->count > 1 || (job->flags.values[V3_PMC].count > 0 && !job->takes_turns)))
            job->subfolder = format_string("%s_%zu", job->folder_stem, i + 1);
    }
    return true;
}

void v3_jobs_destroy(struct v3_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) {
        v3_flags_destroy(&jobs->items[i].flags);
        free(jobs->items[i].origin);
        free(jobs->items[i].subfolder);
    }
    free(jobs->items);
}

/* A flag that was given, be it as false, goes before one that implies it. */
unsigned v3_job_traces(const struct v3_job *job)
{
    const struct v3_flags *flags = &job->flags;
    bool is_system = v3_truth(flags, V3_SYS_TRACE, false), is_runtime = v3_truth(flags, V3_RUNTIME_TRACE, false);
    bool all = is_system || is_runtime;
    bool has_calls = v3_truth(flags, V3_HIP_RUNTIME_TRACE, is_runtime || v3_truth(flags, V3_HIP_TRACE, is_system));
    bool has_ranges = v3_truth(flags, V3_MARKER_TRACE, all || v3_truth(flags, V3_KOKKOS_TRACE, false));
    return (v3_truth(flags, V3_KERNEL_TRACE, all) ? KIND_BIT(RECORD_KERNEL) : 0) |
           (v3_truth(flags, V3_COPY_TRACE, all) ? KIND_BIT(RECORD_COPY) : 0) |
           (has_calls ? KIND_BIT(RECORD_HOST_CALL) : 0) | (has_ranges ? KIND_BIT(RECORD_RANGE) : 0);
}

const char *v3_job_counters(const struct v3_job *job)
{
    const char *names = v3_text(&job->flags, V3_PMC, "");
    return names[strspn(names, " ,")] ? names : NULL;
}

/* Cuts off the name's :device=N, and gives the bits that it stands for. */
static uint64_t take_device(char *name)
{
    static const char qualifier[] = ":device=";
    char *ending = strstr(name, qualifier);
    uint64_t device;
    if (!ending || !parse_decimal(ending + strlen(qualifier), &device))
        return UINT64_MAX;
    *ending = '\0';
    return device < V3_DEVICE_LIMIT ? 1ULL << device : 0;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

char *v3_job_bare_counters(const struct v3_job *job)
{
    SCOPED(string_list) names = {0};
    string_list_split(&names, v3_job_counters(job) ? v3_job_counters(job) : "none", " ,");
    for (size_t i = 0; i < names.count; i++)
        take_device(names.items[i]);
    /* The accumulator has to stay behind its LEVEL counter. */
    if (string_list_find(&names, ACCUMULATOR_COLUMN) < 0)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    return string_list_join(&names, ",");
}

uint64_t v3_job_devices_of(const struct v3_job *job, const char *column)
{
    SCOPED(string_list) names = {0};
    string_list_split(&names, v3_text(&job->flags, V3_PMC, ""), " ,");
    uint64_t devices = 0;
    for (size_t i = 0; i < names.count; i++) {
        uint64_t own = take_device(names.items[i]);
        devices |= ascii_compare(names.items[i], column) == 0 ? own : 0;
    }
    return devices ? devices : UINT64_MAX;
}

/* Kokkos's labels name its kernels as it is, and a region around one must not take their place. */
bool v3_job_renames(const struct v3_job *job)
{
    return v3_truth(&job->flags, V3_RENAME, false) && !v3_truth(&job->flags, V3_KOKKOS_TRACE, false);
}

bool v3_job_mangles(const struct v3_job *job)
{
    return v3_truth(&job->flags, V3_MANGLED, false) && !v3_truth(&job->flags, V3_TRUNCATE, false);
}

bool v3_job_writes(const struct v3_job *job, const char *format)
{
    const struct string_list *formats = &job->flags.values[V3_OUTPUT_FORMAT];
    const char *more = getenv("ROCPROF_OUTPUT_FORMAT");
    return (formats->count > 0 ? string_list_find(formats, format) >= 0 : strcmp(format, "rocpd") == 0) ||
           (more && strcasestr(more, format));
}
