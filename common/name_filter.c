#include "common/name_filter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/kernel_name.h"
#include "common/memory.h"
#include "common/pattern.h"
#include "common/string_list.h"

struct name_filter {
    struct string_list lines;
    regex_t *patterns[]; /* for each line; NULL where it is only a name */
};

static bool has_balanced_parentheses(const char *line)
{
    long depth = 0;
    for (; *line && depth >= 0; line++)
        depth += (*line == '(') - (*line == ')');
    return depth == 0;
}

/* Tells a name that is no expression, as one with a {lambda()#1} is not, from an expression with a slip in it. */
static bool looks_like_name(const char *line)
{
    bool starts_so = kernel_name_word_length(line) > 0 || strncmp(line, ANONYMOUS_SCOPE, strlen(ANONYMOUS_SCOPE)) == 0;
    bool has_signature = strchr(line, '<') || strstr(line, "::") || line[strlen(line) - 1] == ')';
    return starts_so && !strpbrk(line, "\\^$|") &&
           (strstr(line, CUT_MARK) || (has_signature && has_balanced_parentheses(line)));
}

/* As an expression, step() would take step_back() too. */
static bool is_only_a_name(const char *line)
{
    return looks_like_name(line) && strstr(line, "()") && !strstr(line, ".*") && !strstr(line, ".+");
}

/* "copy,scale" is a list, since a kernel's name has a comma only between brackets. */
static bool is_list_of_words(const char *line)
{
    for (size_t length; (length = kernel_name_word_length(line)) > 0; line += length + 1)
        if (line[length] != ',')
            return !line[length];
    return false;
}

struct name_filter *name_filter_create(const char *option, const char *lines, struct problems *problems)
{
    if (!lines)
        return NULL;
    SCOPED(string_list) given = {0};
    struct string_list list = {0};
    string_list_split(&given, lines, NAME_FILTER_SEPARATOR "\r");
    for (size_t i = 0; i < given.count; i++)
        string_list_split(&list, given.items[i],
                          strstr(option, "kernels") && is_list_of_words(given.items[i]) ? "," : "");
    struct name_filter *filter = allocate(1, sizeof *filter + list.count * sizeof(regex_t *));
    filter->lines = list;
    for (size_t i = 0; i < list.count; i++) {
        bool may_be_name = looks_like_name(list.items[i]);
        if (!is_only_a_name(list.items[i]))
            filter->patterns[i] = pattern_create(option, list.items[i], may_be_name ? NULL : problems);
        if (!filter->patterns[i] && !may_be_name) {
            name_filter_destroy(filter);
            return NULL;
        }
    }
    return filter;
}

void name_filter_destroy(struct name_filter *filter)
{
    if (!filter)
        return;
    for (size_t i = 0; i < filter->lines.count; i++)
        pattern_destroy(filter->patterns[i]);
    string_list_destroy(&filter->lines);
    free(filter);
}

/* glibc reports a lack of memory as no match. */
static bool matches(const regex_t *pattern, const char *name, bool if_unknown)
{
    errno = 0;
    return regexec(pattern, name, 0, NULL, 0) == 0 || (errno == ENOMEM && if_unknown);
}

bool name_filter_takes(const struct name_filter *filter, const char *name, bool if_unknown)
{
    for (size_t i = 0; i < filter->lines.count; i++) {
        const char *line = filter->lines.items[i];
        bool is_one_word = !line[kernel_name_word_length(line)];
        if ((filter->patterns[i] && matches(filter->patterns[i], name, if_unknown)) ||
            (!is_one_word && kernel_name_is_shown_as(name, line)))
            return true;
    }
    return false;
}
