#include "common/pattern_limits.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

/* glibc writes each repeat out, and takes memory by the square of its optional copies. It also walks every way through
 * parts that can match nothing, and copies what follows for each anchor among them. */
enum { LENGTH_LIMIT = 65536, COPY_LIMIT = 2048, DEPTH_LIMIT = 50, GAP_LIMIT = 24, ANCHOR_PARTS = 3, DECIMAL = 10 };

/* Parts in a row that can all match nothing. */
struct empty_run {
    double parts;
    const char *start;
};

struct open_bracket {
    double length;
    struct empty_run entry, exit;
};

struct scan {
    struct open_bracket groups[DEPTH_LIMIT + 1];
    int depth;
    double copied;
    double last_length; /* of what a repeat would copy */
    struct empty_run before_last, gap;
};

/* A character, an escape or a bracket expression. */
static const char *last_byte_of_atom(const char *at)
{
    if (*at != '[') {
        for (at += *at == '\\' && at[1]; (at[1] & 0xc0) == 0x80;)
            at++;
        return at;
    }
    at += at[1] == '^';
    for (at += at[1] == ']'; at[1] && *++at != ']';) {
        const char closing[] = {at[1], ']', 0};
        const char *end = *at == '[' && at[1] && strchr(":.=", at[1]) ? strstr(at + 2, closing) : NULL;
        at = end ? end + 1 : at;
    }
    return at;
}

static const char *take_atom(struct scan *scan, const char *at)
{
    const char *last = last_byte_of_atom(at);
    scan->before_last = scan->gap;
    if (strchr("^$", *at) || (*at == '\\' && strchr("bB<>`'", at[1])))
        scan->gap.parts += ANCHOR_PARTS;
    else
        scan->gap = (struct empty_run){0, last + 1};
    scan->groups[scan->depth].length += *at == '[' ? (double)(last + 1 - at) : 1;
    scan->last_length = 1;
    return last;
}

/* One of * ? + {MIN,MAX}. */
static const char *take_repeat(struct scan *scan, const char *at)
{
    bool is_optional = *at != '+' && (*at != '{' || strtoul(at + 1, NULL, DECIMAL) == 0);
    bool is_endless = *at != '?';
    double copies = *at == '+' ? 2 : 1;
    if (*at == '{') {
        char *end = (char *)at;
        do {
            double bound = (double)strtoul(end + 1, &end, DECIMAL);
            copies = MAX(copies, bound);
        } while (*end == ',');
        is_endless = end[-1] == ',';
        at = end - (*end != '}');
    }
    double added = scan->last_length * (copies - 1);
    scan->groups[scan->depth].length += added;
    scan->last_length += added;
    scan->copied += added > 1 ? added : 0; /* a plain x+ is no longer than it was typed */

    struct empty_run before = scan->before_last;
    if (scan->gap.start == before.start)
        scan->gap.parts = before.parts + (scan->gap.parts - before.parts) * (copies + (is_endless ? 2 : 0)) + 1;
    else if (is_optional)
        scan->gap = (struct empty_run){MAX(scan->gap.parts, before.parts) + 1, before.start};
    return at;
}

static void end_alternative(struct scan *scan)
{
    struct open_bracket *group = &scan->groups[scan->depth];
    group->exit.parts = MAX(group->exit.parts, scan->gap.parts) + (scan->gap.start == group->entry.start);
    group->exit.start = group->exit.start ? MIN(group->exit.start, scan->gap.start) : scan->gap.start;
    scan->before_last = scan->gap = group->entry;
}

static const char *take(struct scan *scan, const char *at)
{
    if (strchr("*?+{", *at))
        return take_repeat(scan, at);
    if (*at == '(') {
        scan->groups[++scan->depth] = (struct open_bracket){.length = 1, .entry = scan->gap};
    } else if (*at == '|') {
        end_alternative(scan);
        scan->groups[scan->depth].length++;
    } else if (*at == ')' && scan->depth > 0) {
        end_alternative(scan);
        const struct open_bracket *group = &scan->groups[scan->depth--];
        scan->gap = group->exit;
        scan->groups[scan->depth].length += scan->last_length = group->length;
    } else {
        return take_atom(scan, at);
    }
    return at;
}

char *pattern_passed_limit(const char *pattern)
{
    struct scan scan = {.groups[0].entry.start = pattern, .gap.start = pattern};
    for (const char *at = pattern; *at; at++) {
        if (*at == '(' && scan.depth == DEPTH_LIMIT)
            return format_string("is past the limit of %d nested brackets; simplify it", DEPTH_LIMIT);
        if (*at == '\\' && at[1] >= '1' && at[1] <= '9')
            return format_string("refers back with \\%c, which POSIX extended expressions cannot", at[1]);
        at = take(&scan, at);
        if (scan.copied > COPY_LIMIT)
            return format_string("is over %d characters longer with its repeats written out, which is the limit; use * "
                                 "in place of a large bound",
                                 COPY_LIMIT);
        if (scan.groups[scan.depth].length > LENGTH_LIMIT)
            return format_string("is past the limit of %d characters, with its repeats written out; simplify it",
                                 LENGTH_LIMIT);
        if (scan.gap.parts > GAP_LIMIT)
            return format_string("is past the limit of %d parts in a row that can match nothing; simplify it",
                                 GAP_LIMIT);
    }
    return NULL;
}
