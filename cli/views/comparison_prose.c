/* The comparison for people: times, verdicts and findings. comparison_figures.c has the tables of figures. */
#include "cli/views/comparison_views.h"

#include "cli/analysis/report/bound.h"
#include "cli/render/quantity.h"
#include "cli/render/width.h"
#include "common/memory.h"

#include <math.h>

enum {
    PAIRS_SHOWN = 15,
    RENAMES_SHOWN = 5,
    CAUSES_SHOWN = 8,
    LEAST_NAME_WIDTH = 12,
    TERMINAL_NAME_WIDTH = 44,
    MARKDOWN_NAME_WIDTH = 72,
    SENTENCE_NAME_WIDTH = 40,
};

void name_pairs(const struct view *view, const struct group_pair *pairs, size_t count, size_t width,
                struct string_list *now, struct string_list *before)
{
    OWNED struct group **groups = allocate(2 * count, sizeof *groups);
    OWNED size_t *old_places = allocate(count, sizeof *old_places);
    size_t all = count;
    for (size_t i = 0; i < count; i++) {
        groups[i] = (struct group *)pair_latest(&pairs[i]);
        old_places[i] = pairs[i].reason ? all++ : i;
        if (pairs[i].reason)
            groups[old_places[i]] = (struct group *)pairs[i].before;
    }
    SCOPED(string_list) names = {0};
    name_groups(view, groups, all, width, &names);
    for (size_t i = 0; i < count; i++) {
        string_list_add(now, names.items[i]);
        if (before)
            string_list_add(before, names.items[old_places[i]]);
    }
}

char *finding_title(const struct finding *finding)
{
    const char *end = strstr(finding->text, ". ");
    size_t length = end ? (size_t)(end - finding->text) : strlen(finding->text);
    return copy_bytes(finding->text, length - (length > 0 && finding->text[length - 1] == '.'));
}

static void note_renames(const struct comparison *comparison, size_t limit, struct string_list *notes)
{
    OWNED struct group_pair *renamed = NULL;
    size_t count = 0, more = 0;
    for (size_t i = 0; i < comparison->groups.count; i++) {
        if (comparison->groups.items[i].reason && count < limit)
            *APPEND(renamed, count) = comparison->groups.items[i];
        else
            more += comparison->groups.items[i].reason != NULL;
    }
    SCOPED(string_list) now = {0}, before = {0};
    name_pairs(comparison->report->view, renamed, count, SENTENCE_NAME_WIDTH, &now, &before);
    for (size_t i = 0; i < count; i++)
        string_list_take(notes, format_string("%s is paired with the baseline's %s%s%s.", now.items[i], before.items[i],
                                              *renamed[i].reason == '-' ? " by " : ": ", renamed[i].reason));
    if (more > 0)
        string_list_take(notes, format_string("%s more are paired under other names.", quantity(more, "").text));
}

void add_comparison_notes(const struct comparison *comparison, size_t count, size_t renames_told,
                          struct string_list *notes)
{
    bool has_new = false, has_gone = false, has_single = false;
    for (const struct group_pair *pair = comparison->groups.items; pair < comparison->groups.items + count; pair++) {
        has_new |= !pair->before;
        has_gone |= !pair->now;
        has_single |= pair->before && pair->now && (pair->before->calls == 1 || pair->now->calls == 1);
    }
    note_renames(comparison, renames_told, notes);
    if (has_new && has_gone && comparison->report->view->grouping == GROUP_BY_KERNEL)
        string_list_add(notes, "If a new kernel replaces one that is gone, --match OLD=NEW compares the two.");
    if (has_single)
        string_list_add(notes, "One dispatch has no spread, so it cannot tell small changes from noise: times up to a "
                               "quarter apart are unclear. Repeat the kernel to settle them.");
}

const char *change_words(struct renderer *out, struct change change)
{
    if (change.certainty == CHANGE_UNMEASURED)
        return "-";
    const char *doubt = change.certainty == CHANGE_NOISE     ? " (noise)"
                        : change.certainty == CHANGE_UNCLEAR ? " (unclear)"
                                                             : "";
    return render_words(out, "%s%s", quantity_change(change.before, change.now).text, doubt);
}

static void put_pair(struct renderer *out, const struct view *view, const struct group_pair *pair, const char *name)
{
    const struct group *before = pair->before, *now = pair->now;
    const char *calls = NULL, *mark = (now && now->flagged > 0) || (before && before->flagged > 0) ? "*" : "";
    if (before && now && before->calls != now->calls)
        calls = render_words(out, "%s -> %s", quantity(before->calls, "").text, quantity(now->calls, "").text);
    const char *lack = now ? "new" : "gone";
    RENDER_ROW(out, {.heading = view->heading, AS_TEXT(render_words(out, "%s%s", name, mark))},
               {.heading = "Calls", AS_NUMBER(pair_latest(pair)->calls), .unit = "", .shown = calls},
               {.heading = "Mean before", AS_NUMBER(pair->time.before), .unit = "ns"},
               {.heading = "Mean now", AS_NUMBER(pair->time.now), .unit = "ns"},
               {.heading = "Change", .shown = before && now ? change_words(out, pair->time) : lack},
               {.heading = "Total now", AS_NUMBER(group_total_time(now)), .unit = "ns"});
}

