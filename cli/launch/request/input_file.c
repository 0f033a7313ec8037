#include "cli/launch/request/input_file.h"

#include <string.h>

#include "cli/formats/definitions/loose_xml.h"
#include "cli/formats/document.h"
#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/pattern.h"
#include "common/text.h"
#include "common/text_file.h"
#include "counters/plan/rocprof_input.h"

enum { WARNING_LIMIT = 10 };

struct xml_input {
    struct string_list strings;
    struct rocprof_filters filters;
    struct string_list lists; /* names and their origins in turn */
    size_t ignored;
};

static void read_metric_tag(struct xml_input *input, const struct xml_item *tag, const char *path,
                            struct problems *problems)
{
    const char *origin = string_list_take(&input->strings, format_string("%s:%u", path, tag->line));
    for (size_t i = 0; i + 1 < tag->attributes.count; i += 2) {
        const char *key = tag->attributes.items[i];
        struct rocprof_filter value = {string_list_add(&input->strings, tag->attributes.items[i + 1]), origin};
        if (ascii_compare(key, "name") == 0) {
            string_list_add(&input->lists, value.items);
            string_list_add(&input->lists, origin);
        } else if (ascii_compare(key, "range") == 0) {
            input->filters.range = value;
        } else if (ascii_compare(key, "gpu_index") == 0) {
            input->filters.gpu = value;
        } else if (ascii_compare(key, "kernel") == 0) {
            input->filters.kernel = value;
        } else if (++input->ignored <= WARNING_LIMIT) {
            problems_add(problems, PROBLEM_WARNING, NULL,
                         "%s: ignoring %.40s, which is not name, range, gpu_index or kernel", origin, key);
        }
    }
}

static void parse_xml(struct request *request, const char *text, const char *path, struct problems *problems)
{
    SCOPED(xml_scanner) scanner = {.at = text, .path = path, .line = 1, .problems = problems};
    struct xml_input input = {0};
    for (const struct xml_item *item; (item = xml_scanner_next(&scanner));) {
        if (item->kind == XML_OPENING && ascii_compare(item->name, "metric") == 0)
            read_metric_tag(&input, item, path, problems);
        else if (item->kind != XML_CLOSING && ++input.ignored <= WARNING_LIMIT)
            problems_add(problems, PROBLEM_WARNING, NULL, "%s:%u: ignoring this, since only <metric> tags count here",
                         path, item->line);
    }
    struct selection_spec selection = rocprof_filters_convert(&input.filters, &input.strings, problems);
    if (!scanner.has_failed && input.lists.count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s names no counters; it needs a tag such as <metric name=SQ_WAVES,TCC_HIT_sum></metric>", path);
    if (!scanner.has_failed && request_add_job(request, &selection, path, problems))
        for (size_t i = 0, job = request->job_count - 1; i < input.lists.count; i += 2)
            request_add_names(request, job, input.lists.items[i], input.lists.items[i + 1], problems);
    string_list_destroy(&input.lists);
    string_list_destroy(&input.strings);
}

char *set_from_iteration_range(const char *text)
{
    SCOPED(string_list) parts = {0};
    string_list_split(&parts, text, "[], \t\n");
    return string_list_join(&parts, ",");
}

struct job_reader {
    const json_t *job;
    const char *origin;
    struct string_list *strings;
    struct problems *problems;
};

static const char *read_words(struct job_reader *reader, const json_t *value, const char *key)
{
    char *words = value ? document_words(value) : NULL;
    if (value && !words)
        problems_add(reader->problems, PROBLEM_MISTAKE, NULL, "%s: %s must be text or a list of texts", reader->origin,
                     key);
    return words ? string_list_take(reader->strings, words) : "";
}

static const char *read_filter(struct job_reader *reader, const char *key, char *(*convert)(const char *))
{
    const char *filter =
        string_list_take(reader->strings, convert(read_words(reader, document_member(reader->job, key), key)));
    return *filter ? filter : NULL;
}

static void report_other_keys(const struct job_reader *reader)
{
    static const char *const used[] = {"pmc", "pmc_groups", "kernel_include_regex", "kernel_exclude_regex",
                                       "kernel_iteration_range"};
    SCOPED(text) others = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)reader->job, key, value) {
        bool is_used = false;
        for (size_t i = 0; i < COUNT_OF(used); i++)
            is_used |= ascii_compare(key, used[i]) == 0;
        if (!is_used && others.length < 400)
            text_format(&others, "%s%.40s", others.length ? ", " : "", key);
    }
    if (others.length > 0)
        problems_add(reader->problems, PROBLEM_WARNING, NULL,
                     "%s: ignoring %s; pmctap takes a job's counters and kernel filters only", reader->origin,
                     text_string(&others));
}

