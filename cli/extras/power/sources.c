#include "cli/extras/power/sources.h"

#include "cli/analysis/aggregate.h"
#include "cli/analysis/vocabulary.h"
#include "cli/extras/mummi/mummi.h"
#include "cli/extras/power/table_of_runs.h"
#include "cli/formats/formats.h"
#include "cli/results/results.h"
#include "cli/results/runs/owner_totals.h"
#include "common/memory.h"
#include "common/paths.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#define COMMAND_COLUMN "command"

static double number_in(const struct cell *cell)
{
    return cell->kind == CELL_EMPTY ? NAN : (double)cell_value(cell);
}

static void set_named(struct frame *frame, const char *name, double value)
{
    if (!isnan(value))
        frame_set(frame, frame_find_or_add(frame, name), value);
}

static void set_if_empty(struct frame *frame, const char *name, double value)
{
    struct frame_column *column = frame_find_or_add(frame, name);
    if (isnan(frame_value(column, frame->row_count - 1)))
        frame_set(frame, column, value);
}

static void set_dispatch_group(struct frame *frame, enum field field, const struct record *dispatch)
{
    if (field < NUMBER_FIELD_COUNT && dispatch->numbers[field].kind == CELL_COUNT) {
        char digits[DECIMAL_DIGITS_MAX];
        size_t length = (size_t)(format_decimal(digits, dispatch->numbers[field].count) - digits);
        frame_set_group(frame, field_name(field), (struct slice){digits, length});
    } else if (field >= NUMBER_FIELD_COUNT && field < RECORD_FIELD_COUNT && record_text(dispatch, field)) {
        frame_set_group(frame, field_name(field), slice_of(record_text(dispatch, field)));
    }
}

/* Those of the names that the row has no number for, and that are metrics which the record allows. */
static void set_metrics(struct frame *frame, const struct string_list *names, struct vocabulary *vocabulary,
                        const struct record *record, enum metric_use use)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = target_column_name(frame, names->items[i]);
        const struct frame_column *column = frame_find(frame, name);
        /* A column that is spelt otherwise may be another thing: a CPU's CYCLES are not the metric `cycles`. */
        if (column && (strcmp(column->name, name) != 0 || !isnan(frame_value(column, frame->row_count - 1))))
            continue;
        double value;
        if (metric_of_sample(metric_find(vocabulary, name, use), (struct sample){.dispatch = record}, &value) ==
            FORMULA_OK)
            set_named(frame, name, value);
    }
}

static void warn_of_pollution(const struct results *results, uint64_t polluted, const char *consequence,
                              struct problems *problems)
{
    if (polluted > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s has %" PRIu64 " dispatch%s flagged " POLLUTING_FLAGS
                     ", whose counts may hold other work, so %s; run it with the GPU to itself",
                     results_describe(results)->path, polluted, polluted == 1 ? "" : "es", consequence);
}

static bool read_dispatches(struct frame *frame, struct results *results, const struct sources *sources,
                            struct problems *problems)
{
    const struct results_description *description = results_describe(results);
    struct frame_column *duration = frame_find_or_add(frame, DURATION_COLUMN);
    OWNED struct frame_column **columns = allocate(description->counter_count, sizeof *columns);
    for (size_t i = 0; i < description->counter_count; i++)
        columns[i] = frame_find_or_add(frame, description->counters[i].name);
    enum field group = sources->group ? field_of_column(sources->group) : FIELD_KERNEL;
    struct vocabulary *vocabulary = vocabulary_create(results, NULL, NULL);

    const struct record *dispatch;
    enum results_status status;
    uint64_t polluted = 0;
    while ((status = results_next(results, &dispatch)) == RESULTS_RECORD) {
        if (dispatch_is_polluted(dispatch)) {
            polluted++;
            continue;
        }
        if (!frame_add_row(frame, description->path, problems))
            break;
        frame_set(frame, duration, dispatch->has_duration ? dispatch->duration_ns : NAN);
        for (size_t i = 0; i < description->counter_count; i++)
            frame_set(frame, columns[i], number_in(&dispatch->counters[i]));
        set_metrics(frame, sources->names, vocabulary, dispatch, FOR_DISPATCHES);
        set_dispatch_group(frame, group, dispatch);
    }
    warn_of_pollution(results, polluted, "those are left out", problems);
    vocabulary_destroy(vocabulary);
    return status == RESULTS_END;
}