/* Leaves the table open. */
static void put_pairs(struct renderer *out, const struct comparison *comparison, size_t count, size_t width)
{
    SCOPED(string_list) names = {0};
    name_pairs(comparison->report->view, comparison->groups.items, count, width, &names, NULL);
    render_table(out, NULL);
    for (size_t i = 0; i < count; i++)
        put_pair(out, comparison->report->view, &comparison->groups.items[i], names.items[i]);
}

static void show_pairs(struct renderer *out, const struct comparison *comparison, size_t count)
{
    size_t width = render_is_terminal(out) ? TERMINAL_NAME_WIDTH : MARKDOWN_NAME_WIDTH;
    put_pairs(out, comparison, count, width);
    for (size_t excess; width > LEAST_NAME_WIDTH && (excess = render_excess(out)) > 0;) {
        render_discard(out);
        width = width > LEAST_NAME_WIDTH + excess ? width - excess : LEAST_NAME_WIDTH;
        put_pairs(out, comparison, count, width);
    }
    render_end(out);
}

static void note_unlisted(const struct pairs *pairs, size_t listed, struct string_list *notes)
{
    static const char *const words[] = {"slower", "faster", "new", "gone", "without a clear change"};
    enum { SLOWER, FASTER, NEW, GONE, OTHER };
    size_t counts[COUNT_OF(words)] = {0};
    for (const struct group_pair *pair = pairs->items + listed; pair < pairs->items + pairs->count; pair++)
        if (!pair->before || !pair->now)
            counts[pair->now ? NEW : GONE]++;
        else
            counts[pair->time.certainty != CHANGE_REAL  ? OTHER
                   : pair->time.now > pair->time.before ? SLOWER
                                                        : FASTER]++;
    SCOPED(text) parts = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (counts[i] > 0)
            text_format(&parts, "%s%s %s", parts.length ? ", " : "", quantity(counts[i], "").text, words[i]);
    if (listed < pairs->count)
        string_list_take(notes, format_string("--all lists %s more: %s.", quantity(pairs->count - listed, "").text,
                                              text_string(&parts)));
}

static void tell_verdicts(const struct comparison *comparison, size_t count, struct string_list *lines)
{
    SCOPED(string_list) names = {0};
    name_pairs(comparison->report->view, comparison->groups.items, count, SENTENCE_NAME_WIDTH, &names, NULL);
    for (size_t i = 0; i < count; i++) {
        const struct group_pair *pair = &comparison->groups.items[i];
        if (!pair->before || !pair->now)
            continue;
        const char *before = bound_word(comparison->baseline, pair->before);
        const char *now = bound_word(comparison->report, pair->now);
        if (strcmp(before, now) != 0)
            string_list_take(lines, format_string("%s: the verdict went from %s to %s.", names.items[i], before, now));
    }
}

static void tell_findings(const struct comparison *comparison, enum finding_fate fate, const char *lead,
                          const char *ending, struct string_list *lines)
{
    for (size_t i = 0; i < comparison->finding_count; i++) {
        const struct finding_change *change = &comparison->findings[i];
        if (change->fate != fate)
            continue;
        OWNED char *title = finding_title(change->finding);
        OWNED char *name = change->pair
                               ? report_kernel_name(comparison->report, change->pair->now->name, SENTENCE_NAME_WIDTH)
                               : copy_string("the run");
        string_list_take(lines, format_string("%s in %s: %s%s.", lead, name, title, ending));
    }
}

static void show_causes(struct renderer *out, const struct comparison *comparison, size_t count, bool shows_all)
{
    SCOPED(string_list) lines = {0};
    tell_findings(comparison, FINDING_MENDED, "Mended", "", &lines);
    tell_findings(comparison, FINDING_NEW, "New", "", &lines);
    tell_verdicts(comparison, count, &lines);
    tell_findings(comparison, FINDING_UNCHECKED, "Not judged again", ", which the baseline had", &lines);
    if (lines.count == 0)
        return;
    render_break(out);
    render_note(out, NOTE_HEADING(3), "What changed");
    size_t shown = shows_all || lines.count <= CAUSES_SHOWN + 1 ? lines.count : CAUSES_SHOWN;
    for (size_t i = 0; i < shown; i++)
        render_note(out, NOTE_ITEM, "%s", lines.items[i]);
    if (shown < lines.count)
        render_note(out, NOTE_ITEM, "And %zu more, which --all lists.", lines.count - shown);
}

void show_comparison_prose(struct renderer *out, const struct presentation *presentation)
{
    const struct comparison *comparison = presentation->comparison;
    bool shows_all = presentation->shows_all;
    size_t count = shows_all || comparison->groups.count <= PAIRS_SHOWN + 1 ? comparison->groups.count : PAIRS_SHOWN;
    if (count == 0)
        return;
    show_pairs(out, comparison, count);
    SCOPED(string_list) notes = {0};
    note_unlisted(&comparison->groups, count, &notes);
    add_comparison_notes(comparison, count, shows_all ? SIZE_MAX : RENAMES_SHOWN, &notes);
    if (notes.count > 0)
        render_break(out);
    for (size_t i = 0; i < notes.count; i++)
        render_note(out, NOTE_SENTENCE, "%s", notes.items[i]);
    show_causes(out, comparison, count, shows_all);
    show_changed_figures(out, presentation, count);
}
