/* A verdict for a terminal, a pull request and a CI server. */
#include "cli/analysis/check/verdict.h"

#include "cli/render/markup.h"

/* A pull request's comment has a limit of size, and a reader one of patience. JUnit has everything. */
enum { SHOWN_CASE_LIMIT = 50, SHOWN_FINDING_LIMIT = 30, SHOWN_NAME_LENGTH = 300 };

static const char *const case_labels[] = {
    [OUTCOME_PASSED] = "ok", [OUTCOME_UNJUDGED] = "UNJUDGED", [OUTCOME_FAILED] = "FAILED"};
static const char *const verdict_labels[] = {
    [OUTCOME_PASSED] = "passed", [OUTCOME_UNJUDGED] = "cannot judge", [OUTCOME_FAILED] = "FAILED"};

static void append_summary(const struct verdict *verdict, struct text *out)
{
    text_format(out, "%s: %zu ok, %zu failed, %zu not judged", verdict_labels[verdict_outcome(verdict)],
                verdict_count(verdict, OUTCOME_PASSED), verdict_count(verdict, OUTCOME_FAILED),
                verdict_count(verdict, OUTCOME_UNJUDGED));
}

/* How one layout writes a list of cases. */
struct style {
    void (*append)(struct text *out, const char *string);
    const char *case_start, *after_label, *first_finding, *next_finding, *case_end;
};

/* The end of a name holds the launch shape, so the middle goes. */
static void append_name(const struct style *style, struct text *out, const char *name)
{
    struct text shown = {0};
    size_t length = strlen(name), head = SHOWN_NAME_LENGTH * 2 / 3, tail = SHOWN_NAME_LENGTH - head;
    if (length > SHOWN_NAME_LENGTH)
        text_format(&shown, "%.*s ... %s", (int)head, name, name + length - tail);
    style->append(out, length > SHOWN_NAME_LENGTH ? text_string(&shown) : name);
    text_destroy(&shown);
}

static void append_case(const struct style *style, const struct check_case *check_case, struct text *out)
{
    text_format(out, "%s%s%s", style->case_start, case_labels[check_case->outcome], style->after_label);
    append_name(style, out, check_case->name);
    for (size_t i = 0; i < check_case->findings.count && i < SHOWN_FINDING_LIMIT; i++) {
        text_append(out, i == 0 ? style->first_finding : style->next_finding);
        style->append(out, check_case->findings.items[i]);
    }
    if (check_case->findings.count > SHOWN_FINDING_LIMIT)
        text_format(out, "%sand %zu more", style->next_finding, check_case->findings.count - SHOWN_FINDING_LIMIT);
    text_append(out, style->case_end);
}

/* The worst come first. Returns how many are left out. */
static size_t append_cases(const struct style *style, const struct verdict *verdict, struct text *out)
{
    size_t shown = 0;
    if (verdict->whole_run)
        append_case(style, verdict->whole_run, out);
    for (int outcome = OUTCOME_FAILED; outcome >= OUTCOME_PASSED; outcome--)
        for (size_t i = 0; i < verdict->case_count; i++)
            if ((int)verdict->cases[i]->outcome == outcome && verdict->cases[i] != verdict->whole_run &&
                ++shown <= SHOWN_CASE_LIMIT)
                append_case(style, verdict->cases[i], out);
    return shown > SHOWN_CASE_LIMIT ? shown - SHOWN_CASE_LIMIT : 0;
}

void verdict_write_text(const struct verdict *verdict, struct text *out)
{
    static const struct style style = {text_append_printable, "", "  ", "\n    ", "\n    ", "\n"};
    text_append_printable(out, verdict->title);
    text_append(out, "\n\n");
    size_t left_out = append_cases(&style, verdict, out);
    if (left_out > 0)
        text_format(out, "and %zu more; --junit lists them all\n", left_out);
    text_append_char(out, '\n');
    for (size_t i = 0; i < verdict->notes.count; i++) {
        text_append_printable(out, verdict->notes.items[i]);
        text_append_char(out, '\n');
    }
    append_summary(verdict, out);
    text_append_char(out, '\n');
}

void verdict_write_markdown(const struct verdict *verdict, struct text *out)
{
    static const struct style style = {markdown_append_text, "| ", " | ", " | ", "<br>", " |\n"};
    text_append(out, "### pmctap check ");
    append_summary(verdict, out);
    text_append(out, "\n\n");
    markdown_append_text(out, verdict->title);
    text_append(out, "\n\n| Result | Case | Findings |\n|---|---|---|\n");
    size_t left_out = append_cases(&style, verdict, out);
    if (left_out > 0)
        text_format(out, "| | and %zu more | |\n", left_out);
    for (size_t i = 0; i < verdict->notes.count; i++) {
        text_append_char(out, '\n');
        markdown_append_text(out, verdict->notes.items[i]);
        text_append_char(out, '\n');
    }
}

static void append_lines(struct text *out, const struct string_list *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        xml_append_text(out, lines->items[i]);
        text_append_char(out, '\n');
    }
}

static void append_test_case(const struct check_case *check_case, struct text *out)
{
    /* What cannot be judged is an error, not a skip: a skip would pass quietly. */
    static const char *const elements[] = {
        [OUTCOME_PASSED] = "system-out", [OUTCOME_UNJUDGED] = "error", [OUTCOME_FAILED] = "failure"};
    text_append(out, "    <testcase classname=\"pmctap.check\" name=\"");
    xml_append_text(out, check_case->name);
    text_format(out, "\">\n      <%s", elements[check_case->outcome]);
    if (check_case->outcome != OUTCOME_PASSED) {
        text_append(out, " message=\"");
        xml_append_text(out, check_case->findings.items[0]);
        text_append_char(out, '"');
    }
    text_append_char(out, '>');
    append_lines(out, &check_case->findings);
    text_format(out, "</%s>\n    </testcase>\n", elements[check_case->outcome]);
}

void verdict_write_junit(const struct verdict *verdict, struct text *out)
{
    static const char *const levels[] = {"<testsuites", "  <testsuite"};
    text_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    for (size_t i = 0; i < 2; i++)
        text_format(out, "%s name=\"pmctap check\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\">\n", levels[i],
                    verdict->case_count, verdict_count(verdict, OUTCOME_FAILED),
                    verdict_count(verdict, OUTCOME_UNJUDGED));
    for (size_t i = 0; i < verdict->case_count; i++)
        append_test_case(verdict->cases[i], out);
    text_append(out, "    <system-out>");
    xml_append_text(out, verdict->title);
    text_append_char(out, '\n');
    append_lines(out, &verdict->notes);
    text_append(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
}