static bool add_job(struct request *request, struct job_reader *reader)
{
    if (!json_is_object(reader->job)) {
        problems_add(reader->problems, PROBLEM_MISTAKE, NULL, "%s: a job has keys, as in pmc: [SQ_WAVES]",
                     reader->origin);
        return false;
    }
    report_other_keys(reader);
    struct selection_spec selection = {0};
    selection.kernels = read_filter(reader, "kernel_include_regex", pattern_from_ecmascript);
    selection.exclude_kernels = read_filter(reader, "kernel_exclude_regex", pattern_from_ecmascript);
    selection.iterations = read_filter(reader, "kernel_iteration_range", set_from_iteration_range);
    if (!request_add_job(request, &selection, reader->origin, reader->problems))
        return false;

    /* rocprofv3 takes turns with the groups of pmc_groups. So does the planner, with no more passes. */
    size_t job = request->job_count - 1;
    static const char *const lists[] = {"pmc", "pmc_groups"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        request_add_names(request, job, read_words(reader, document_member(reader->job, lists[i]), lists[i]),
                          reader->origin, reader->problems);
    return !problems_any(reader->problems, PROBLEM_MISTAKE);
}

static void add_jobs(struct request *request, json_t *root, const char *path, struct problems *problems)
{
    const json_t *jobs = document_member(root, "jobs");
    if (root && json_array_size(jobs) == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s has no jobs; it needs a list named jobs, each with counters under pmc", path);
    else if (json_object_size(root) > 1)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s: ignoring everything outside the list named jobs", path);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        SCOPED(string_list) strings = {0};
        OWNED char *origin = format_string("%s, job %zu", path, i + 1);
        if (!add_job(request, &(struct job_reader){json_array_get(jobs, i), origin, &strings, problems}))
            break;
    }
    json_decref(root);
}

/* The first line that is neither empty nor a comment, for a file such as /dev/stdin whose name says nothing. */
static const char *guess_extension(const char *text)
{
    while (*(text += strspn(text, " \t\n")) == '#')
        text += strcspn(text, "\n");
    if (*text == '<' || *text == '{')
        return *text == '<' ? "input.xml" : "input.json";
    return strncmp(text, "jobs", strlen("jobs")) == 0 || strncmp(text, "---", strlen("---")) == 0 ? "input.yaml"
                                                                                                  : "input.txt";
}

void input_file_parse(struct request *request, const char *text, const char *path, struct problems *problems)
{
    bool is_named = has_extension(path, ".xml") || has_extension(path, ".json") || has_extension(path, ".yaml") ||
                    has_extension(path, ".yml");
    const char *form = is_named ? path : guess_extension(text);
    if (has_extension(form, ".txt"))
        rocprof_input_parse(request, text, path, problems);
    else if (has_extension(form, ".xml"))
        parse_xml(request, text, path, problems);
    else if (has_extension(form, ".json"))
        add_jobs(request, document_from_json(text, path, problems), path, problems);
    else
        add_jobs(request, document_from_yaml(text, path, problems), path, problems);
}

void input_file_read(struct request *request, const char *path, struct problems *problems)
{
    OWNED char *text = text_file_read(path, INPUT_FILE_LIMIT, problems);
    if (text)
        input_file_parse(request, text, path, problems);
}
