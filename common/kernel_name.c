#include "common/kernel_name.h"

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"

#define CONSTANT " const"

bool kernel_name_is_word_character(char character)
{
    return ascii_is_digit(character) || ascii_starts_name(character) || (unsigned char)character >= 0x80;
}

size_t kernel_name_word_length(const char *text)
{
    size_t length = 0;
    while (kernel_name_is_word_character(text[length]))
        length++;
    return length;
}

const char *kernel_name_parameters(const char *name)
{
    size_t length = strlen(name), depth = 0;
    bool is_constant = length > strlen(CONSTANT) && strcmp(name + length - strlen(CONSTANT), CONSTANT) == 0;
    const char *end = name + length - (is_constant ? strlen(CONSTANT) : 0);
    for (const char *at = end; end > name && end[-1] == ')' && at-- > name + 1;) {
        depth += *at == ')';
        if (*at == '(' && --depth == 0)
            return at;
    }
    return name + length;
}

char *kernel_name_qualified(const char *name)
{
    const char *end = kernel_name_parameters(name);
    struct text text = {0};
    size_t depth = 0;
    for (const char *at = name; at < end; at++) {
        if (strncmp(at, ANONYMOUS_SCOPE, strlen(ANONYMOUS_SCOPE)) == 0) {
            at += strlen(ANONYMOUS_SCOPE) - 1;
        } else if (*at == ' ' && depth == 0 && *end && kernel_name_is_word_character(at[1])) {
            text.length = 0;
        } else if (*at != ' ' || at[1] != '>') {
            depth += strchr("<({[", *at) != NULL;
            depth -= depth > 0 && strchr(">)}]", *at);
            text_append_char(&text, *at);
        }
    }
    return text_release(&text);
}

char *kernel_name_without_namespaces(const char *name)
{
    struct text text = {0};
    while (*name) {
        size_t length = kernel_name_word_length(name);
        if (length > 0 && strncmp(name + length, "::", 2) == 0) {
            name += length + 2;
            continue;
        }
        length += length == 0;
        if (*name != ' ' || text.length == 0 || text.bytes[text.length - 1] != ',')
            text_append_bytes(&text, name, length);
        name += length;
    }
    return text_release(&text);
}

/* Without blanks, without the backslashes of Markdown, and without the ending that rocprof leaves on a name. */
static char *squeezed(const char *name)
{
    struct text text = {0};
    for (; *name && strcmp(name, " [clone .kd]") != 0 && strcmp(name, ".kd") != 0; name++)
        if (!strchr(" \t\\", *name))
            text_append_char(&text, *name);
    return text_release(&text);
}

/* Whether `cut` is the first `length` bytes of `whole`, or those with their middle left out. */
static bool is_cut_of(const char *cut, const char *whole, size_t length)
{
    if (strlen(cut) == length && memcmp(cut, whole, length) == 0)
        return true;
    const char *mark = strstr(cut, CUT_MARK);
    if (!mark)
        return false;
    const char *tail = mark + strlen(CUT_MARK);
    size_t head_length = (size_t)(mark - cut), tail_length = strlen(tail);
    return head_length > 0 && head_length + tail_length < length && memcmp(cut, whole, head_length) == 0 &&
           memcmp(tail, whole + length - tail_length, tail_length) == 0;
}

static bool has_word(const char *text, const char *cut)
{
    for (size_t length; *text; text += length + (length == 0)) {
        length = kernel_name_word_length(text);
        if (length > 0 && is_cut_of(cut, text, length))
            return true;
    }
    return false;
}

/* "word,word", each of which may also be a part between underscores. */
static bool has_words(const char *text, const char *list)
{
    OWNED char *words = copy_string(list), *parts = copy_string(text);
    for (char *at = parts; (at = strchr(at, '_'));)
        *at = ' ';
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, ",");
        if (!has_word(text, word) && !has_word(parts, word))
            return false;
    }
    return true;
}

/* "..words", "start..words..", "stem<..>", "stem<..words..>" or "stem(..words..)". Takes `shown` apart. */
static bool is_hint_at(char *shown, const char *name, const char *bare)
{
    const size_t mark = strlen(CUT_MARK);
    if (strncmp(shown, CUT_MARK, mark) == 0)
        return has_words(name, shown + mark);
    char *cut = strstr(shown, CUT_MARK), *last_cut = cut ? shown + strlen(shown) - mark : NULL;
    if (cut && cut + mark < last_cut && strcmp(last_cut, CUT_MARK) == 0) {
        *last_cut = '\0';
        return strncmp(bare, shown, (size_t)(cut - shown)) == 0 && has_words(bare, cut + mark);
    }
    char *opening = strpbrk(shown, "<("), *closing = shown + strlen(shown) - 1;
    if (!opening || strncmp(opening + 1, CUT_MARK, mark) != 0 || !strchr(">)", *closing) ||
        strncmp(closing - mark, CUT_MARK, mark) != 0)
        return false;
    const char *place = *opening == '(' ? kernel_name_parameters(name) : name, *word = opening + 1 + mark;
    *opening = *(closing - mark) = '\0';
    return is_cut_of(shown, bare, strcspn(bare, "<")) &&
           (word < closing - mark ? has_words(place, word) : strchr(bare, '<') != NULL);
}

bool kernel_name_is_shown_as(const char *name, const char *shown)
{
    OWNED char *wanted = squeezed(shown);
    OWNED char *qualified = kernel_name_qualified(name);
    OWNED char *bare = kernel_name_without_namespaces(qualified);
    OWNED char *with_parameters = format_string("%s%s", qualified, kernel_name_parameters(name));
    const char *forms[] = {name, with_parameters, qualified, bare};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        OWNED char *form = squeezed(forms[i]);
        if (is_cut_of(wanted, form, strlen(form)))
            return true;
    }
    return *wanted && is_hint_at(wanted, name, bare);
}
