#include "tests/unit/unit.h"

#include "cli/render/render.h"
#include "common/memory.h"

#include <math.h>

#define TEN "0123456789"
#define SEVENTY TEN TEN TEN TEN TEN TEN TEN

static void assert_rendered(const char *form, void (*view)(struct renderer *out), const char *expected)
{
    struct output_file file = {0};
    struct renderer *out = render_into(form, &file);
    view(out);
    assert_true(render_close(out, NULL));
    assert_string_equal(text_string(&file.text), expected);
    text_destroy(&file.text);
}

static void put_kernel(struct renderer *out, const char *name, uint64_t calls, double time)
{
    render_object(out, NULL);
    RENDER(out, {"name", "Kernel", AS_TEXT(name)}, {"calls", AS_NUMBER(calls)});
    render_object(out, "times");
    RENDER(out, {"mean", "Mean", AS_REAL(time), .unit = "ns"});
    render_end(out);
    RENDER(out, {.heading = "Hot", AS_FLAG(time > 1000)});
    render_end(out);
}

static void kernels(struct renderer *out)
{
    render_object(out, NULL);
    RENDER(out, {"version", AS_NUMBER(1)});
    render_note(out, NOTE_FIELD("Result:"), "%s", "a*b");
    render_table(out, "kernels");
    put_kernel(out, "=f<1,\"|\">", UINT64_MAX, 2000);
    put_kernel(out, "\xe6\xa0\xb8\x1b", 0, NAN);
}

static void one_view_gives_every_form(void **state)
{
    (void)state;
    assert_rendered("text", kernels,
                    "Result:   a*b\n\n"
                    "Kernel        Mean  Hot\n"
                    "=f<1,\"|\">  2.00 us  yes\n"
                    "\xe6\xa0\xb8\\x1b           -   no\n");
    assert_rendered("markdown", kernels,
                    "- Result:   a\\*b\n\n"
                    "| Kernel | Mean | Hot |\n|:--|--:|--:|\n"
                    "| =f&lt;1,\"\\|\"&gt; | 2.00 us | yes |\n"
                    "| \xe6\xa0\xb8\\\\x1b | - | no |\n");
    assert_rendered("csv", kernels,
                    "name,calls,mean\n"
                    "\"'=f<1,\"\"|\"\">\",18446744073709551615,2000.0\n"
                    "\xe6\xa0\xb8\x1b,0,\n");
    assert_rendered(
        "json", kernels,
        "{\n  \"version\": 1,\n  \"kernels\": [\n"
        "    {\"name\": \"=f<1,\\\"|\\\">\", \"calls\": 18446744073709551615, \"times\": {\"mean\": 2000.0}},\n"
        "    {\"name\": \"\xe6\xa0\xb8\\u001b\", \"calls\": 0, \"times\": {\"mean\": null}}\n  ]\n}\n");
}

static void long_notes(struct renderer *out)
{
    render_note(out, NOTE_ITEM, SEVENTY " 1234567 next");
    render_note(out, NOTE_SENTENCE, SEVENTY TEN "cut");
    render_note(out, NOTE_PARAGRAPH(4), "a  = " SEVENTY TEN " next");
    render_note(out, NOTE_PARAGRAPH(4), " ");
    render_note(out, NOTE_LINE(2), SEVENTY " " TEN);
}

static void notes_are_broken_as_their_kind_says(void **state)
{
    (void)state;
    assert_rendered("text", long_notes,
                    "- " SEVENTY " 1234567\n  next\n" SEVENTY TEN "\ncut\n"
                    "    a = " SEVENTY TEN "\n    next\n"
                    "  " SEVENTY " " TEN "\n");
}

static void too_wide(struct renderer *out)
{
    render_table(out, NULL);
    RENDER_ROW(out, {.heading = "A", AS_TEXT(SEVENTY)}, {.heading = "B", AS_TEXT(TEN)});
    assert_int_equal(render_excess(out), render_is_terminal(out) ? 2 : 0);
    render_discard(out);
}

static void a_table_can_be_measured_and_withdrawn(void **state)
{
    (void)state;
    assert_rendered("text", too_wide, "");
    assert_rendered("markdown", too_wide, "");
}

static void rows_leave_as_they_are_made(void **state)
{
    (void)state;
    enum { ROW_COUNT = 20000 };
    static const char *const forms[] = {"text", "markdown", "csv", "json"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct output_file file;
        assert_true(output_file_open(&file, "/dev/null", true, NULL));
        struct renderer *out = render_into(forms[i], &file);
        render_streamed_table(out, NULL, (struct table_style){0});
        for (size_t row = 0; row < ROW_COUNT; row++)
            RENDER_ROW(out, {"name", "Name", AS_TEXT(SEVENTY)});
        assert_true(render_size(out) > ROW_COUNT * strlen(SEVENTY));
        assert_true(file.text.capacity < render_size(out) / 2);
        assert_true(render_close(out, NULL) && output_file_close(&file, true, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_view_gives_every_form),
        cmocka_unit_test(notes_are_broken_as_their_kind_says),
        cmocka_unit_test(a_table_can_be_measured_and_withdrawn),
        cmocka_unit_test(rows_leave_as_they_are_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
