#include "cli/views/figure_marks.h"

#include "cli/render/quantity.h"

#include <math.h>

static const char *margin_words(struct renderer *out, struct figure figure)
{
    double percent = round(100 * figure.margin / fabs((double)figure.value));
    if (figure.margin == 0 || percent == 0)
        return "";
    return isfinite(percent) ? render_words(out, " +-%.0f%%", percent) : " +-?";
}

const char *figure_words(struct renderer *out, const struct measure *measure, const struct group *group, uint64_t told,
                         struct figure_marks *marks)
{
    struct figure figure = measure_figure(measure, group);
    if (figure.calls == 0)
        return NULL;
    bool is_uncovered = figure.calls < group->calls;
    bool is_sampled = !is_uncovered && figure.measured < group->calls && figure.measured != told;
    const char *margin = margin_words(out, figure);
    marks->has_sampled |= is_sampled;
    marks->has_uncovered |= is_uncovered;
    marks->has_estimate |= figure.is_estimate;
    marks->has_margin |= *margin != '\0';
    const char *words =
        render_words(out, "%s%s%s", figure.is_estimate ? "~" : "", quantity(figure.value, measure->unit).text, margin);
    if (!is_uncovered && !is_sampled)
        return words;
    return render_words(out, is_uncovered ? "[%s] %s" : "(%s) %s", quantity(figure.measured, "").text, words);
}

bool figure_marks_any(struct figure_marks marks)
{
    return marks.has_sampled || marks.has_uncovered || marks.has_estimate || marks.has_margin;
}

void show_figure_marks(struct renderer *out, struct figure_marks marks)
{
    if (marks.has_sampled)
        render_note(out, NOTE_SENTENCE, "(n): measured in n dispatches, which stand for all of their shape.");
    if (marks.has_uncovered)
        render_note(out, NOTE_SENTENCE, "[n]: measured in n dispatches, and never in some launch shapes.");
    if (marks.has_estimate)
        render_note(out, NOTE_SENTENCE, "~: an estimate, since the dispatches that were measured did unlike work.");
    if (marks.has_margin)
        render_note(out, NOTE_SENTENCE,
                    "+-: the sample's 95%% margin, as a share of the figure; ? if too few were drawn.");
}
