#include "tests/unit/unit.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/text_file.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static void a_file_gives_clean_text_or_one_message(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t length;
        const char *text, *refusal;
        ptrdiff_t start;
    } files[] = {
        {BYTES("\xef\xbb\xbfx\r\ny\rz\xc2\xa0\xc3\xa9\x1a"), "x\ny\nz \xc3\xa9", NULL, 3},
        {BYTES("\xff\xfex\0\n\0"), NULL, "f:1: the file is binary, or in UTF-16", -1},
        {BYTES("x\0y\0\n\0"), NULL, "f:1: the file is binary, or in UTF-16", -1},
        {BYTES("x\ncaf\xe9\n"), NULL, "f:2: ", 0},
        {BYTES("caf\xc3"), NULL, "f:1: ", 0}, /* cut within a character, as the start of a stream may be */
        {BYTES("\xef\xbb\xbf\r\n"), NULL, "f is empty", 3},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct problems problems = {0};
        char *text = text_file_clean(files[i].bytes, files[i].length, "f", &problems);
        assert_int_equal(problems.count, files[i].refusal != NULL);
        assert_string_equal(text ? text : "refused", files[i].text ? files[i].text : "refused");
        if (files[i].refusal)
            assert_contains(problems.items[0].text, files[i].refusal);
        assert_int_equal(text_file_start(files[i].bytes, files[i].length, "f", NULL), files[i].start);
        problems_destroy(&problems);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_file_gives_clean_text_or_one_message)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
