/* glibc's regcomp recurses for each bracket and writes each repeat out. Its memory then grows with the square of the
 * choices, and its time doubles with each detour: another way to get from one place to the next without reading a
 * character. So a short expression can take gigabytes or hours, and each is measured first. */
#include "common/pattern.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"

enum { LENGTH_LIMIT = 65536, DEPTH_LIMIT = 50, CHOICE_LIMIT = 2000, DETOUR_LIMIT = 6, DECIMAL = 10 };

/* A part of an expression with its repeats written out. The counts are real numbers so that they cannot wrap round. */
struct part {
    double length;
    double choices;
    double detours;
    bool may_be_empty;
    bool starts_with_anchor;
    bool ends_with_anchor;
};

static const struct part nothing = {.may_be_empty = true};
static const struct part character = {.length = 1};
static const struct part anchor = {1, 1, 0, true, true, true};

struct scanner {
    const char *next;
    char *fault;
};

static struct part joined(struct part left, struct part right)
{
    return (struct part){
        .length = left.length + right.length,
        .choices = left.choices + right.choices,
        .detours = left.detours + right.detours + (left.ends_with_anchor && right.starts_with_anchor),
        .may_be_empty = left.may_be_empty && right.may_be_empty,
        .starts_with_anchor = left.starts_with_anchor || (left.may_be_empty && right.starts_with_anchor),
        .ends_with_anchor = right.ends_with_anchor || (right.may_be_empty && left.ends_with_anchor),
    };
}

static struct part either(struct part left, struct part right)
{
    return (struct part){
        .length = left.length + right.length + 1,
        .choices = left.choices + right.choices + 1,
        .detours = left.detours + right.detours + (left.may_be_empty && right.may_be_empty),
        .may_be_empty = left.may_be_empty || right.may_be_empty,
        .starts_with_anchor = left.starts_with_anchor || right.starts_with_anchor,
        .ends_with_anchor = left.ends_with_anchor || right.ends_with_anchor,
    };
}

static struct part repeated(struct part part, double least, double most)
{
    double optional = isinf(most) ? 1 : most > least ? most - least : 0;
    double copies = least + optional > 1 ? least + optional : 1;
    bool anchors_meet = most > 1 && part.starts_with_anchor && part.ends_with_anchor;
    part.length *= copies;
    part.choices = part.choices * copies + optional;
    part.detours = (part.detours + anchors_meet) * copies + part.may_be_empty * optional;
    /* A loop that can go round without reading multiplies the ways through the anchors in it. */
    if (isinf(most) && part.may_be_empty)
        part.detours *= 2;
    part.may_be_empty |= least == 0;
    return part;
}

static bool is_within_limits(struct scanner *scanner, struct part part)
{
    if (scanner->fault)
        return false;
    if (part.length > LENGTH_LIMIT || part.choices > CHOICE_LIMIT)
        scanner->fault = format_string("is past the limit of %d characters or of %d choices, with its repeats written "
                                       "out; simplify it",
                                       LENGTH_LIMIT, CHOICE_LIMIT);
    else if (part.detours > DETOUR_LIMIT)
        scanner->fault = copy_string("has too many ways to match nothing, such as a** or (a*)* or ^^; simplify it");
    return !scanner->fault;
}

/* From after the opening bracket to after the closing one. */
static const char *skip_bracket_expression(const char *next)
{
    next += *next == '^';
    next += *next == ']';
    for (; *next && *next != ']'; next++) {
        const char closing[] = {next[1], ']', '\0'};
        const char *end = next[0] == '[' && next[1] && strchr(":.=", next[1]) ? strstr(next + 2, closing) : NULL;
        next = end ? end + 1 : next;
    }
    return next + (*next == ']');
}

static struct part scan_escape(struct scanner *scanner)
{
    char escaped = *scanner->next;
    if (!escaped)
        return character;
    scanner->next++;
    if (escaped >= '1' && escaped <= '9')
        scanner->fault = format_string("refers back with \\%c, which POSIX extended expressions cannot", escaped);
    return strchr("bB<>`'", escaped) ? anchor : character;
}

static struct part scan_alternatives(struct scanner *scanner, int depth);

static struct part scan_group(struct scanner *scanner, int depth)
{
    if (depth > DEPTH_LIMIT) {
        scanner->fault = format_string("is past the limit of %d nested brackets; simplify it", DEPTH_LIMIT);
        return nothing;
    }
    struct part part = scan_alternatives(scanner, depth);
    scanner->next += *scanner->next == ')';
    /* regcomp keeps both ends of a group that may turn out to be empty. */
    part.choices += 2 * part.may_be_empty;
    return part;
}

static struct part scan_atom(struct scanner *scanner, int depth)
{
    switch (*scanner->next++) {
    case '(':
        return scan_group(scanner, depth + 1);
    case '[':
        scanner->next = skip_bracket_expression(scanner->next);
        return character;
    case '\\':
        return scan_escape(scanner);
    case '^':
    case '$':
        return anchor;
    default:
        return character;
    }
}

/* Between braces glibc overlooks a backslash. */
static double scan_bound(struct scanner *scanner, double fallback)
{
    double bound = -1;
    for (; *scanner->next && strchr("\\0123456789", *scanner->next); scanner->next++)
        if (*scanner->next != '\\' && bound <= LENGTH_LIMIT)
            bound = (bound < 0 ? 0 : bound * DECIMAL) + (*scanner->next - '0');
    return bound < 0 ? fallback : bound;
}

