#include "cli/analysis/check/literals.h"

#include "common/text.h"

#include <ctype.h>
#include <string.h>

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

/* Past one character, escape, bracket expression or count of repeats. */
static const char *skip_token(const char *at)
{
    if (*at == '\\' && at[1])
        return at + 2;
    if (*at == '{')
        return strchrnul(at, '}');
    if (*at++ != '[')
        return at;
    at += *at == '^';
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char closing[] = {at[1], ']', '\0'};
        const char *end = *at == '[' && is_one_of(at[1], ":.=") ? strstr(at + 2, closing) : NULL;
        at = end ? end + 1 : at;
    }
    return at + (*at == ']');
}

static bool is_repeat(const char *at)
{
    return is_one_of(*at, "*+?{");
}

/* Into a group if every match goes through all of it, or else past it. */
static const char *enter_group(const char *open)
{
    const char *at = open + 1;
    bool has_choice = false;
    for (int depth = 1; *at && depth > 0; at = skip_token(at)) {
        has_choice |= depth == 1 && *at == '|';
        depth += (*at == '(') - (*at == ')');
    }
    return has_choice || is_repeat(at) ? at : open + 1;
}

/* The character that the token stands for, or '\0' if it may be anything else. */
static char plain_character(const char *at)
{
    if (*at == '\\')
        return ispunct((unsigned char)at[1]) && !is_one_of(at[1], "<>`'") ? at[1] : '\0';
    return isascii((unsigned char)*at) && !is_one_of(*at, "^$.[()|*+?{}") ? *at : '\0';
}

const char *literals_of_alternative(const char *pattern, struct string_list *literals)
{
    struct text literal = {0};
    for (const char *at = pattern, *next;; at = next) {
        bool is_end = !*at || *at == '|';
        next = is_end ? at : *at == '(' ? enter_group(at) : skip_token(at);
        if (plain_character(at) && !is_repeat(next)) {
            text_append_char(&literal, plain_character(at));
        } else if (literal.length > 0) {
            string_list_add(literals, text_string(&literal));
            literal.length = 0;
        }
        if (is_end) {
            text_destroy(&literal);
            return *at ? at + 1 : NULL;
        }
    }
}
