#include "common/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* What editors and web pages leave in a text, and what it stands for. The first that matches holds. */
static const struct {
    const char *mark, *meaning;
} marks[] = {
    {"\r\n", "\n"},        {"\r", "\n"},      {"\v", "\n"}, {"\f", "\n"},
    {BYTE_ORDER_MARK, ""}, {"\xc2\xa0", " "}, {"\x1a", ""}, /* DOS's end of file */
};

static bool starts_with(const char *bytes, size_t length, const char *start)
{
    return length >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

/* The text, or NULL. A zero byte is valid UTF-8, but would end the string. */
static char *decode(const char *bytes, size_t length, bool may_be_cut, const char *path, struct problems *problems)
{
    char *text = allocate(length + 1, 1), *in = (char *)bytes, *out = text;
    size_t left = length, room = length;
    iconv_t decoder = iconv_open("UTF-8", "UTF-8"); /* built into glibc */
    bool is_whole = iconv(decoder, &in, &left, &out, &room) != (size_t)-1 || (may_be_cut && errno == EINVAL);
    iconv_close(decoder);
    if (is_whole && text + strlen(text) == out)
        return text;
    size_t line = 1;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        line++;
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "%s:%zu: the file is binary, or in UTF-16 or another encoding; save it as UTF-8", path, line);
    free(text);
    return NULL;
}

ptrdiff_t text_file_start(const char *bytes, size_t length, const char *path, struct problems *problems)
{
    size_t end = 0;
    while (end < length && bytes[end] != '\n' && bytes[end] != '\r')
        end++;
    OWNED char *line = decode(bytes, end, end == length, path, problems);
    return !line ? -1 : starts_with(line, end, BYTE_ORDER_MARK) ? (ptrdiff_t)strlen(BYTE_ORDER_MARK) : 0;
}

char *text_file_clean(const char *bytes, size_t length, const char *path, struct problems *problems)
{
    char *text = decode(bytes, length, false, path, problems), *out = text;
    if (!text)
        return NULL;
    for (const char *in = text, *end = text + length; in < end;) {
        size_t i = *in >= ' ' && *in <= '~' ? COUNT_OF(marks) : 0;
        while (i < COUNT_OF(marks) && !starts_with(in, (size_t)(end - in), marks[i].mark))
            i++;
        if (i == COUNT_OF(marks)) {
            *out++ = *in++;
        } else {
            out = mempcpy(out, marks[i].meaning, strlen(marks[i].meaning));
            in += strlen(marks[i].mark);
        }
    }
    *out = '\0';
    if (text[strspn(text, " \t\n")])
        return text;
    problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is empty", path);
    free(text);
    return NULL;
}

char *text_file_read(const char *path, size_t limit, struct problems *problems)
{
    SCOPED(text) content = {0};
    if (read_file(path, limit, &content))
        return text_file_clean(text_string(&content), content.length, path, problems);
    if (errno == EFBIG)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is too large: the limit for such a file is %zu MiB", path,
                     limit >> 20);
    else
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot read %s: %s", path, strerror(errno));
    return NULL;
}