/* Whether the column is one that only a whole run has, such as its power. */
static bool is_run_figure(const char *name)
{
    for (size_t i = 0; i < MUMMI_FIGURE_COUNT; i++)
        if (strcasecmp(name, mummi_figure_names[i]) == 0)
            return true;
    return strcasecmp(name, SECONDS_COLUMN) == 0;
}

static bool add_mummi_runs(struct frame *frame, const struct mummi_runs *runs, const char *path,
                           struct problems *problems)
{
    for (const struct mummi_run *run = runs->items; run < runs->items + runs->count; run++) {
        if (!frame_add_row(frame, path, problems))
            return false;
        /* Rates per cycle are the counts of a run of one cycle. */
        bool has_rates_alone =
            run->counts[MUMMI_CYCLES].kind == CELL_EMPTY && run->rates[MUMMI_CYCLES].kind != CELL_EMPTY;
        for (size_t i = 0; i < MUMMI_EVENT_COUNT; i++)
            set_named(frame, mummi_events[i], number_in(has_rates_alone ? &run->rates[i] : &run->counts[i]));
        for (size_t i = 0; i < MUMMI_EAMOMID; i++)
            set_named(frame, mummi_figure_names[i], number_in(&run->figures[i]));
        set_named(frame, SECONDS_COLUMN, number_in(&run->seconds));
    }
    return true;
}

/* Of the ranks and replay passes that counted the event. */
static double mean_count(const struct gathered_totals *ranks, const struct string_map_entry *event)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        const struct string_map_entry *found = string_map_find(&ranks->items[i].counts, event->key, event->length);
        sum += found ? (double)found->number : 0;
        count += found != NULL;
    }
    return sum / count;
}

/* The --run-counters that MuMMI has no column for, as one rank's mean like those that it has. */
static void set_other_run_counters(struct frame *frame, const struct process *processes, size_t count)
{
    SCOPED(gathered_totals) ranks = totals_gather(processes, count, TOTALS_OF_RANKS, NULL);
    for (size_t i = 0; i < ranks.count; i++) {
        const struct string_map *events = &ranks.items[i].counts;
        for (size_t j = 0; j < events->count; j++)
            set_if_empty(frame, events->entries[j].key, mean_count(&ranks, &events->entries[j]));
    }
}

/* A counter that some dispatch lacks has no sum, and one that was also counted over the whole run keeps that count. A
 * metric follows from the sums, if they are of one GPU model. */
static void set_sums(struct frame *frame, const struct results *results, const struct string_list *names,
                     const double *sums, double duration)
{
    const struct results_description *description = results_describe(results);
    size_t count = description->counter_count;
    OWNED struct cell *cells = allocate(count + description->column_count, sizeof *cells);
    for (size_t i = 0; i < count; i++) {
        cells[i] = (struct cell){.kind = isnan(sums[i]) ? CELL_EMPTY : CELL_REAL, .real = sums[i]};
        set_if_empty(frame, description->counters[i].name, sums[i]);
    }
    set_if_empty(frame, DURATION_COLUMN, duration);
    struct record whole = {.device = description->device_count > 0 ? description->devices : NULL,
                           .calls = 1,
                           .has_duration = !isnan(duration),
                           .duration_ns = duration,
                           .counters = cells,
                           .columns = cells + count};
    struct vocabulary *vocabulary = vocabulary_create(results, NULL, NULL);
    if (description->device_count <= 1)
        set_metrics(frame, names, vocabulary, &whole, FOR_TOTALS);
    vocabulary_destroy(vocabulary);
}

static bool set_dispatch_sums(struct frame *frame, struct results *results, const struct string_list *names,
                              struct problems *problems)
{
    const struct results_description *description = results_describe(results);
    OWNED double *sums = allocate(description->counter_count, sizeof *sums);
    double duration = 0;
    const struct record *dispatch;
    enum results_status status;
    uint64_t polluted = 0;
    while ((status = results_next(results, &dispatch)) == RESULTS_RECORD) {
        polluted += dispatch_is_polluted(dispatch);
        for (size_t i = 0; i < description->counter_count; i++)
            sums[i] +=
                polluted == 0 && dispatch->counters[i].kind == CELL_COUNT ? (double)dispatch->counters[i].count : NAN;
        duration += dispatch->has_duration ? dispatch->duration_ns : NAN;
    }
    if (status == RESULTS_END && description->rows_selected > 0 && description->missing.count == 0)
        set_sums(frame, results, names, sums, duration);
    warn_of_pollution(results, polluted, "its counters have no sums", problems);
    return status == RESULTS_END;
}

