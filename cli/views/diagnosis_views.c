#include "cli/views/diagnosis_views.h"

#include "cli/analysis/report/bound.h"
#include "cli/render/quantity.h"
#include "common/memory.h"
#include "common/text.h"

#include <math.h>

enum {
    VERDICTS_SHOWN = 3,
    VERDICT_SHARE_PERCENT = 2,
    FINDINGS_SHOWN = 6,
    FINDINGS_OF_A_KIND = 2,
    TRIFLE_DIVISOR = 1000, /* of all kernels' time */
    NAME_WIDTH = 40,
    SHORT_NAME_WIDTH = 48,
};

static size_t count_verdicts_shown(const struct report *report, bool shows_all)
{
    size_t count = 0;
    while (count < report->groups.count &&
           (shows_all || count == 0 ||
            (count < VERDICTS_SHOWN && !(report_share(report, report->groups.items[count]) < VERDICT_SHARE_PERCENT))))
        count++;
    return count;
}

/* Those that one run would settle share a line. */
static void show_bounds(struct renderer *out, const struct report *report, bool shows_all)
{
    size_t count = count_verdicts_shown(report, shows_all), unknown = 0;
    if (count == 0)
        return;
    render_break(out);
    render_note(out, NOTE_HEADING(3), "Verdicts");
    SCOPED(text) remedy = {0};
    for (size_t i = 0; i < count; i++) {
        SCOPED(bound) bound = bound_of_group(report, report->groups.items[i]);
        if (bound.settle_with && unknown++ > 0)
            continue;
        SCOPED(string_list) name = {0};
        name_some_groups(report->view, &report->groups, i, 1, NAME_WIDTH, &name);
        if (bound.settle_with)
            text_format(&remedy, "%s: %s", name.items[0], bound.text);
        else
            render_note(out, NOTE_ITEM, "%s: %s", name.items[0], bound.text);
    }
    if (unknown > 1)
        text_format(&remedy, " Likewise %zu more.", unknown - 1);
    if (unknown > 0)
        render_note(out, NOTE_ITEM, "%s", text_string(&remedy));
}

static void show_finding(struct renderer *out, const struct report *report, const struct finding *finding)
{
    SCOPED(text) line = {0};
    if (finding->kernel) {
        OWNED char *name = report_kernel_name(report, finding->kernel, NAME_WIDTH);
        text_append(&line, name);
        if (finding->part->whole->shape_count > 1)
            text_format(&line, " [%s]", finding->part->detail);
        text_append(&line, ": ");
    }
    text_append(&line, finding->text);
    if (finding->saving_ns > 0)
        text_format(&line, " Saves at most %s.", quantity(finding->saving_ns, "ns").text);
    render_note(out, NOTE_ITEM, "%s", text_string(&line));
}

static void show_findings(struct renderer *out, const struct report *report, bool shows_all)
{
    if (report->finding_count == 0)
        return;
    render_break(out);
    render_note(out, NOTE_HEADING(3), "Findings");
    size_t shown = 0;
    for (size_t i = 0; i < report->finding_count && (shows_all || shown < FINDINGS_SHOWN); i++) {
        size_t earlier = 0;
        for (size_t j = 0; j < i; j++)
            earlier += strcmp(report->findings[j].kind, report->findings[i].kind) == 0;
        bool is_trifle = shown > 0 && TRIFLE_DIVISOR * report->findings[i].saving_ns < report->times.total_ns;
        if (shows_all || (earlier < FINDINGS_OF_A_KIND && !is_trifle)) {
            show_finding(out, report, &report->findings[i]);
            shown++;
        }
    }
    if (shown < report->finding_count)
        render_note(out, NOTE_ITEM, "And %zu more, which --all lists.", report->finding_count - shown);
}

void show_diagnosis(struct renderer *out, const struct report *report, bool shows_all)
{
    show_bounds(out, report, shows_all);
    show_findings(out, report, shows_all);
}

void show_bound_members(struct renderer *out, const struct report *report, const struct group *group)
{
    SCOPED(bound) bound = bound_of_group(report, group);
    RENDER(out, {"bound", AS_TEXT(bound.word)}, {"bound_text", AS_TEXT(bound.text)},
           {"settle_with", AS_TEXT(bound.settle_with)});
    render_object(out, "bound_figures");
    for (size_t i = 0; i < bound.figure_count; i++) {
        render_object(out, bound.figures[i].key);
        RENDER(out, {"value", AS_NUMBER(bound.figures[i].value)}, {"unit", AS_TEXT(bound.figures[i].unit)});
        render_end(out);
    }
    render_end(out);
}

static double size_or_none(uint64_t size)
{
    return size > 0 ? (double)size : NAN;
}

void show_findings_member(struct renderer *out, const struct report *report)
{
    render_table(out, "findings");
    for (size_t i = 0; i < report->finding_count; i++) {
        const struct finding *finding = &report->findings[i];
        const struct shape *shape = finding->shape ? finding->shape : &(const struct shape){0};
        OWNED char *name = finding->kernel ? report_kernel_name(report, finding->kernel, SHORT_NAME_WIDTH) : NULL;
        RENDER_ROW(out, {"kind", AS_TEXT(finding->kind)}, {"kernel", AS_TEXT(finding->kernel)},
                   {"short_name", AS_TEXT(name)}, {"value", AS_NUMBER(finding->value)},
                   {"text", AS_TEXT(finding->text)}, {"saving_ns", AS_NUMBER(finding->saving_ns)},
                   {"grid_size", AS_NUMBER(size_or_none(shape->grid_size))},
                   {"workgroup_size", AS_NUMBER(size_or_none(shape->workgroup_size))},
                   {"calls", AS_NUMBER(size_or_none(shape->calls))});
    }
    render_end(out);
}
