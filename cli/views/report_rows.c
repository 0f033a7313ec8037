/* The report with a row for each figure, so that its columns do not depend on the counters. */
#include "cli/views/views.h"

#include "cli/analysis/report/bound.h"
#include "cli/analysis/report/comparison.h"
#include "cli/views/breakdown_views.h"
#include "cli/views/section_tables.h"
#include "common/memory.h"

#include <math.h>

struct figure_row {
    const char *by, *name, *key, *unit;
    const struct group *group; /* or NULL */
    struct figure now, before; /* absent where nothing was measured */
};

struct sheet {
    struct renderer *out;
    const struct report *report, *baseline;
    char *products;
    bool *is_chosen, *is_chosen_before; /* for each measure of the report, and of the baseline */
    const char *bound, *baseline_name;  /* of the group at hand; or NULL */
    bool has_draws;
};

static long double if_measured(struct figure figure, long double value)
{
    return figure.measured > 0 ? value : NAN;
}

static void put_cells(const struct sheet *sheet, struct figure_row row)
{
    const struct report *baseline = sheet->baseline;
    long double now = if_measured(row.now, row.now.value), before = if_measured(row.before, row.before.value);
    RENDER(sheet->out, {"by", AS_TEXT(row.by)}, {"name", AS_TEXT(row.name)}, {"metric", AS_TEXT(row.key)},
           {"value", AS_NUMBER(now)}, {"unit", AS_TEXT(row.unit)},
           {"measured", AS_NUMBER(if_measured(row.now, row.now.measured))},
           {"calls", AS_NUMBER(row.group ? if_measured(row.now, row.now.calls) : NAN)},
           {"flagged", AS_NUMBER(row.group ? (long double)row.group->flagged : NAN)},
           {"partial", AS_FLAG(sheet->report->gaps.count > 0 || (baseline && baseline->gaps.count > 0))},
           {"device", AS_TEXT(sheet->products)});
    if (baseline)
        RENDER(sheet->out, {"baseline", AS_NUMBER(before)},
               {"baseline_measured", AS_NUMBER(if_measured(row.before, row.before.measured))},
               {"change_percent", AS_NUMBER(100 * (now - before) / fabsl(before))});
    RENDER(sheet->out, {"estimate", AS_FLAG(row.now.is_estimate || row.before.is_estimate)},
           {"bound", AS_TEXT(sheet->bound)});
    if (baseline)
        RENDER(sheet->out, {"baseline_name", AS_TEXT(sheet->baseline_name)});
    if (sheet->has_draws)
        RENDER(sheet->out, {"margin", AS_NUMBER(row.now.is_drawn ? row.now.margin : NAN)});
    render_end(sheet->out);
}

static void put_row(const struct sheet *sheet, struct figure_row row)
{
    if (row.now.measured == 0 && row.before.measured == 0)
        return;
    render_object(sheet->out, NULL);
    put_cells(sheet, row);
}

static struct figure calls_of(const struct group *group)
{
    return group ? (struct figure){group->calls, .calls = group->calls, .measured = group->calls} : (struct figure){0};
}

static struct figure share_of(const struct report *report, const struct group *group)
{
    if (!group || isnan(report_share(report, group)))
        return (struct figure){0};
    return (struct figure){report_share(report, group), .calls = group->times.count, .measured = group->times.count};
}

/* Of the findings of that kind in a kernel or one of its launch shapes. */
static struct figure saving_of(const struct report *report, const struct group *group, const char *kind)
{
    struct figure sum = {0};
    for (const struct finding *finding = report->findings; finding < report->findings + report->finding_count;
         finding++) {
        const struct group *part = finding->part;
        if (part && (part == group || part->whole == group) && strcmp(finding->kind, kind) == 0) {
            sum.value += finding->saving_ns;
            sum.measured = sum.calls += part->calls;
        }
    }
    return sum;
}

