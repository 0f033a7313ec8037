#include "common/number_set.h"

#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"

static const char *const expected_form = "write numbers and ranges such as 0-3,7,10- or 0-511/8";

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static bool take(const char **text, char character)
{
    if (**text != character)
        return false;
    *text = skip_blanks(*text + 1);
    return true;
}

static bool take_number(const char **text, uint64_t *number)
{
    bool is_number = ascii_read_number(text, UINT64_MAX, number);
    *text = skip_blanks(*text);
    return is_number;
}

static const char *take_range(const char **text, struct number_range *range)
{
    if (!take_number(text, &range->first))
        return expected_form;
    range->last = range->first;
    range->step = 1;
    if (!take(text, '-'))
        return NULL;
    range->last = UINT64_MAX;
    if (ascii_is_digit(**text) && !take_number(text, &range->last))
        return expected_form;
    if (take(text, '/') && !take_number(text, &range->step))
        return expected_form;
    if (range->last < range->first)
        return "a range ends before it starts; put the smaller number first";
    return range->step == 0 ? "a step of 0 selects nothing; use 1 or more" : NULL;
}

const char *number_set_parse(struct number_set *set, const char *text)
{
    *set = (struct number_set){0};
    if (!text)
        return NULL;
    const char *error = NULL;
    text = skip_blanks(text);
    do
        error = take_range(&text, APPEND(set->ranges, set->count));
    while (!error && take(&text, ','));
    if (!error && *text)
        error = expected_form;
    if (error)
        number_set_destroy(set);
    return error;
}

bool number_set_contains(const struct number_set *set, uint64_t number)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct number_range *range = &set->ranges[i];
        if (number >= range->first && number <= range->last &&
            (range->step == 1 || (number - range->first) % range->step == 0))
            return true;
    }
    return set->count == 0;
}

size_t number_set_count_below(const struct number_set *set, int limit)
{
    size_t count = 0;
    for (int number = 0; number < limit; number++)
        count += number_set_contains(set, (uint64_t)number);
    return count;
}

void number_set_destroy(struct number_set *set)
{
    free(set->ranges);
    *set = (struct number_set){0};
}
