#include "cli/views/figure_tables.h"

#include "cli/render/quantity.h"
#include "cli/render/width.h"
#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_COLUMNS = 5,
    GROUPS_COMPARED = 3,
    FEW_COUNTERS = 12,
    LABEL_WIDTH = 36,
    COMPARED_LABEL_WIDTH = 28,
    LEAST_NAME_WIDTH = 11,
    MARKDOWN_NAME_WIDTH = 24,
    CHANGE_PERCENT_SHOWN = 1,
};

struct tables {
    const struct printer *printer;
    const struct presentation *presentation;
    const struct report *report;
    bool *is_wanted; /* for each measure */
    size_t hidden_counters;
    bool has_sampled, has_uncovered, has_estimate; /* which marks need explaining */
};

static bool feeds_a_metric(const struct measures *measures, const struct measure *counter)
{
    for (size_t i = 0; i < measures->count && measures->items[i].kind != MEASURE_COUNTER; i++)
        if (measures->items[i].metric && metric_uses(measures->items[i].metric, counter->index))
            return true;
    return false;
}

/* A recorded ratio whose counters are there too. Its mean would contradict the ratio of their totals. */
static bool is_superseded(const struct measures *measures, const struct measure *counter)
{
    for (size_t i = 0; i < measures->count && measures->items[i].kind != MEASURE_COUNTER; i++)
        if (measures->items[i].metric && metric_mentions(measures->items[i].metric, counter->key))
            return !feeds_a_metric(measures, counter);
    return false;
}

/* A few counters were asked for by name, and are shown. Of a preset's many, the metrics speak for most. */
static void choose_measures(struct tables *tables)
{
    const struct measures *measures = &tables->report->measures;
    size_t counters = tables->report->description->counter_count, unused = 0;
    bool shows_all = tables->presentation->shows_all;
    tables->is_wanted = allocate(measures->count, sizeof *tables->is_wanted);
    for (size_t i = 0; i < measures->count; i++) {
        const struct measure *measure = &measures->items[i];
        bool is_unused =
            measure->kind == MEASURE_COUNTER && !feeds_a_metric(measures, measure) && !is_superseded(measures, measure);
        tables->is_wanted[i] = shows_all || measure->kind == MEASURE_METRIC || is_unused;
        unused += is_unused;
    }
    for (size_t i = measures->count - counters; i < measures->count && !shows_all; i++) {
        tables->is_wanted[i] = counters <= FEW_COUNTERS ? !is_superseded(measures, &measures->items[i])
                                                        : tables->is_wanted[i] && unused <= FEW_COUNTERS;
        tables->hidden_counters += !tables->is_wanted[i];
    }
}

static void add_label(struct grid *grid, const struct measure *measure, const char **section, size_t width)
{
    if (!*section || strcmp(*section, measure->section) != 0)
        grid_add_title(grid, *section = measure->section);
    bool tells_unit = measure->kind == MEASURE_COUNTER && *measure->unit && !unit_is_shown(measure->unit);
    char *whole = format_string("%s%s%s", measure->label, tells_unit ? ", " : "", tells_unit ? measure->unit : "");
    char *label = fit_to_width(text_width(whole) <= width ? whole : measure->label, width);
    grid_add(grid, "  %s", label);
    free(label);
    free(whole);
}

/* The dispatches behind each counter that covers the group, if that is one number; else all of its dispatches. */
static uint64_t common_measured(const struct report *report, const struct group *group)
{
    uint64_t common = 0;
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        struct figure figure;
        if (measure->kind != MEASURE_COUNTER || !measure_figure(measure, group, &figure) || figure.calls < group->calls)
            continue;
        if (common > 0 && figure.measured != common)
            return group->calls;
        common = figure.measured;
    }
    return common > 0 ? common : group->calls;
}

static void add_dispatches(struct grid *grid, const struct group *group, uint64_t measured)
{
    bool is_all = measured == group->calls;
    grid_add(grid, "%s%s%s", is_all ? "" : quantity(measured, "").text, is_all ? "" : " of ",
             quantity(group->calls, "").text);
}

