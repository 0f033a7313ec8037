#include "cli/analysis/condition.h"

#include "common/memory.h"
#include "common/text.h"

#include <ctype.h>
#include <math.h>

#define ROUNDING 1e-9

/* The longer signs come first. */
static const struct relation relations[] = {
    {"==", false, true, false}, {"!=", true, false, true}, {"<=", true, true, false},
    {">=", false, true, true},  {"<", true, false, false}, {">", false, false, true},
};

static bool relation_holds(const struct relation *relation, double left, double right)
{
    bool are_whole = left == floor(left) && right == floor(right);
    if (left == right ||
        (!are_whole && fabs(left - right) <= ROUNDING * fmin(fabs(left), fabs(right)) && fabs(left - right) < 0.25))
        return relation->takes_equal;
    return left < right ? relation->takes_less : relation->takes_greater;
}

bool condition_holds(const struct condition *condition, const double *values)
{
    for (size_t i = 0; i + 1 < condition->terms.count; i++)
        if (!relation_holds(condition->relations[i], values[i], values[i + 1]))
            return false;
    return true;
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

static char *add_term(struct condition *condition, const char *text)
{
    char *fault = NULL;
    struct expression *term = expression_create(text, DIALECT_PLAIN, &fault);
    for (size_t i = 0; term && i < term->name_count; i++)
        string_list_add(&condition->names, term->names[i]);
    expression_destroy(term);
    string_list_add(&condition->terms, text);
    return fault;
}

char *condition_parse(struct condition *condition, const char *text)
{
    for (;;) {
        SCOPED(text) term = {0};
        text = copy_term(text, &term);
        const struct relation *relation = relation_at(text);
        if (!relation && condition->terms.count == 0)
            return copy_string("the rule compares nothing; it needs one of == != < <= > >=");
        if (relation && condition->terms.count + 1 == CONDITION_TERM_LIMIT)
            return copy_string("a rule has one comparison, or two as in 1 < x < 2; give the rest a line of its own");
        char *fault = add_term(condition, text_string(&term));
        if (fault || !relation)
            return fault;
        condition->relations[condition->terms.count - 1] = relation;
        text += strlen(relation->sign);
    }
}

void condition_destroy(struct condition *condition)
{
    string_list_destroy(&condition->terms);
    string_list_destroy(&condition->names);
}
