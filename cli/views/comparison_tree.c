/* The comparison for programs, and for the page. */
#include "cli/views/comparison_views.h"

#include "cli/analysis/report/bound.h"
#include "cli/render/quantity.h"
#include "common/memory.h"

#include <math.h>

enum { SHORT_NAME_WIDTH = 48, RENAMES_TOLD = 20 };

static const char *const certainties[] = {[CHANGE_UNMEASURED] = "unmeasured",
                                          [CHANGE_NONE] = "same",
                                          [CHANGE_NOISE] = "noise",
                                          [CHANGE_UNCLEAR] = "unclear",
                                          [CHANGE_REAL] = "real"};

static void put_change(struct renderer *out, const char *key, struct change change, enum better_way way)
{
    bool is_measured = change.certainty != CHANGE_UNMEASURED;
    double percent = change.now == change.before ? 0 : 100 * (change.now - change.before) / fabs(change.before);
    struct quantity text = is_measured ? quantity_change(change.before, change.now) : (struct quantity){""};
    render_object(out, key);
    RENDER(out, {"baseline", AS_NUMBER(change.before)}, {"value", AS_NUMBER(change.now)},
           {"change_percent", AS_NUMBER(percent)}, {"text", AS_TEXT(is_measured ? text.text : NULL)},
           {"certainty", AS_TEXT(certainties[change.certainty])});
    if (change.certainty == CHANGE_REAL && way != BETTER_NEITHER)
        RENDER(out, {"better", AS_FLAG((change.now > change.before) == (way == BETTER_HIGHER))});
    else
        RENDER(out, {"better", AS_TEXT(NULL)});
    render_end(out);
}

static void put_changes(struct renderer *out, const struct comparison *comparison, const struct group_pair *pair,
                        bool counters)
{
    const struct measures *measures = &comparison->report->measures;
    render_object(out, counters ? "counters" : "metrics");
    for (const struct measure *measure = measures->items; measure < measures->items + measures->count; measure++) {
        if ((measure->kind == MEASURE_COUNTER) != counters)
            continue;
        struct change change = figure_change(comparison->noise, measure, pair->before, pair->now);
        if (change.certainty != CHANGE_UNMEASURED)
            put_change(out, measure->key, change, figure_better_way(comparison->noise, measure));
    }
    render_end(out);
}

static const char *status_of(const struct group_pair *pair)
{
    if (!pair->before || !pair->now)
        return pair->now ? "new" : "gone";
    if (pair->time.certainty == CHANGE_REAL)
        return pair->time.now > pair->time.before ? "slower" : "faster";
    return certainties[pair->time.certainty];
}

static void put_side(struct renderer *out, const char *const keys[static 5], const struct report *report,
                     const struct group *group, const char *short_name)
{
    RENDER(out, {keys[0], AS_TEXT(group ? group->name : NULL)}, {keys[1], AS_TEXT(group ? short_name : NULL)},
           {keys[2], AS_NUMBER(group ? (long double)group->calls : NAN)}, {keys[3], AS_NUMBER(group_total_time(group))},
           {keys[4], AS_TEXT(group ? bound_word(report, group) : NULL)});
}

static void put_pairs(struct renderer *out, const struct comparison *comparison, size_t byte_limit)
{
    static const char *const keys[] = {"name", "short_name", "calls", "total_time", "bound"};
    static const char *const baseline_keys[] = {"baseline_name", "baseline_short_name", "baseline_calls",
                                                "baseline_total_time", "baseline_bound"};
    SCOPED(string_list) now = {0}, before = {0};
    name_pairs(comparison->report->view, comparison->groups.items, comparison->groups.count, SHORT_NAME_WIDTH, &now,
               &before);
    render_table(out, "pairs");
    for (size_t i = 0, start = render_size(out); i < comparison->groups.count; i++) {
        const struct group_pair *pair = &comparison->groups.items[i];
        render_object(out, NULL);
        put_side(out, keys, comparison->report, pair->now, now.items[i]);
        put_side(out, baseline_keys, comparison->baseline, pair->before, before.items[i]);
        RENDER(out, {"paired_by", AS_TEXT(pair->reason)}, {"status", AS_TEXT(status_of(pair))},
               {"effect_ns", AS_NUMBER(pair->effect_ns)});
        put_change(out, "time", pair->time, BETTER_LOWER);
        if (render_size(out) - start < byte_limit) {
            put_changes(out, comparison, pair, false);
            put_changes(out, comparison, pair, true);
        }
        render_end(out);
    }
    render_end(out);
}

static void put_finding_changes(struct renderer *out, const struct comparison *comparison)
{
    static const char *const fates[] = {[FINDING_MENDED] = "mended",
                                        [FINDING_NEW] = "new",
                                        [FINDING_REMAINS] = "remains",
                                        [FINDING_UNCHECKED] = "unchecked"};
    render_table(out, "findings");
    for (size_t i = 0; i < comparison->finding_count; i++) {
        const struct finding_change *change = &comparison->findings[i];
        const char *kernel = change->pair ? change->pair->now->name : NULL;
        OWNED char *name = kernel ? report_kernel_name(comparison->report, kernel, SHORT_NAME_WIDTH) : NULL;
        OWNED char *title = finding_title(change->finding);
        RENDER_ROW(out, {"kind", AS_TEXT(change->finding->kind)}, {"fate", AS_TEXT(fates[change->fate])},
                   {"kernel", AS_TEXT(kernel)}, {"short_name", AS_TEXT(name)}, {"title", AS_TEXT(title)},
                   {"text", AS_TEXT(change->finding->text)});
    }
    render_end(out);
}

void show_comparison_member(struct renderer *out, const struct comparison *comparison, size_t byte_limit)
{
    if (!comparison)
        return;
    SCOPED(string_list) notes = {0};
    add_comparison_notes(comparison, comparison->groups.count, RENAMES_TOLD, &notes);
    render_object(out, "comparison");
    RENDER(out, {"notes", AS_LIST(&notes)});
    put_pairs(out, comparison, byte_limit);
    put_finding_changes(out, comparison);
    render_end(out);
}
