#include "common/output_path.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"

static void append_literal(struct text *path, const char *literal, size_t length, bool final)
{
    for (size_t i = 0; i < length; i++) {
        if (literal[i] == '%' && !final)
            text_append_char(path, '%');
        text_append_char(path, literal[i]);
    }
}

/* Expands the %q{VAR} of `length` bytes at `pattern`. */
static void append_variable(struct text *path, const char *pattern, size_t length, bool final,
                            struct problems *problems)
{
    OWNED char *name = copy_bytes(pattern + strlen("%q{"), length - strlen("%q{}"));
    const char *value = secure_getenv(name);
    if (!value)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "--output names the variable %s, which is not set; set it", name);
    append_literal(path, value ? value : pattern, value ? strlen(value) : length, final);
}

/* Expands the pattern that starts with the % at `pattern`, and returns its length. */
static size_t append_pattern(struct text *path, const char *pattern, const struct output_values *values,
                             struct problems *problems)
{
    static const char letters[] = "jhrp%";
    const char *known[] = {values->job, values->host, values->rank, values->pid, "%"};
    const char *letter = pattern[1] ? strchr(letters, pattern[1]) : NULL;
    const char *brace = strncmp(pattern, "%q{", strlen("%q{")) == 0 ? strchr(pattern, '}') : NULL;
    if (letter && known[letter - letters]) {
        append_literal(path, known[letter - letters], strlen(known[letter - letters]), values->final);
        return 2;
    }
    if (!letter && !brace) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "--output holds the unknown pattern %.2s; use %%j, %%h, %%r, %%p or %%q{VAR}, or %%%% for a %%",
                     pattern);
        append_literal(path, pattern, 1, values->final);
        return 1;
    }
    size_t length = brace ? (size_t)(brace - pattern) + 1 : 2;
    if (brace && values->variables)
        append_variable(path, pattern, length, values->final, problems);
    else
        text_append_bytes(path, pattern, length);
    return length;
}

char *output_path_expand(const char *pattern, const struct output_values *values, struct problems *problems)
{
    struct text path = {0};
    while (*pattern) {
        if (*pattern == '%')
            pattern += append_pattern(&path, pattern, values, problems);
        else
            text_append_char(&path, *pattern++);
    }
    return text_release(&path);
}

char *output_path_escape(const char *path)
{
    struct text pattern = {0};
    append_literal(&pattern, path, strlen(path), false);
    return text_release(&pattern);
}

char *output_host_name(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, HOST_NAME_MAX);
    size_t length = strcspn(name, "./");
    return length > 0 ? copy_bytes(name, length) : copy_string("host");
}
