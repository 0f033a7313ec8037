/* Rows from profiles: one for each dispatch of a result, or one for each whole run. */
#include "cli/extras/power/sources.h"

#include "cli/analysis/aggregate.h"
#include "cli/analysis/vocabulary.h"
#include "cli/extras/mummi/mummi.h"
#include "cli/extras/power/column_names.h"
#include "cli/results/results.h"
#include "cli/results/runs/owner_totals.h"
#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#define COMMAND_COLUMN "command"

static void set_named(struct frame *frame, const char *name, const struct cell *cell)
{
    if (cell->kind != CELL_EMPTY)
        frame_set(frame, frame_find_or_add(frame, name), cell);
}

static struct cell real_cell(double value)
{
    return (struct cell){.kind = CELL_REAL, .real = value};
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
        size_t column = frame_find(frame, name);
        /* A column that is spelt otherwise may be another thing: a CPU's CYCLES are not the metric `cycles`. */
        if (column != FRAME_NONE && (strcmp(frame->columns[column].name, name) != 0 ||
                                     !isnan(frame_value(frame, column, frame->row_count - 1))))
            continue;
        struct cell value = {.kind = CELL_REAL};
        if (metric_of_sample(metric_find(vocabulary, name, use), (struct sample){.dispatch = record}, &value.real) ==
            FORMULA_OK)
            set_named(frame, name, &value);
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

bool source_read_dispatches(struct frame *frame, const char *path, const struct sources *sources,
                            struct problems *problems)
{
    struct results *results = results_open(path, sources->settings, problems);
    if (!results)
        return false;
    const struct results_description *description = results_describe(results);
    size_t duration = frame_find_or_add(frame, DURATION_COLUMN);
    size_t *columns = allocate(description->counter_count, sizeof *columns);
    for (size_t i = 0; i < description->counter_count; i++)
        columns[i] = frame_find_or_add(frame, description->counters[i].name);
    enum field group = sources->group ? field_of_column(sources->group) : FIELD_KERNEL;
    struct vocabulary *vocabulary = vocabulary_create(results, NULL, NULL);

    const struct record *dispatch;
    enum results_status status;
    uint64_t polluted = 0;
    while ((status = results_next(results, &dispatch)) == RESULTS_DISPATCH) {
        if (dispatch_is_polluted(dispatch)) {
            polluted++;
            continue;
        }
        if (!frame_add_row(frame, path, problems))
            break;
        struct cell time = real_cell(dispatch->has_duration ? dispatch->duration_ns : NAN);
        frame_set(frame, duration, &time);
        for (size_t i = 0; i < description->counter_count; i++)
            frame_set(frame, columns[i], &dispatch->counters[i]);
        set_metrics(frame, sources->names, vocabulary, dispatch, FOR_DISPATCHES);
        set_dispatch_group(frame, group, dispatch);
    }
    warn_of_pollution(results, polluted, "those are left out", problems);
    vocabulary_destroy(vocabulary);
    free(columns);
    results_close(results);
    return status == RESULTS_END;
}

bool source_is_run_figure(const char *name)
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
            set_named(frame, mummi_events[i], has_rates_alone ? &run->rates[i] : &run->counts[i]);
        for (size_t i = 0; i < MUMMI_EAMOMID; i++)
            set_named(frame, mummi_figure_names[i], &run->figures[i]);
        set_named(frame, SECONDS_COLUMN, &run->seconds);
    }
    return true;
}

bool source_read_mummi_page(struct frame *frame, const char *path, const char *missing, struct problems *problems)
{
    struct mummi_runs runs = {0};
    bool ok = mummi_read(&runs, path, missing, NULL, problems) && add_mummi_runs(frame, &runs, path, problems);
    mummi_runs_destroy(&runs);
    return ok;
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
    struct gathered_totals ranks = totals_gather(processes, count, TOTALS_OF_RANKS, NULL);
    for (size_t i = 0; i < ranks.count; i++) {
        for (size_t j = 0; j < ranks.items[i].counts.count; j++) {
            const struct string_map_entry *event = &ranks.items[i].counts.entries[j];
            size_t column = frame_find_or_add(frame, event->key);
            if (isnan(frame_value(frame, column, frame->row_count - 1)))
                frame_set(frame, column, &(struct cell){.kind = CELL_REAL, .real = mean_count(&ranks, event)});
        }
    }
    gathered_totals_destroy(&ranks);
}