/* Marks the figure unless its dispatches are those that the head of its column gives. */
static void add_figure(struct tables *tables, struct grid *grid, const struct measure *measure,
                       const struct group *group, uint64_t common)
{
    struct figure figure;
    if (!measure_figure(measure, group, &figure)) {
        grid_add(grid, "-");
        return;
    }
    struct quantity value = quantity(figure.value, measure->unit), measured = quantity(figure.measured, "");
    const char *about = figure.is_estimate ? "~" : "";
    tables->has_estimate |= figure.is_estimate;
    if (figure.calls < group->calls) {
        grid_add(grid, "[%s] %s%s", measured.text, about, value.text);
        tables->has_uncovered = true;
    } else if (figure.measured < group->calls && figure.measured != common) {
        grid_add(grid, "(%s) %s%s", measured.text, about, value.text);
        tables->has_sampled = true;
    } else {
        grid_add(grid, "%s%s", about, value.text);
    }
}

/* A metric that is zero throughout is mostly a unit that these kernels do not use. */
static bool is_worth_a_row(const struct tables *tables, const struct measure *measure,
                           const struct group *const *groups, size_t count)
{
    bool keeps_zero = tables->presentation->shows_all || measure->kind != MEASURE_METRIC ||
                      strstr(measure->key, "_rate") || tables->report->description->counter_count <= FEW_COUNTERS;
    struct figure figure;
    for (size_t i = 0; i < count; i++)
        if (measure_figure(measure, groups[i], &figure) && (keeps_zero || figure.value != 0))
            return true;
    return false;
}

static struct grid side_by_side(struct tables *tables, size_t first, size_t count, size_t name_width)
{
    const struct report *report = tables->report;
    const struct group *const *groups = (const struct group *const *)report->groups.items + first;
    struct grid grid = {.column_count = 1 + count, .text_columns = 1};
    struct string_list names = {0};
    name_some_groups(report->view, &report->groups, first, count, name_width, &names);
    grid_add(&grid, "Per dispatch");
    for (size_t i = 0; i < count; i++)
        grid_add(&grid, "%s%s", names.items[i], groups[i]->flagged > 0 ? "*" : "");
    string_list_destroy(&names);
    grid_add(&grid, "Dispatches");
    uint64_t common[MOST_COLUMNS];
    for (size_t i = 0; i < count; i++)
        add_dispatches(&grid, groups[i], common[i] = common_measured(report, groups[i]));
    const char *section = NULL;
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        if (!tables->is_wanted[i] || !is_worth_a_row(tables, measure, groups, count))
            continue;
        add_label(&grid, measure, &section, LABEL_WIDTH);
        for (size_t j = 0; j < count; j++)
            add_figure(tables, &grid, measure, groups[j], common[j]);
    }
    if (!section)
        string_list_destroy(&grid.cells);
    return grid;
}

/* Prints as many groups as fit, under names as long as fit, and returns how many that were. */
static size_t print_band(struct tables *tables, size_t first)
{
    size_t left = tables->report->groups.count - first, count = left < MOST_COLUMNS ? left : MOST_COLUMNS;
    bool is_markdown = tables->printer->is_markdown;
    for (size_t width = is_markdown ? MARKDOWN_NAME_WIDTH : TERMINAL_WIDTH / (count + 1);;) {
        struct tables trial = *tables;
        struct grid grid = side_by_side(&trial, first, count, width);
        if (is_markdown || grid_width(&grid) <= TERMINAL_WIDTH || (count == 1 && width == LEAST_NAME_WIDTH)) {
            *tables = trial;
            if (grid.cells.count > 0)
                print_grid(tables->printer, &grid);
            return count;
        }
        string_list_destroy(&grid.cells);
        width = width > LEAST_NAME_WIDTH ? width - 1 : TERMINAL_WIDTH / count--;
    }
}

/* Of the bandwidths, which all follow the time, one is enough. */
static bool is_compared(const struct tables *tables, size_t index)
{
    const struct measure *measure = &tables->report->measures.items[index];
    if (!tables->presentation->shows_all && measure->kind == MEASURE_METRIC && strstr(measure->key, "bandwidth"))
        return strcmp(measure->key, "memory_bandwidth") == 0;
    return tables->is_wanted[index] || measure->kind == MEASURE_LAUNCH;
}

