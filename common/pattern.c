#include "common/pattern.h"

#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/pattern_limits.h"
#include "common/text.h"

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
    *fault = pattern_passed_limit(posix);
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