static void put_savings(const struct sheet *sheet, const struct group *group)
{
    const struct report *report = sheet->report;
    SCOPED(string_list) kinds = {0};
    for (size_t i = 0; i < report->finding_count; i++)
        string_list_add_once(&kinds, report->findings[i].kind);
    for (size_t i = 0; i < kinds.count; i++) {
        OWNED char *key = format_string("saving:%s", kinds.items[i]);
        put_row(sheet, (struct figure_row){report->view->name, group->name, key, "ns", group,
                                           .now = saving_of(report, group, kinds.items[i])});
    }
}

static void put_group(const struct sheet *whole, const struct group *now, const struct group *before)
{
    struct sheet own = *whole, *sheet = &own;
    sheet->bound = now ? bound_word(whole->report, now) : NULL;
    sheet->baseline_name = before ? before->name : NULL;
    const struct report *report = sheet->report, *baseline = sheet->baseline;
    const char *by = report->view->name, *name = now ? now->name : sheet->baseline_name;
    put_row(sheet, (struct figure_row){by, name, "calls", "dispatches", now, calls_of(now), calls_of(before)});
    put_row(sheet,
            (struct figure_row){by, name, "time_share", "%", now, share_of(report, now), share_of(baseline, before)});
    if (now)
        put_savings(sheet, now);
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        if (!sheet->is_chosen[i])
            continue;
        put_row(sheet, (struct figure_row){
                           by, name, measure->key, measure->unit, now, measure_figure(measure, now),
                           measure_figure(baseline ? measures_find(&baseline->measures, measure) : NULL, before)});
    }
    for (size_t i = 0; baseline && i < baseline->measures.count; i++) {
        const struct measure *old = &baseline->measures.items[i];
        if (sheet->is_chosen_before[i] && !measures_find(&report->measures, old))
            put_row(sheet,
                    (struct figure_row){by, name, old->key, old->unit, now, .before = measure_figure(old, before)});
    }
}

static struct figure reading_of(const struct run_reading *reading)
{
    return reading ? (struct figure){reading->value, .measured = reading->passes} : (struct figure){0};
}

static void put_run_measure(const struct sheet *sheet, const struct run_measure *measure)
{
    const struct run_measure *old = sheet->baseline ? whole_run_find(&sheet->baseline->run, measure->key) : NULL;
    for (const struct run_reading *now = measure->readings; now < measure->readings + measure->reading_count; now++)
        put_row(sheet,
                (struct figure_row){measure->is_per_host ? "host" : "run", now->owner, measure->key, measure->unit,
                                    NULL, reading_of(now), reading_of(run_measure_find(old, now->owner))});
}

/* Either may be NaN. */
static void put_pair(const struct sheet *sheet, struct figure_row row, long double now, long double before)
{
    row.now = (struct figure){now, .measured = !isnan(now)};
    row.before = (struct figure){before, .measured = !isnan(before)};
    put_row(sheet, row);
}

/* The baseline's in the same place, if that has the same rank. */
static const struct wall_split *earlier_split(const struct sheet *sheet, size_t place)
{
    const struct breakdown *old = sheet->baseline ? &sheet->baseline->breakdown : NULL;
    return old && place < old->process_count &&
                   old->processes[place].rank.count == sheet->report->breakdown.processes[place].rank.count
               ? &old->processes[place].split
               : NULL;
}

static void put_wall_times(const struct sheet *sheet)
{
    const struct breakdown *breakdown = &sheet->report->breakdown;
    for (size_t i = 0; i < breakdown->process_count; i++) {
        const struct wall_split *now = &breakdown->processes[i].split, *old = earlier_split(sheet, i);
        struct figure_row row = {"wall", breakdown->processes[i].name, "wall_time", .unit = "ns"};
        put_pair(sheet, row, now->wall, old ? old->wall : NAN);
        for (enum wall_part part = 0; part < WALL_PART_COUNT; part++) {
            row.key = wall_part_key(part);
            put_pair(sheet, row, breakdown_part(breakdown, now, part),
                     old ? breakdown_part(&sheet->baseline->breakdown, old, part) : NAN);
        }
    }
    if (breakdown->process_count > 0 && breakdown->has_hip)
        put_pair(sheet, (struct figure_row){"own_code", "", "gpu_idle_time", .unit = "ns"}, breakdown->total.own_code,
                 NAN);
}

