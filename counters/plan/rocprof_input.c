#include "counters/plan/rocprof_input.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"

enum { IGNORED_LINE_LIMIT = 10 };

static const char separators[] = " \t\n,";

static bool is_blank(const char *items)
{
    return !items || items[strspn(items, separators)] == '\0';
}

/* rocprof reads numbers with atoi, so that "2 5" is 2 and a word is 0. */
static uint64_t read_like_atoi(const char *text, const char *origin, struct problems *problems)
{
    const char *start = text + strspn(text, separators);
    const char *end = start;
    uint64_t number = 0;
    if (!ascii_read_number(&end, UINT32_MAX, &number) || !is_blank(end))
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s: '%.40s' is not a number; reading it as %" PRIu64 ", as rocprof does", origin, start, number);
    return number;
}

static char *convert_range(const struct rocprof_filter *range, struct problems *problems)
{
    OWNED char *first_text = copy_string(range->items);
    char *end_text = first_text;
    strsep(&end_text, ":");
    uint64_t first = is_blank(first_text) ? 0 : read_like_atoi(first_text, range->origin, problems);
    if (end_text && strchr(end_text, ':')) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s: a range is FIRST, FIRST: or FIRST:END", range->origin);
        return NULL;
    }
    if (is_blank(end_text))
        return format_string("%" PRIu64 "%s", first, end_text ? "-" : "");
    uint64_t end = read_like_atoi(end_text, range->origin, problems);
    if (end > first)
        return format_string("%" PRIu64 "-%" PRIu64, first, end - 1);
    problems_add(problems, PROBLEM_WARNING, NULL, "%s: this range holds no dispatch, since its end is left out",
                 range->origin);
    return format_string("%" PRId64, INT64_MAX);
}

static char *convert_gpus(const struct rocprof_filter *gpu, struct problems *problems)
{
    SCOPED(string_list) words = {0};
    struct text set = {0};
    string_list_split(&words, gpu->items, " \t\n,;");
    for (size_t i = 0; i < words.count && set.length <= FILTER_LENGTH_LIMIT; i++)
        text_format(&set, "%s%" PRIu64, i ? "," : "", read_like_atoi(words.items[i], gpu->origin, problems));
    return text_release(&set);
}

/* rocprof-compute puts each name in quotes, and then it may hold blanks and commas. */
static void split_kernels(struct string_list *words, const char *at)
{
    while (*(at += strspn(at, separators))) {
        const char *closing = strchr("\"'", *at) ? strchr(at + 1, *at) : NULL;
        const char *start = closing ? at + 1 : at, *end = closing ? closing : at + strcspn(at, separators);
        if (end > start)
            string_list_take(words, copy_bytes(start, (size_t)(end - start)));
        at = closing ? end + 1 : end;
    }
}

/* Any one of the words may be part of the name. */
static char *convert_kernels(const char *items)
{
    SCOPED(string_list) words = {0};
    struct text pattern = {0};
    split_kernels(&words, items);
    for (size_t i = 0; i < words.count; i++) {
        if (i > 0)
            text_append_char(&pattern, '|');
        for (const char *at = words.items[i]; *at; at++) {
            if (strchr(".[\\()*+?{|^$", *at))
                text_append_char(&pattern, '\\');
            text_append_char(&pattern, *at);
        }
    }
    return text_release(&pattern);
}

struct selection_spec rocprof_filters_convert(const struct rocprof_filters *filters, struct string_list *strings,
                                              struct problems *problems)
{
    struct selection_spec spec = {0};
    if (!is_blank(filters->range.items))
        spec.dispatches = string_list_take(strings, convert_range(&filters->range, problems));
    if (!is_blank(filters->gpu.items))
        spec.gpus = string_list_take(strings, convert_gpus(&filters->gpu, problems));
    if (!is_blank(filters->kernel.items))
        spec.kernels = string_list_take(strings, convert_kernels(filters->kernel.items));
    return spec;
}

struct pmc_line {
    const char *items;
    const char *origin;
    char place[DECIMAL_DIGITS_MAX + 1]; /* among the lines that are not empty, from 0 */
};

struct input {
    const char *path;
    struct problems *problems;
    struct string_list strings;
    struct rocprof_filters filters;
    struct pmc_line *lines;
    size_t line_count;
    size_t place;
    size_t ignored;
};

static void ignore(struct input *input, const char *origin, const char *reason)
{
    if (++input->ignored <= IGNORED_LINE_LIMIT)
        problems_add(input->problems, PROBLEM_WARNING, NULL, "%s: ignoring this line: %s", origin, reason);
}

static void read_line(struct input *input, char *line, unsigned number)
{
    line[strcspn(line, "#")] = '\0';
    if (line[strspn(line, " \t,;")] == '\0')
        return;
    const char *origin = string_list_take(&input->strings, format_string("%s:%u", input->path, number));
    size_t place = input->place++;

    char *key = line + strspn(line, " \t");
    char *key_end = key + ascii_name_length(key);
    char *items = key_end + strspn(key_end, " \t");
    bool has_colon = *items++ == ':';
    *(has_colon ? key_end : key) = '\0';

    struct rocprof_filter *filter = ascii_compare(key, "range") == 0    ? &input->filters.range
                                    : ascii_compare(key, "gpu") == 0    ? &input->filters.gpu
                                    : ascii_compare(key, "kernel") == 0 ? &input->filters.kernel
                                                                        : NULL;
    if (filter) {
        if (!is_blank(filter->items) && strcmp(filter->items, items) != 0)
            ignore(input, filter->origin, "a filter holds for the whole file, and a later line sets it again");
        *filter = (struct rocprof_filter){items, origin};
    } else if (ascii_compare(key, "pmc") == 0) {
        struct pmc_line *pmc = APPEND(input->lines, input->line_count);
        *pmc = (struct pmc_line){.items = items, .origin = origin};
        snprintf(pmc->place, sizeof pmc->place, "%zu", place);
    } else if (ascii_compare(key, "hip") == 0 || ascii_compare(key, "hsa") == 0) {
        ignore(input, origin, "pmctap does not trace API calls");
    } else {
        ignore(input, origin, "it does not start with pmc:, range:, gpu: or kernel:");
    }
}

/* rocprof numbers a file for each line, and runs them in the order of their names. */
static int compare_places(const void *left, const void *right)
{
    return strcmp(((const struct pmc_line *)left)->place, ((const struct pmc_line *)right)->place);
}

void rocprof_input_parse(struct request *request, const char *text, const char *path, struct problems *problems)
{
    struct input input = {.path = path, .problems = problems};
    OWNED char *copy = copy_string(text);
    unsigned number = 0;
    for (char *rest = copy; rest;)
        read_line(&input, strsep(&rest, "\n"), ++number);
    if (input.ignored > IGNORED_LINE_LIMIT)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s: ignoring %zu more lines", path,
                     input.ignored - IGNORED_LINE_LIMIT);

    if (input.line_count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s names no counters; it needs a line such as: pmc: SQ_WAVES TCC_HIT_sum", path);
    else if (request->has_fixed_passes)
        qsort(input.lines, input.line_count, sizeof *input.lines, compare_places);

    struct selection_spec selection = rocprof_filters_convert(&input.filters, &input.strings, problems);
    for (size_t i = 0; i < input.line_count && request_add_job(request, &selection, input.lines[i].origin, problems);
         i++)
        request_add_names(request, request->job_count - 1, input.lines[i].items, input.lines[i].origin, problems);

    free(input.lines);
    string_list_destroy(&input.strings);
}
