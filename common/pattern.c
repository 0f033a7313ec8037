#include "common/pattern.h"

#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"

enum { LENGTH_LIMIT = 65536, COPY_LIMIT = 2048, DEPTH_LIMIT = 50, DECIMAL = 10 };

static const char *class_members(char letter)
{
    return letter == 'd' ? "0-9" : letter == 'w' ? "[:alnum:]_" : letter == 's' ? "[:space:]" : NULL;
}

/* Copies a bracket expression, in which POSIX knows no backslash: ']' must come first and '-' last. */
static const char *convert_brackets(struct text *out, const char *at)
{
    bool is_negated = *++at == '^';
    bool has_bracket = false;
    SCOPED(text) members = {0};
    SCOPED(text) last = {0};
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

/* How many copies regcomp makes of what stands before this + or {MIN,MAX}. Leaves `*at` on its last digit. */
static double count_copies(const char **at)
{
    char *end = (char *)*at;
    double most = **at == '+' ? 2 : 1;
    while (**at == '{' && (*end == '{' || *end == ',')) {
        double bound = (double)strtoul(end + 1, &end, DECIMAL);
        most = bound > most ? bound : most;
    }
    *at = end > *at ? end - 1 : *at;
    return most;
}

/* glibc writes each repeat out, and takes memory by the square of its optional copies. Deep brackets or back-references
 * overflow the stack, which may be the program's. */
static char *find_hazard(const char *pattern)
{
    double lengths[DEPTH_LIMIT + 1] = {0}, last = 0; /* of the open groups, and of what a repeat would copy */
    double copied = 0;
    int depth = 0;
    for (const char *at = pattern; *at; at++) {
        if (*at == '(' && depth == DEPTH_LIMIT)
            return format_string("is past the limit of %d nested brackets; simplify it", DEPTH_LIMIT);
        if (*at == '\\' && at[1] >= '1' && at[1] <= '9')
            return format_string("refers back with \\%c, which POSIX extended expressions cannot", at[1]);
        if (*at == '(') {
            lengths[++depth] = last = 1;
        } else if (*at == '+' || *at == '{') {
            double added = last * (count_copies(&at) - 1);
            lengths[depth] += added;
            last += added;
            copied += added > 1 ? added : 0; /* a plain x+ is no longer than it was typed */
        } else if (*at == ')' && depth > 0) {
            last = lengths[depth--];
            lengths[depth] += last;
        } else if (!strchr("*?}", *at)) {
            at += *at == '\\' && at[1];
            lengths[depth] += last = 1;
        }
        if (copied > COPY_LIMIT)
            return format_string("is over %d characters longer with its repeats written out, which is the limit; use * "
                                 "in place of a large bound",
                                 COPY_LIMIT);
        if (lengths[depth] > LENGTH_LIMIT)
            return format_string("is past the limit of %d characters, with its repeats written out; simplify it",
                                 LENGTH_LIMIT);
    }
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
    OWNED char *posix = is_ecmascript(pattern) ? pattern_from_ecmascript(pattern) : copy_string(pattern);
    *fault = find_hazard(posix);
    if (*fault)
        return NULL;
    regex_t *compiled = allocate(1, sizeof *compiled);
    int error = regcomp(compiled, posix, REG_EXTENDED | REG_NOSUB | flags);
    if (error == 0)
        return compiled;
    char reason[128];
    regerror(error, compiled, reason, sizeof reason);
    *fault = format_string("is no regular expression: %s; put a backslash before ( [ { * + meant literally", reason);
    free(compiled);
    return NULL;
}

regex_t *pattern_create(const char *option, const char *pattern, struct problems *problems)
{
    OWNED char *fault = NULL;
    regex_t *compiled = pattern ? pattern_compile(pattern, 0, &fault) : NULL;
    if (fault)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--%s '%.200s' %s", option, pattern, fault);
    return compiled;
}

void pattern_destroy(regex_t *pattern)
{
    if (pattern)
        regfree(pattern);
    free(pattern);
}