/* A counter that some dispatch lacks has no sum, and one that was also counted over the whole run keeps that count. A
 * metric follows from the sums, if they are of one GPU model. */
static void set_sums(struct frame *frame, const struct results *results, const struct string_list *names,
                     const double *sums)
{
    const struct results_description *description = results_describe(results);
    size_t count = description->counter_count;
    struct cell *cells = allocate(count + description->column_count, sizeof *cells), duration = real_cell(sums[count]);
    for (size_t i = 0; i < count; i++) {
        size_t column = frame_find_or_add(frame, description->counters[i].name);
        cells[i] = isnan(sums[i]) ? cells[i] : real_cell(sums[i]);
        if (isnan(frame_value(frame, column, frame->row_count - 1)))
            frame_set(frame, column, &cells[i]);
    }
    set_named(frame, DURATION_COLUMN, &duration);
    struct record whole = {.device = description->device_count > 0 ? description->devices : NULL,
                           .calls = 1,
                           .has_duration = !isnan(sums[count]),
                           .duration_ns = sums[count],
                           .counters = cells,
                           .columns = cells + count};
    struct vocabulary *vocabulary = vocabulary_create(results, NULL, NULL);
    if (description->device_count <= 1)
        set_metrics(frame, names, vocabulary, &whole, FOR_TOTALS);
    vocabulary_destroy(vocabulary);
    free(cells);
}

static bool set_dispatch_sums(struct frame *frame, struct results *results, const struct string_list *names,
                              struct problems *problems)
{
    const struct results_description *description = results_describe(results);
    double *sums = allocate(description->counter_count + 1, sizeof *sums);
    const struct record *dispatch;
    enum results_status status;
    uint64_t polluted = 0;
    while ((status = results_next(results, &dispatch)) == RESULTS_DISPATCH) {
        polluted += dispatch_is_polluted(dispatch);
        for (size_t i = 0; i < description->counter_count; i++)
            sums[i] +=
                polluted == 0 && dispatch->counters[i].kind == CELL_COUNT ? (double)dispatch->counters[i].count : NAN;
        sums[description->counter_count] += dispatch->has_duration ? dispatch->duration_ns : NAN;
    }
    if (status == RESULTS_END && description->rows_selected > 0 && description->missing.count == 0)
        set_sums(frame, results, names, sums);
    warn_of_pollution(results, polluted, "its counters have no sums", problems);
    free(sums);
    return status == RESULTS_END;
}

static void set_run_group(struct frame *frame, const char *group, const char *command)
{
    if (!group || strcasecmp(group, COMMAND_COLUMN) == 0) {
        frame_set_group(frame, COMMAND_COLUMN, slice_of(command));
        return;
    }
    size_t column = frame_find(frame, group);
    double value = column == FRAME_NONE ? NAN : frame_value(frame, column, frame->row_count - 1);
    if (!isnan(value)) {
        char *name = format_string("%g", value);
        frame_set_group(frame, group, slice_of(name));
        free(name);
    }
}

bool source_read_runs(struct frame *frame, const char *folder, const struct sources *sources, struct problems *problems)
{
    struct results *results = results_open(folder, sources->settings, problems);
    if (!results)
        return false;
    const struct results_description *description = results_describe(results);
    struct mummi_runs runs = {0};
    bool needs_totals = source_is_run_figure(sources->target);
    bool ok =
        (mummi_take_totals(&runs, description, needs_totals ? problems : NULL) || !needs_totals) &&
        (runs.count > 0 ? add_mummi_runs(frame, &runs, folder, problems) : frame_add_row(frame, folder, problems));
    if (ok && runs.count <= 1) {
        set_other_run_counters(frame, description->processes, description->process_count);
        set_run_group(frame, sources->group, description->command);
        ok = set_dispatch_sums(frame, results, sources->names, problems);
    } else if (ok) {
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "%s holds several runs, so only MuMMI's columns are read; give each run a folder of its own to "
                     "use other counters",
                     folder);
    }
    mummi_runs_destroy(&runs);
    results_close(results);
    return ok;
}
