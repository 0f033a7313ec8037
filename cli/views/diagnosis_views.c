#include "cli/views/diagnosis_views.h"

#include "cli/analysis/report/bound.h"
#include "cli/analysis/report/rulebook.h"
#include "cli/render/quantity.h"
#include "common/memory.h"
#include "common/text.h"

#include <math.h>

enum {
    VERDICTS_SHOWN = 3,
    VERDICT_SHARE_PERCENT = 2,
    FINDINGS_SHOWN = 4,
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

/* One run would settle both, or they have one known verdict. --all keeps the latter apart. */
static bool share_a_line(const struct bound *one, const struct bound *other)
{
    if (one->settle_with || other->settle_with)
        return same_string(one->settle_with, other->settle_with);
    return strcmp(one->word, other->word) == 0 && strcmp(one->word, UNKNOWN_BOUND) != 0;
}

static void show_bounds(struct renderer *out, const struct report *report, bool shows_all)
{
    size_t count = count_verdicts_shown(report, shows_all);
    if (count == 0)
        return;
    render_break(out);
    render_note(out, NOTE_HEADING(3), "Verdicts");
    OWNED struct bound *bounds = allocate(count, sizeof *bounds);
    OWNED bool *is_told = allocate(count, sizeof *is_told);
    for (size_t i = 0; i < count; i++)
        bounds[i] = bound_of_group(report, report->groups.items[i]);
    for (size_t i = 0; i < count; bound_destroy(&bounds[i++])) {
        if (is_told[i])
            continue;
        size_t alike = 0;
        for (size_t j = i + 1; j < count && (!shows_all || bounds[i].settle_with); j++) {
            bool is_alike = share_a_line(&bounds[i], &bounds[j]);
            is_told[j] |= is_alike;
            alike += is_alike;
        }
        SCOPED(string_list) name = {0};
        name_some_groups(report->view, &report->groups, i, 1, NAME_WIDTH, &name);
        render_note(out, NOTE_ITEM, "%s: %s%s", name.items[0], bounds[i].text,
                    alike > 0 ? render_words(out, " Likewise %zu more.", alike) : "");
    }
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
    /* That it saves no more than all of its time goes without saying. */
    if (finding->saving_ns > 0 && (!finding->shape || finding->saving_ns < finding->shape->times.total_ns))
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
    SCOPED(bound) bound = group->shape_count > 0 ? bound_of_group(report, group) : (struct bound){0};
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
                   {"grid_size", AS_KNOWN(shape->grid_size)}, {"workgroup_size", AS_KNOWN(shape->workgroup_size)},
                   {"calls", AS_KNOWN(shape->calls)},
                   {"rank", AS_NUMBER(finding->rank.kind == CELL_EMPTY ? NAN : cell_value(&finding->rank))});
    }
    render_end(out);
}