static const struct activity *earlier_activity(const struct sheet *sheet, const struct activity *now)
{
    static const struct activity none = {.total_ns = NAN};
    const struct activities *old = sheet->baseline ? &sheet->baseline->breakdown.activities : NULL;
    const struct activity *found =
        old && now->kind == RECORD_RANGE ? activities_find_range(old, now->name, strlen(now->name)) : NULL;
    for (size_t i = 0; old && now->kind != RECORD_RANGE && !found && i < old->count; i++)
        found = old->items[i].kind == now->kind && strcmp(old->items[i].name, now->name) == 0 ? &old->items[i] : NULL;
    return found ? found : &none;
}

static void put_activity(const struct sheet *sheet, const struct activity *now)
{
    const struct activity *old = earlier_activity(sheet, now);
    bool is_range = now->kind == RECORD_RANGE;
    const struct {
        const char *key, *unit;
        long double now, before;
    } figures[] = {
        {is_range ? "ranges" : "count", is_range ? "ranges" : "calls", now->calls,
         old->name ? (long double)old->calls : NAN},
        {is_range ? "inclusive_time" : "time", "ns", now->total_ns, old->total_ns},
        {"bytes", "bytes", cell_or_nan(now->bytes), cell_or_nan(old->bytes)},
        {"bytes_received", "bytes", cell_or_nan(now->bytes_received), cell_or_nan(old->bytes_received)},
        {"gpu_idle_time", "ns", now->idle_ns > 0 ? now->idle_ns : NAN, old->idle_ns > 0 ? old->idle_ns : NAN},
    };
    const char *by =
        is_range && sheet->report->view->grouping == GROUP_BY_REGION ? "region" : kind_specs[now->kind].key;
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        put_pair(sheet, (struct figure_row){by, now->name, figures[i].key, .unit = figures[i].unit}, figures[i].now,
                 figures[i].before);
}

static void put_activities(const struct sheet *sheet)
{
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
        SCOPED(activity_list) list = activities_of_kind(&sheet->report->breakdown.activities, kind);
        for (size_t i = 0; i < list.count; i++)
            put_activity(sheet, list.items[i]);
    }
}

void show_report_rows(struct renderer *out, const struct presentation *presentation)
{
    const struct report *report = presentation->report, *baseline = presentation->baseline;
    OWNED char *products = report_products(report);
    OWNED bool *now = choose_by_section(presentation, report);
    OWNED bool *before = baseline ? choose_by_section(presentation, baseline) : NULL;
    struct sheet sheet = {out, report, baseline, products, .is_chosen = now, .is_chosen_before = before};
    for (size_t i = 0; i < report->groups.count; i++)
        sheet.has_draws |= group_has_draws(report->groups.items[i]);
    render_table(out, NULL);
    render_header(out);
    put_cells(&sheet, (struct figure_row){0});
    const struct comparison *comparison = presentation->comparison;
    for (size_t i = 0; !comparison && i < report->groups.count; i++)
        put_group(&sheet, report->groups.items[i], NULL);
    for (size_t i = 0; comparison && i < comparison->groups.count; i++)
        put_group(&sheet, comparison->groups.items[i].now, comparison->groups.items[i].before);
    for (size_t i = 0; i < report->run.measure_count; i++)
        put_run_measure(&sheet, &report->run.measures[i]);
    /* Unless more was traced or asked for, every row is about a group or a total of the run. */
    bool has_more = breakdown_is_traced(&report->breakdown) || presentation->shows_all;
    if (has_more || view_is_of_processes(report->view))
        put_wall_times(&sheet);
    if (has_more || report->view->grouping == GROUP_BY_REGION)
        put_activities(&sheet);
}