static void set_run_group(struct frame *frame, const char *group, const char *command)
{
    double value = frame_value(frame_find(frame, group), frame->row_count - 1);
    OWNED char *name = format_string("%g", value);
    if (!group || strcasecmp(group, COMMAND_COLUMN) == 0)
        frame_set_group(frame, COMMAND_COLUMN, slice_of(command));
    else if (!isnan(value))
        frame_set_group(frame, group, slice_of(name));
}

static bool read_whole_runs(struct frame *frame, struct results *results, const struct sources *sources,
                            struct problems *problems)
{
    const struct results_description *description = results_describe(results);
    const char *folder = description->path;
    SCOPED(mummi_runs) runs = {0};
    bool needs_totals = is_run_figure(sources->target);
    if (!mummi_take_totals(&runs, description, needs_totals ? problems : NULL) && needs_totals)
        return false;
    /* Another tool's passes repeat the dispatches, and its counts look like its metrics, which have no sum. */
    if (description->process_count == 0) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s has no process folder of pmctap, so it cannot stand for one run; give it alone, or name each "
                     "folder's table, to model the dispatches",
                     folder);
        return false;
    }
    if (runs.count > 0 ? !add_mummi_runs(frame, &runs, folder, problems) : !frame_add_row(frame, folder, problems))
        return false;
    if (runs.count > 1) {
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "%s holds several runs, so only MuMMI's columns are read; give each run a folder of its own to "
                     "use other counters",
                     folder);
        return true;
    }
    set_other_run_counters(frame, description->processes, description->process_count);
    set_run_group(frame, sources->group, description->command);
    return set_dispatch_sums(frame, results, sources->names, problems);
}

static bool read_result(struct frame *frame, const char *path, const struct sources *sources, struct problems *problems)
{
    bool is_run = is_directory(path) && (sources->paths->count > 1 || is_run_figure(sources->target));
    struct results *results = results_open(path, sources->settings, problems);
    bool ok = results && (is_run ? read_whole_runs : read_dispatches)(frame, results, sources, problems);
    results_close(results);
    return ok;
}

static bool holds_dispatches(const struct table *table)
{
    bool has[FIELD_MEASURED + 1] = {false};
    for (size_t i = 0; i < table_column_count(table); i++)
        has[field_of_column(table_column_name(table, i))] = true;
    return has[FIELD_KERNEL] && has[FIELD_DISPATCH_ID] && has[FIELD_GPU_ID];
}

/* MuMMI's columns in one regular table are read as any table, which keeps the columns that users added. */
static bool is_regular_mummi_table(const char *path)
{
    struct table *table = table_open(path, NULL, NULL);
    bool has_header = table && table_find_column(table, mummi_figure_names[MUMMI_FREQUENCY]) != TABLE_NO_COLUMN;
    enum table_status status = has_header ? TABLE_ROW : TABLE_FAILED;
    while (status == TABLE_ROW)
        status = table_next(table);
    bool is_regular = status == TABLE_END && !table_was_torn(table);
    table_close(table);
    return is_regular;
}

static bool read_path(struct frame *frame, const char *path, const struct sources *sources, struct problems *problems)
{
    bool can_reread = is_regular_file(path);
    if (is_directory(path) || (can_reread && is_self_describing_result(path, true)))
        return read_result(frame, path, sources, problems);
    SCOPED(mummi_runs) runs = {0};
    if (can_reread && mummi_is_page(path) && !is_regular_mummi_table(path))
        return settings_select_nothing(sources->settings, SETTING_COUNT, "a MuMMI page", problems) &&
               mummi_read_page(&runs, path, sources->missing, problems) && add_mummi_runs(frame, &runs, path, problems);
    struct table *table = table_of_runs_open(path, problems);
    if (!table)
        return false;
    bool ok;
    if (can_reread && holds_dispatches(table))
        ok = read_result(frame, path, sources, problems);
    else
        ok = settings_select_nothing(sources->settings, SETTING_COUNT, "a table of runs", problems) &&
             table_of_runs_read(frame, table, sources->group, problems);
    table_close(table);
    return ok;
}

bool sources_read(struct frame *frame, const struct sources *sources, struct problems *problems)
{
    for (size_t i = 0; i < sources->paths->count; i++)
        if (!read_path(frame, sources->paths->items[i], sources, problems))
            return false;
    return true;
}
