#include "cli/render/width.h"

#include "common/kernel_name.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"

#include <ctype.h>
#include <locale.h>
#include <wchar.h>

enum { LEAST_STEM_WIDTH = 8, SHORT_STEM_WIDTH = 16, LEAST_HINT_WIDTH = 10, MOST_HINTS = 8, LEAST_WORD_WIDTH = 5 };

#define LAMBDA "::{lambda"

/* Their templates wrap the user's own type, which is what tells kernels apart. */
static const char *const libraries[] = {"Kokkos", "RAJA", "camp", "std", "thrust", "rocprim", "hipcub",
                                        "amrex",  "at",   "c10",  "cub", "sycl",   "hipsycl", "Eigen"};
static const char *const plain_words[] = {"void",  "bool",   "char",  "short", "int",   "long",   "unsigned", "signed",
                                          "float", "double", "const", "true",  "false", "lambda", "operator"};

struct name_part {
    const char *text;
    size_t length;
};

static size_t character_length(const char *string)
{
    size_t length = utf8_length(string);
    return length > 0 ? length : 1;
}

/* Where the system has no UTF-8 locale, every character counts as one column. */
static size_t character_width(const char *string)
{
    static locale_t unicode;
    if (character_length(string) == 1 || (!unicode && !(unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
        return 1;
    locale_t previous = uselocale(unicode);
    wchar_t character = 0;
    mbrtowc(&character, string, character_length(string), &(mbstate_t){0});
    int width = wcwidth(character);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

size_t text_width(const char *string)
{
    size_t width = 0;
    for (; *string; string += character_length(string))
        width += character_width(string);
    return width;
}

size_t bytes_within(const char *string, size_t width)
{
    const char *end = string;
    for (; *end && character_width(end) <= width; end += character_length(end))
        width -= character_width(end);
    return end - string;
}

char *fit_to_width(const char *string, size_t width)
{
    SCOPED(text) printable = {0};
    text_append_printable(&printable, string);
    const char *whole = text_string(&printable);
    size_t rest = text_width(whole);
    if (rest <= width)
        return text_release(&printable);
    size_t room = width > 2 ? width - 2 : 0;
    const char *tail = whole;
    for (; rest > room / 2; tail += character_length(tail))
        rest -= character_width(tail);
    return format_string("%.*s%.*s%s", (int)bytes_within(whole, room - room / 2), whole, (int)(width - room), "..",
                         tail);
}

static bool is_among(const char *word, const char *const *words, size_t count)
{
    size_t length = kernel_name_word_length(word);
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == length && strncmp(words[i], word, length) == 0)
            return true;
    return false;
}

/* The first name among template arguments that is the user's, else the first that is not a plain type or a number. */
static struct name_part find_telling_word(const char *at)
{
    struct name_part fallback = {"", 0};
    while (*at) {
        const char *first = at, *last = at;
        while (kernel_name_word_length(last) > 0 && strncmp(last + kernel_name_word_length(last), "::", 2) == 0)
            last += kernel_name_word_length(last) + 2;
        struct name_part word = {last, kernel_name_word_length(last)};
        at = last + word.length + (word.length == 0 && *last);
        bool is_cast = *at == ')' && isdigit((unsigned char)at[1]);
        if (word.length == 0 || is_cast || isdigit((unsigned char)*last) ||
            is_among(last, plain_words, COUNT_OF(plain_words)))
            continue;
        if (!is_among(first, libraries, COUNT_OF(libraries)))
            return word;
        fallback = fallback.length > 0 ? fallback : word;
    }
    return fallback;
}

/* "stem<..hint..>", in which both give way to fit. Where there is room for only one, that is the hint if the stem would
 * be cut anyway. */
static char *with_hint(const char *bare, struct name_part hint, size_t width)
{
    const size_t marks = strlen("<....>");
    OWNED char *stem = copy_bytes(bare, strcspn(bare, "<")), *word = copy_bytes(hint.text, hint.length);
    size_t least_stem = text_width(stem) < LEAST_STEM_WIDTH ? text_width(stem) : LEAST_STEM_WIDTH;
    size_t least_hint = text_width(word) < LEAST_HINT_WIDTH ? text_width(word) : LEAST_HINT_WIDTH;
    if (hint.length > 0 && width >= least_stem + marks + least_hint) {
        OWNED char *cut_word = fit_to_width(word, width - marks - least_stem);
        OWNED char *cut_stem = fit_to_width(stem, width - marks - text_width(cut_word));
        return format_string("%s<..%s..>", cut_stem, cut_word);
    }
    if (hint.length > 0 && width > marks && text_width(stem) > width) {
        OWNED char *cut_word = fit_to_width(word, width - strlen(".."));
        return format_string("..%s", cut_word);
    }
    OWNED char *cut_stem = fit_to_width(stem, width);
    bool has_room = text_width(cut_stem) + strlen("<..>") <= width;
    return format_string("%s%s", cut_stem, has_room ? "<..>" : "");
}

char *short_kernel_name(const char *name, size_t width)
{
    OWNED char *qualified = kernel_name_qualified(name), *bare = kernel_name_without_namespaces(qualified);
    const char *arguments = strchr(qualified, '<');
    if (text_width(qualified) <= width)
        return fit_to_width(*qualified ? qualified : name, width);
    if (text_width(bare) <= width || !arguments || *bare == '<')
        return fit_to_width(bare, width);
    return with_hint(bare, find_telling_word(arguments), width);
}

/* One of the names that stand side by side, on its way to being told from its family. */
struct contender {
    char *bare;
    char *spelling;                /* what counts most comes first: the bare name, its parameters, its namespaces */
    size_t family;                 /* the first of those that it is not yet told from */
    size_t members, common_length; /* of the family, kept by its first */
    bool is_one_word;              /* it has no template arguments, and the parts between underscores count as words */
    bool looks_alike;
    struct name_part hints[MOST_HINTS];
    size_t hint_count;
};

static bool is_in_word(const struct contender *contender, char character)
{
    return kernel_name_is_word_character(character) && !(contender->is_one_word && character == '_');
}

static struct name_part word_at(const struct contender *contender, size_t place)
{
    const char *start = contender->spelling + place, *end;
    while (start > contender->spelling && is_in_word(contender, start[-1]))
        start--;
    while (*start && !is_in_word(contender, *start))
        start++;
    for (end = start; is_in_word(contender, *end);)
        end++;
    return (struct name_part){start, end - start};
}

static size_t first_with(struct string_map *firsts, const char *key, size_t place)
{
    bool is_new;
    struct string_map_entry *entry = string_map_insert(firsts, key, strlen(key), &is_new);
    return entry->number = is_new ? place : entry->number;
}

/* Gives each the word at which its family first differs, and divides the families by it. */
static void divide_families(struct contender *all, size_t count)
{
    SCOPED(string_map) firsts = {0};
    for (size_t i = 0; i < count; i++) {
        struct contender *first = &all[all[i].family];
        size_t length = 0;
        while (all[i].spelling[length] && all[i].spelling[length] == first->spelling[length])
            length++;
        first->members = first == &all[i] ? 1 : first->members + 1;
        first->common_length = first == &all[i] || length < first->common_length ? length : first->common_length;
    }
    for (struct contender *one = all; one < all + count; one++) {
        if (all[one->family].members == 1)
            continue;
        struct name_part word = word_at(one, all[one->family].common_length);
        if (word.length > 0)
            one->hints[one->hint_count++] = word;
        OWNED char *key = format_string("%zu %zu %.*s", one->family, (size_t)(word.text - one->spelling),
                                        (int)word.length, word.text);
        one->family = first_with(&firsts, key, one - all);
    }
}

/* "int,512u". Long words give way first, and then those in the middle. */
static char *join_hints(const struct contender *contender, size_t width)
{
    for (size_t left_out = 0;; left_out++) {
        size_t count = contender->hint_count - left_out;
        for (size_t word_width = width; word_width >= LEAST_WORD_WIDTH || count == 1; word_width--) {
            SCOPED(text) joined = {0};
            for (size_t i = 0; i < count; i++) {
                struct name_part hint = contender->hints[i > 0 || count == 1 ? i + left_out : 0];
                OWNED char *word = copy_bytes(hint.text, hint.length), *cut = fit_to_width(word, word_width);
                text_format(&joined, "%s%s", i > 0 ? "," : "", cut);
            }
            if (text_width(text_string(&joined)) <= width)
                return text_release(&joined);
        }
    }
}

static char *tell_apart(const struct contender *contender, size_t width)
{
    const char *bare = contender->bare, *first = contender->hints[0].text;
    bool is_within = first < contender->spelling + strlen(bare);
    const char *opening = !is_within ? "(.." : contender->is_one_word ? ".." : "<..";
    const char *closing = !is_within ? "..)" : contender->is_one_word ? ".." : "..>";
    OWNED char *stem = copy_bytes(bare, strcspn(bare, "<"));
    size_t marks = 2 * strlen(opening);
    bool keeps_stem = text_width(stem) < LEAST_STEM_WIDTH ||
                      (text_width(stem) <= SHORT_STEM_WIDTH && text_width(stem) + marks + LEAST_HINT_WIDTH <= width);
    size_t least_stem = keeps_stem ? text_width(stem) : LEAST_STEM_WIDTH;
    OWNED char *alone = join_hints(contender, width - strlen(CUT_MARK));
    if (width < least_stem + marks + (text_width(alone) < LEAST_HINT_WIDTH ? text_width(alone) : LEAST_HINT_WIDTH))
        return format_string(CUT_MARK "%s", alone);
    OWNED char *hints = join_hints(contender, width - marks - least_stem);
    size_t room = width - marks - text_width(hints);
    OWNED char *cut = fit_to_width(stem, is_within && contender->is_one_word ? SIZE_MAX : room);
    return format_string("%.*s%s%s%s", (int)bytes_within(cut, room), cut, opening, hints, closing);
}

void short_kernel_names(const char *const *names, size_t count, size_t width, char **short_names)
{
    SCOPED(string_map) by_look = {0}, by_stem = {0};
    OWNED struct contender *all = allocate(count, sizeof *all);
    bool needs_hints = false;
    for (size_t i = 0; i < count; i++) {
        short_names[i] = short_kernel_name(names[i], width);
        size_t twin = first_with(&by_look, short_names[i], i);
        all[twin].looks_alike = all[i].looks_alike = twin != i || strstr(short_names[i], "<..>");
        needs_hints |= all[i].looks_alike;
    }
    for (size_t i = 0; i < count && needs_hints; i++) {
        OWNED char *qualified = kernel_name_qualified(names[i]);
        char *bare = all[i].bare = kernel_name_without_namespaces(qualified);
        all[i].spelling = format_string("%s%s %s", bare, kernel_name_parameters(names[i]), names[i]);
        all[i].is_one_word = !strchr(bare, '<') && text_width(bare) > width;
        OWNED char *stem = all[i].is_one_word ? copy_string(short_names[i]) : copy_bytes(bare, strcspn(bare, "<"));
        all[i].family = first_with(&by_stem, stem, i);
    }
    for (size_t round = 0; round < MOST_HINTS && needs_hints; round++)
        divide_families(all, count);
    for (size_t i = 0; i < count; i++) {
        if (all[i].looks_alike && all[i].hint_count > 0 && width > strlen(CUT_MARK)) {
            free(short_names[i]);
            short_names[i] = tell_apart(&all[i], width);
        } else if (strstr(short_names[i], "<..>") && text_width(short_names[i]) + LEAST_HINT_WIDTH <= width) {
            free(short_names[i]);
            short_names[i] = fit_to_width(all[i].bare, width);
        }
        free(all[i].bare);
        free(all[i].spelling);
    }
}

char *short_site_name(const char *site, size_t width)
{
    const char *at = strstr(site, " at ");
    if (!at)
        return fit_to_width(site, width);
    const char *path = at + strlen(" at ");
    OWNED char *place = fit_to_width(strrchr(path, '/') ? strrchr(path, '/') + 1 : path, width);
    if (text_width(place) + 1 + LEAST_STEM_WIDTH > width)
        return copy_string(place);
    /* A lambda goes by the function that holds it. */
    const char *lambda = memmem(site, at - site, LAMBDA, strlen(LAMBDA));
    OWNED char *function = copy_bytes(site, (lambda ? lambda : at) - site);
    OWNED char *cut = short_kernel_name(function, width - text_width(place) - 1);
    return format_string("%s %s", place, cut);
}
