/* The report with a row for each figure, so that its columns do not depend on the counters. */
#include "cli/views/report_views.h"
#include "record/cell.h"
#include "writers/csv.h"

#include <math.h>
#include <stdlib.h>

struct row {
    const char *by, *name, *key, *unit;
    const struct group *group; /* or NULL */
    struct figure now, before; /* absent where nothing was measured */
};

struct sheet {
    const struct presentation *presentation;
    char *products;
};

static void add_number(struct text *out, bool is_there, long double value)
{
    struct cell cell = is_there ? exact_cell(value) : (struct cell){.kind = CELL_EMPTY};
    text_append_char(out, ',');
    csv_append_cell(out, &cell);
}

static void add_text(struct text *out, const char *string)
{
    text_append_char(out, ',');
    csv_append_text(out, string);
}

static void write_row(const struct sheet *sheet, struct row row)
{
    const struct report *report = sheet->presentation->report, *baseline = sheet->presentation->baseline;
    struct text *out = &sheet->presentation->output->text;
    bool has_now = row.now.measured > 0, has_before = row.before.measured > 0;
    if (!has_now && !has_before)
        return;
    text_append(out, row.by);
    add_text(out, row.name);
    add_text(out, row.key);
    add_number(out, has_now, row.now.value);
    add_text(out, row.unit);
    add_number(out, has_now, row.now.measured);
    add_number(out, has_now && row.group, row.now.calls);
    add_number(out, row.group, row.group ? row.group->flagged : 0);
    add_text(out, report->gaps.count > 0 || (baseline && baseline->gaps.count > 0) ? "yes" : "no");
    add_text(out, sheet->products);
    if (baseline) {
        add_number(out, has_before, row.before.value);
        add_number(out, has_before, row.before.measured);
        bool has_change = has_now && has_before && row.before.value != 0;
        add_number(out, has_change,
                   has_change ? 100 * (row.now.value - row.before.value) / fabsl(row.before.value) : 0);
    }
    add_text(out, row.now.is_estimate || row.before.is_estimate ? "yes" : "no");
    text_append_char(out, '\n');
}

static struct figure figure_of(const struct measure *measure, const struct group *group)
{
    struct figure figure;
    return measure_figure(measure, group, &figure) ? figure : (struct figure){0};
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

static const struct measure *counterpart(const struct report *report, const struct measure *measure)
{
    return report ? measures_find(&report->measures, measure->key, measure->kind == MEASURE_COUNTER) : NULL;
}

static void write_group(const struct sheet *sheet, const char *name)
{
    const struct report *report = sheet->presentation->report, *baseline = sheet->presentation->baseline;
    const struct group *now = report_find_group(report, name), *before = report_find_group(baseline, name);
    const char *by = report->view->name;
    write_row(sheet, (struct row){by, name, "calls", "dispatches", now, calls_of(now), calls_of(before)});
    write_row(sheet, (struct row){by, name, "time_share", "%", now, share_of(report, now), share_of(baseline, before)});
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        write_row(sheet, (struct row){by, name, measure->key, measure->unit, now, figure_of(measure, now),
                                      figure_of(counterpart(baseline, measure), before)});
    }
    for (size_t i = 0; baseline && i < baseline->measures.count; i++) {
        const struct measure *measure = &baseline->measures.items[i];
        if (!counterpart(report, measure))
            write_row(sheet,
                      (struct row){by, name, measure->key, measure->unit, now, .before = figure_of(measure, before)});
    }
    output_file_flush(sheet->presentation->output);
}

static void write_run_measure(const struct sheet *sheet, const struct run_measure *measure)
{
    const struct report *baseline = sheet->presentation->baseline;
    const struct run_measure *old = baseline ? whole_run_find(&baseline->run, measure->key) : NULL;
    for (size_t i = 0; i < measure->reading_count; i++) {
        const struct run_reading *now = &measure->readings[i], *before = run_measure_find(old, now->owner);
        write_row(sheet, (struct row){measure->is_per_host ? "host" : "run", now->owner, measure->key, measure->unit,
                                      .now = {now->value, .measured = now->passes},
                                      .before = {before ? before->value : 0, .measured = before ? before->passes : 0}});
    }
}

void write_csv(const struct presentation *presentation)
{
    const struct report *report = presentation->report, *baseline = presentation->baseline;
    struct sheet sheet = {presentation, report_products(report)};
    text_format(&presentation->output->text,
                "by,name,metric,value,unit,measured,calls,flagged,partial,device%s,estimate\n",
                baseline ? ",baseline,baseline_measured,change_percent" : "");
    for (size_t i = 0; i < report->groups.count; i++)
        write_group(&sheet, report->groups.items[i]->name);
    for (size_t i = 0; baseline && i < baseline->groups.count; i++)
        if (!report_find_group(report, baseline->groups.items[i]->name))
            write_group(&sheet, baseline->groups.items[i]->name);
    for (size_t i = 0; i < report->run.measure_count; i++)
        write_run_measure(&sheet, &report->run.measures[i]);
    free(sheet.products);
}
