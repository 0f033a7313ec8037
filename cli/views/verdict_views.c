#include "cli/views/views.h"

#include "common/memory.h"

/* A pull request's comment has a limit of size, and a reader one of patience. JUnit has everything. */
enum { SHOWN_CASE_LIMIT = 50, SHOWN_FINDING_LIMIT = 30, SHOWN_NAME_LENGTH = 300 };

/* What cannot be judged is an error in JUnit, not a skip: a skip would pass quietly. */
static const struct {
    const char *of_case, *of_verdict, *element;
} outcome_words[] = {[OUTCOME_PASSED] = {"ok", "passed", "system-out"},
                     [OUTCOME_UNJUDGED] = {"UNJUDGED", "cannot judge", "error"},
                     [OUTCOME_FAILED] = {"FAILED", "FAILED", "failure"}};

static void show_case(struct renderer *out, const struct check_case *check_case)
{
    /* The end of a name holds the launch shape, so the middle goes. */
    const char *name = check_case->name;
    size_t length = strlen(name), head = SHOWN_NAME_LENGTH * 2 / 3, tail = SHOWN_NAME_LENGTH - head;
    if (length > SHOWN_NAME_LENGTH)
        name = render_words(out, "%.*s ... %s", (int)head, name, name + length - tail);
    SCOPED(string_list) findings = {0};
    for (size_t i = 0; i < check_case->findings.count && i < SHOWN_FINDING_LIMIT; i++)
        string_list_add(&findings, check_case->findings.items[i]);
    if (findings.count < check_case->findings.count)
        string_list_take(&findings, format_string("and %zu more", check_case->findings.count - findings.count));
    RENDER_ROW(out, {AS_TEXT(outcome_words[check_case->outcome].of_case)}, {AS_TEXT(name)}, {AS_LIST(&findings)});
}

/* The worst come first. */
static void show_cases(struct renderer *out, const struct verdict *verdict)
{
    render_streamed_table(out, NULL, (struct table_style){.gap = 2, .is_bare = true});
    render_header(out);
    RENDER(out, {.heading = "Result", AS_TEXT("")}, {.heading = "Case", AS_TEXT("")},
           {.heading = "Findings", AS_TEXT("")});
    render_end(out);
    if (verdict->whole_run)
        show_case(out, verdict->whole_run);
    size_t count = 0;
    for (int outcome = OUTCOME_FAILED; outcome >= OUTCOME_PASSED; outcome--)
        for (size_t i = 0; i < verdict->case_count; i++)
            if ((int)verdict->cases[i]->outcome == outcome && verdict->cases[i] != verdict->whole_run &&
                ++count <= SHOWN_CASE_LIMIT)
                show_case(out, verdict->cases[i]);
    if (count > SHOWN_CASE_LIMIT && render_is_terminal(out))
        render_note(out, NOTE_LINE(0), "and %zu more; --junit lists them all", count - SHOWN_CASE_LIMIT);
    else if (count > SHOWN_CASE_LIMIT)
        RENDER_ROW(out, {AS_TEXT("")}, {AS_TEXT(render_words(out, "and %zu more", count - SHOWN_CASE_LIMIT))},
                   {AS_TEXT("")});
    render_end(out);
}

static void show_lines(struct renderer *out, const struct string_list *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        render_note(out, NOTE_LINE(0), "%s", lines->items[i]);
}

static void show_summary(struct renderer *out, const struct verdict *verdict, struct note_style style, const char *lead)
{
    render_note(out, style, "%s%s: %zu ok, %zu failed, %zu not judged", lead,
                outcome_words[verdict_outcome(verdict)].of_verdict, verdict_count(verdict, OUTCOME_PASSED),
                verdict_count(verdict, OUTCOME_FAILED), verdict_count(verdict, OUTCOME_UNJUDGED));
}

/* A terminal is read from its end, and a comment from its top. */
static void show_prose(struct renderer *out, const struct verdict *verdict)
{
    if (!render_is_terminal(out))
        show_summary(out, verdict, NOTE_HEADING(3), "pmctap check ");
    render_note(out, NOTE_LINE(0), "%s", verdict->title);
    render_break(out);
    show_cases(out, verdict);
    if (render_is_terminal(out)) {
        render_break(out);
        show_lines(out, &verdict->notes);
        show_summary(out, verdict, NOTE_LINE(0), "");
        return;
    }
    for (size_t i = 0; i < verdict->notes.count; i++) {
        render_break(out);
        render_note(out, NOTE_LINE(0), "%s", verdict->notes.items[i]);
    }
}

static void show_junit(struct renderer *out, const struct verdict *verdict)
{
    static const char *const levels[] = {"testsuites", "testsuite"};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        render_object(out, levels[i]);
        RENDER(out, {"name", AS_TEXT("pmctap check")}, {"tests", AS_NUMBER(verdict->case_count)},
               {"failures", AS_NUMBER(verdict_count(verdict, OUTCOME_FAILED))},
               {"errors", AS_NUMBER(verdict_count(verdict, OUTCOME_UNJUDGED))});
    }
    for (size_t i = 0; i < verdict->case_count; i++) {
        const struct check_case *check_case = verdict->cases[i];
        render_object(out, "testcase");
        RENDER(out, {"classname", AS_TEXT("pmctap.check")}, {"name", AS_TEXT(check_case->name)});
        render_object(out, outcome_words[check_case->outcome].element);
        if (check_case->outcome != OUTCOME_PASSED)
            RENDER(out, {"message", AS_TEXT(check_case->findings.items[0])});
        show_lines(out, &check_case->findings);
        render_end(out);
        render_end(out);
    }
    render_object(out, "system-out");
    render_note(out, NOTE_LINE(0), "%s", verdict->title);
    show_lines(out, &verdict->notes);
}

void show_verdict(struct renderer *out, const struct verdict *verdict)
{
    (render_shape(out) == SHAPE_PROSE ? show_prose : show_junit)(out, verdict);
}