static void print_comparison(struct tables *tables, size_t place, const struct group *before)
{
    const struct report *report = tables->report, *baseline = tables->presentation->baseline;
    const struct group *group = report->groups.items[place];
    struct grid grid = {.column_count = 4, .text_columns = 1};
    struct string_list name = {0};
    name_some_groups(report->view, &report->groups, place, 1, COMPARED_LABEL_WIDTH, &name);
    grid_add(&grid, "%s%s", name.items[0], group->flagged + before->flagged > 0 ? "*" : "");
    grid_add(&grid, "Baseline");
    grid_add(&grid, "Now");
    grid_add(&grid, "Change");
    uint64_t common_before = common_measured(baseline, before), common_now = common_measured(report, group);
    grid_add(&grid, "Dispatches");
    add_dispatches(&grid, before, common_before);
    add_dispatches(&grid, group, common_now);
    grid_add(&grid, "%s", "");
    const char *section = NULL;
    size_t unchanged = 0;
    for (size_t i = 0; i < report->measures.count; i++) {
        const struct measure *measure = &report->measures.items[i];
        const struct measure *old = measures_find(&baseline->measures, measure->key, measure->kind == MEASURE_COUNTER);
        struct figure now, then;
        if (!is_compared(tables, i) || !measure_figure(measure, group, &now) || !measure_figure(old, before, &then))
            continue;
        if (!tables->presentation->shows_all &&
            100 * fabsl(now.value - then.value) <= CHANGE_PERCENT_SHOWN * fabsl(then.value)) {
            unchanged++;
            continue;
        }
        add_label(&grid, measure, &section, COMPARED_LABEL_WIDTH);
        add_figure(tables, &grid, old, before, common_before);
        add_figure(tables, &grid, measure, group, common_now);
        grid_add(&grid, "%s", quantity_change(then.value, now.value).text);
    }
    if (section)
        print_grid(tables->printer, &grid);
    if (unchanged > 0) {
        if (!section || tables->printer->is_markdown)
            print_break(tables->printer);
        print_line(tables->printer, LINE_PLAIN, "%zu %sfigure%s of %s within %d%% of the baseline.", unchanged,
                   section ? "more " : "", plural(unchanged), name.items[0], CHANGE_PERCENT_SHOWN);
    }
    string_list_destroy(&grid.cells);
    string_list_destroy(&name);
}

static void print_legend(const struct tables *tables, size_t hidden_groups)
{
    struct text more = {0};
    if (hidden_groups > 0)
        text_format(&more, "the figures of %s more %s%s", quantity(hidden_groups, "").text, tables->report->view->name,
                    plural(hidden_groups));
    if (tables->hidden_counters > 0)
        text_format(&more, "%s%zu counter%s", more.length ? ", and " : "", tables->hidden_counters,
                    plural(tables->hidden_counters));
    if (more.length > 0 || tables->has_sampled || tables->has_uncovered || tables->has_estimate)
        print_break(tables->printer);
    if (tables->has_sampled)
        print_line(tables->printer, LINE_PLAIN, "(n): measured in n dispatches, which stand for all of their shape.");
    if (tables->has_uncovered)
        print_line(tables->printer, LINE_PLAIN, "[n]: measured in n dispatches, and never in some launch shapes.");
    if (tables->has_estimate)
        print_line(tables->printer, LINE_PLAIN,
                   "~: an estimate, since the dispatches that were measured did unlike work.");
    if (more.length > 0)
        print_line(tables->printer, LINE_PLAIN, "--all adds %s.", text_string(&more));
    text_destroy(&more);
}

void print_figure_tables(const struct printer *printer, const struct presentation *presentation)
{
    const struct report *report = presentation->report;
    if (report->groups.count == 0 ||
        (report->description->counter_count == 0 && !presentation->shows_all && !presentation->baseline))
        return;
    struct tables tables = {printer, presentation, .report = report};
    choose_measures(&tables);
    size_t done = 0, limit = presentation->shows_all ? SIZE_MAX : presentation->baseline ? GROUPS_COMPARED : 1;
    for (size_t printed = 0; done < report->groups.count && printed < limit; output_file_flush(presentation->output)) {
        if (!presentation->baseline) {
            done += print_band(&tables, done);
            printed++;
            continue;
        }
        const struct group *before = report_find_group(presentation->baseline, report->groups.items[done]->name);
        if (before) {
            print_comparison(&tables, done, before);
            printed++;
        }
        done++;
    }
    print_legend(&tables, report->groups.count - done);
    free(tables.is_wanted);
}
