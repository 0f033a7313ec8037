#include "cli/analysis/check/rules.h"

#include "cli/formats/csv/slice.h"
#include "common/memory.h"
#include "common/pattern.h"
#include "common/text.h"
#include "common/text_file.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define ROUNDING 1e-9
enum { REPORTED_FAULT_LIMIT = 10 };

/* The longer signs come first. */
static const struct relation relations[] = {
    {"==", false, true, false}, {"!=", true, false, true}, {"<=", true, true, false},
    {">=", false, true, true},  {"<", true, false, false}, {">", false, false, true},
};

bool relation_holds(const struct relation *relation, double left, double right)
{
    bool are_whole = left == floor(left) && right == floor(right);
    if (left == right ||
        (!are_whole && fabs(left - right) <= ROUNDING * fmin(fabs(left), fabs(right)) && fabs(left - right) < 0.25))
        return relation->takes_equal;
    return left < right ? relation->takes_less : relation->takes_greater;
}

static const struct relation *relation_at(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(relations); i++)
        if (strncmp(text, relations[i].sign, strlen(relations[i].sign)) == 0)
            return &relations[i];
    return NULL;
}

static size_t word_length(const char *text, const char *more)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr(more, text[length])))
        length++;
    return length;
}

/* Copies up to the next relation, and returns that place. A CPU event such as perf::PAGE-FAULTS gets the backticks that
 * an expression needs around it. */
static const char *copy_term(const char *text, struct text *term)
{
    while (*text && !relation_at(text)) {
        size_t length = word_length(text, "_");
        if (*text == '`') {
            length = 1 + strcspn(text + 1, "`");
            length += text[length] == '`';
        } else if (length > 0 && text[length] == ':') {
            length = word_length(text, "_:-.");
            text_format(term, "`%.*s`", (int)length, text);
            text += length;
            continue;
        }
        length = length > 0 ? length : 1;
        text_append_bytes(term, text, length);
        text += length;
    }
    return text;
}

/* Returns NULL, or the fault for the caller to free. */
static char *parse_condition(struct rule *rule, const char *text)
{
    struct text term = {0};
    char *fault = NULL;
    while (!fault) {
        term.length = 0;
        text = copy_term(text, &term);
        const struct relation *relation = relation_at(text);
        if (!relation && rule->term_count == 0)
            fault = copy_string("the rule compares nothing; it needs one of == != < <= > >=");
        else if (relation && rule->term_count + 1 == RULE_TERM_LIMIT)
            fault = copy_string("a rule has one comparison, or two as in 1 < x < 2; give the rest a line of its own");
        else
            rule->terms[rule->term_count++] = expression_create(text_string(&term), DIALECT_PLAIN, &fault);
        if (fault || !relation)
            break;
        rule->relations[rule->term_count - 1] = relation;
        text += strlen(relation->sign);
    }
    text_destroy(&term);
    return fault;
}

static char *copy_trimmed(const char *text, size_t length)
{
    return slice_copy(slice_trim((struct slice){text, length}));
}

static char *parse_rule(struct rule *rule, const char *line)
{
    const char *colon = line;
    while ((colon = strchr(colon, ':')) && !isblank((unsigned char)colon[1]))
        colon++;
    if (!colon || colon == line)
        return copy_string(
            "expected a kernel pattern, a colon and a blank, and a condition, as in \"vecCopy: SQ_WAVES == "
            "Grid_Size / 64\"");
    /* A name may have a # in it, and a condition may not. */
    rule->text = copy_trimmed(line, colon - line + strcspn(colon, "#"));
    rule->pattern = copy_trimmed(line, colon - line);
    char *cause = NULL;
    rule->kernels = pattern_compile(rule->pattern, 0, &cause);
    char *fault = cause ? format_string("the kernel pattern %.200s %s", rule->pattern, cause)
                        : parse_condition(rule, rule->text + (colon - line) + 1);
    free(cause);
    return fault;
}

/* Takes `text`. */
static bool parse_lines(struct rules *rules, char *text, const char *path, struct problems *problems)
{
    size_t faults = 0, number = 0;
    for (char *rest = text, *line; faults < REPORTED_FAULT_LIMIT && (line = strsep(&rest, "\n"));) {
        number++;
        line += strspn(line, " \t");
        if (*line == '\0' || *line == '#')
            continue;
        struct rule *rule = APPEND(rules->items, rules->count);
        rule->line = number;
        char *fault = rules->count > RULE_LIMIT ? format_string("more than %d rules, which is the limit", RULE_LIMIT)
                                                : parse_rule(rule, line);
        if (fault)
            problems_add(problems, PROBLEM_MISTAKE, NULL, "%s:%zu: %s", path, number, fault);
        faults += fault != NULL;
        free(fault);
    }
    if (text && rules->count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s has no rules", path);
    free(text);
    return rules->count > 0 && faults == 0;
}

bool rules_parse(struct rules *rules, const char *bytes, size_t length, const char *path, struct problems *problems)
{
    return parse_lines(rules, text_file_clean(bytes, length, path, problems), path, problems);
}

bool rules_read(struct rules *rules, const char *path, struct problems *problems)
{
    return parse_lines(rules, text_file_read(path, RULES_BYTE_LIMIT, problems), path, problems);
}

void rules_release(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct rule *rule = &rules->items[i];
        for (size_t j = 0; j < rule->term_count; j++)
            expression_destroy(rule->terms[j]);
        pattern_destroy(rule->kernels);
        free(rule->pattern);
        free(rule->text);
    }
    free(rules->items);
}
