#include "cli/render/width.h"

#include "common/kernel_name.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"

#include <ctype.h>
#include <locale.h>
#include <wchar.h>

enum { LEAST_STEM_WIDTH = 8, LEAST_HINT_WIDTH = 10 };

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
        if (word.length == 0 || isdigit((unsigned char)*last) || is_among(last, plain_words, COUNT_OF(plain_words)))
            continue;
        if (!is_among(first, libraries, COUNT_OF(libraries)))
            return word;
        fallback = fallback.length > 0 ? fallback : word;
    }
    return fallback;
}

/* "stem<..hint..>", in which both give way to fit. Where there is room for only one, that is the hint if it
 * `is_needed`, or if the stem would be cut anyway. */
static char *with_hint(const char *bare, struct name_part hint, const char *brackets, bool is_needed, size_t width)
{
    const size_t marks = strlen("<....>");
    OWNED char *stem = copy_bytes(bare, strcspn(bare, "<")), *word = copy_bytes(hint.text, hint.length);
    size_t least_stem = text_width(stem) < LEAST_STEM_WIDTH ? text_width(stem) : LEAST_STEM_WIDTH;
    size_t least_hint = text_width(word) < LEAST_HINT_WIDTH ? text_width(word) : LEAST_HINT_WIDTH;
    if (hint.length > 0 && width >= least_stem + marks + least_hint) {
        OWNED char *cut_word = fit_to_width(word, width - marks - least_stem);
        OWNED char *cut_stem = fit_to_width(stem, width - marks - text_width(cut_word));
        return format_string("%s%c..%s..%c", cut_stem, brackets[0], cut_word, brackets[1]);
    }
    if (hint.length > 0 && width > marks && (is_needed || text_width(stem) > width)) {
        OWNED char *cut_word = fit_to_width(word, width - strlen(".."));
        return format_string("..%s", cut_word);
    }
    OWNED char *cut_stem = fit_to_width(stem, width);
    bool has_room = text_width(cut_stem) + strlen("<..>") <= width;
    return format_string("%s%s", cut_stem, has_room && *brackets == '<' ? "<..>" : "");
}

char *short_kernel_name(const char *name, size_t width)
{
    OWNED char *qualified = kernel_name_qualified(name), *bare = kernel_name_without_namespaces(qualified);
    const char *arguments = strchr(qualified, '<');
    if (text_width(qualified) <= width)
        return fit_to_width(*qualified ? qualified : name, width);
    if (text_width(bare) <= width || !arguments || *bare == '<')
        return fit_to_width(bare, width);
    return with_hint(bare, find_telling_word(arguments), "<>", false, width);
}

static char *tell_apart(const char *name, const char *other, size_t width)
{
    const char *at = name;
    for (; *at && *at == *other; other++)
        at++;
    while (at > name && kernel_name_is_word_character(at[-1]))
        at--;
    const char *brackets = at >= kernel_name_parameters(name) ? "()" : "<>";
    while (*at && !kernel_name_is_word_character(*at))
        at++;
    OWNED char *qualified = kernel_name_qualified(name), *bare = kernel_name_without_namespaces(qualified);
    return with_hint(bare, (struct name_part){at, kernel_name_word_length(at)}, brackets, true, width);
}

void short_kernel_names(const char *const *names, size_t count, size_t width, char **short_names)
{
    SCOPED(string_map) firsts = {0};
    OWNED bool *is_renamed = allocate(count, sizeof *is_renamed);
    for (size_t i = 0; i < count; i++) {
        bool is_new;
        short_names[i] = short_kernel_name(names[i], width);
        struct string_map_entry *entry = string_map_insert(&firsts, short_names[i], strlen(short_names[i]), &is_new);
        if (is_new) {
            entry->number = i;
            continue;
        }
        size_t first = entry->number;
        free(short_names[i]);
        short_names[i] = tell_apart(names[i], names[first], width);
        if (!is_renamed[first]) {
            free(short_names[first]);
            short_names[first] = tell_apart(names[first], names[i], width);
            is_renamed[first] = true;
        }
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