static struct part scan_repeat(struct scanner *scanner, struct part part)
{
    char sign = *scanner->next++;
    if (sign != '{')
        return repeated(part, sign == '+', sign == '?' ? 1 : INFINITY);
    double least = scan_bound(scanner, 0);
    double most = least;
    if (*scanner->next == ',') {
        scanner->next++;
        most = scan_bound(scanner, INFINITY);
    }
    scanner->next += *scanner->next == '}';
    return repeated(part, least, most);
}

static struct part scan_sequence(struct scanner *scanner, int depth)
{
    struct part sequence = nothing;
    while (is_within_limits(scanner, sequence) && !strchr(depth > 0 ? "|)" : "|", *scanner->next)) {
        struct part part = scan_atom(scanner, depth);
        while (is_within_limits(scanner, part) && *scanner->next && strchr("*+?{", *scanner->next))
            part = scan_repeat(scanner, part);
        sequence = joined(sequence, part);
    }
    return sequence;
}

static struct part scan_alternatives(struct scanner *scanner, int depth)
{
    struct part part = scan_sequence(scanner, depth);
    while (is_within_limits(scanner, part) && *scanner->next == '|') {
        scanner->next++;
        part = either(part, scan_sequence(scanner, depth));
    }
    return part;
}

static const char *class_members(char letter)
{
    return letter == 'd' ? "0-9" : letter == 'w' ? "[:alnum:]_" : letter == 's' ? "[:space:]" : NULL;
}

/* Copies a bracket expression, in which POSIX knows no backslash: ']' must come first and '-' last. */
static const char *convert_brackets(struct text *out, const char *at)
{
    bool is_negated = *++at == '^';
    bool has_bracket = false;
    struct text members = {0};
    struct text last = {0};
    for (at += is_negated; *at && *at != ']'; at++) {
        const char *class_end = strncmp(at, "[:", 2) == 0 ? strstr(at, ":]") : NULL;
        bool is_escaped = *at == '\\' && at[1];
        at += is_escaped;
        if (class_end) {
            text_append_bytes(&members, at, (size_t)(class_end + 2 - at));
            at = class_end + 1;
        } else if (is_escaped && class_members(*at)) {
            text_append(&members, class_members(*at));
        } else if (is_escaped && *at == ']') {
            has_bracket = true;
        } else {
            text_append_char(is_escaped && *at == '-' ? &last : &members, *at);
        }
    }
    text_format(out, "[%s%s%s%s%s", is_negated ? "^" : "", has_bracket ? "]" : "", text_string(&members),
                last.length ? "-" : "", *at ? "]" : "");
    text_destroy(&members);
    text_destroy(&last);
    return *at ? at : at - 1;
}

char *pattern_from_ecmascript(const char *pattern)
{
    struct text out = {0};
    for (const char *at = pattern; *at; at++) {
        if (*at == '[') {
            at = convert_brackets(&out, at);
        } else if (*at == '\\' && at[1]) {
            at++;
            if (ascii_upper(*at) == 'D')
                text_append(&out, *at == 'd' ? "[0-9]" : "[^0-9]");
            else
                text_format(&out, strchr("<>`'", *at) ? "%c" : "\\%c", *at);
        } else {
            text_append_char(&out, *at);
            if (strncmp(at, "(?:", 3) == 0)
                at += 2;
            else if (strchr("*+?}", *at) && at[1] == '?')
                at++; /* laziness does not change whether a name matches */
        }
    }
    return text_release(&out);
}

static regex_t *compile_posix(const char *pattern, int flags, char **fault)
{
    struct scanner scanner = {.next = pattern};
    scan_alternatives(&scanner, 0);
    *fault = scanner.fault;
    if (*fault)
        return NULL;
    regex_t *compiled = allocate(1, sizeof *compiled);
    int error = regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB | flags);
    if (error == 0)
        return compiled;
    char reason[128];
    regerror(error, compiled, reason, sizeof reason);
    *fault = format_string("is no regular expression: %s; put a backslash before ( [ { * + meant literally", reason);
    free(compiled);
    return NULL;
}

/* Whether it has something to which POSIX gives no meaning, or one that nobody wants: glibc reads \d as d. */
static bool is_ecmascript(const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        if (strncmp(at, "(?:", strlen("(?:")) == 0)
            return true;
        if (*at == '\\' && at[1] && ascii_upper(*++at) == 'D')
            return true;
    }
    return strchr(pattern, '[') && (strstr(pattern, "\\w") || strstr(pattern, "\\s"));
}

regex_t *pattern_compile(const char *pattern, int flags, char **fault)
{
    char *converted = is_ecmascript(pattern) ? pattern_from_ecmascript(pattern) : NULL;
    regex_t *compiled = compile_posix(converted ? converted : pattern, flags, fault);
    free(converted);
    return compiled;
}

regex_t *pattern_create(const char *option, const char *pattern, struct problems *problems)
{
    char *fault = NULL;
    regex_t *compiled = pattern ? pattern_compile(pattern, 0, &fault) : NULL;
    if (fault)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--%s '%.200s' %s", option, pattern, fault);
    free(fault);
    return compiled;
}

void pattern_destroy(regex_t *pattern)
{
    if (pattern)
        regfree(pattern);
    free(pattern);
}
