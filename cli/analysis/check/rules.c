#include "cli/analysis/check/rules.h"

#include "cli/formats/csv/slice.h"
#include "common/memory.h"
#include "common/pattern.h"

#include <ctype.h>

enum { REPORTED_FAULT_LIMIT = 10 };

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
    OWNED char *cause = NULL;
    rule->kernels = name_filter_create("expect", rule->pattern, NULL);
    if (!rule->kernels)
        pattern_destroy(pattern_compile(rule->pattern, 0, &cause));
    return cause ? format_string("the kernel pattern %.200s %s", rule->pattern, cause)
                 : condition_parse(&rule->condition, rule->text + (colon - line) + 1);
}

bool rules_parse(struct rules *rules, char *text, const char *path, struct problems *problems)
{
    size_t faults = 0, number = 0;
    for (char *rest = text, *line; faults < REPORTED_FAULT_LIMIT && (line = strsep(&rest, "\n"));) {
        number++;
        line += strspn(line, " \t");
        if (*line == '\0' || *line == '#')
            continue;
        struct rule *rule = APPEND(rules->items, rules->count);
        rule->line = number;
        OWNED char *fault = rules->count > RULE_LIMIT
                                ? format_string("more than %d rules, which is the limit", RULE_LIMIT)
                                : parse_rule(rule, line);
        if (fault)
            problems_add(problems, PROBLEM_MISTAKE, NULL, "%s:%zu: %s", path, number, fault);
        faults += fault != NULL;
    }
    if (rules->count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s has no rules", path);
    return rules->count > 0 && faults == 0;
}

void rules_destroy(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct rule *rule = &rules->items[i];
        condition_destroy(&rule->condition);
        name_filter_destroy(rule->kernels);
        free(rule->pattern);
        free(rule->text);
    }
    free(rules->items);
}
