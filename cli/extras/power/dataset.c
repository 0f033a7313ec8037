#include "cli/extras/power/dataset.h"

#include "cli/extras/power/column_names.h"
#include "common/ascii.h"
#include "common/memory.h"
#include "common/pattern.h"
#include "common/string_list.h"
#include "common/text.h"

#include <math.h>
#include <stdlib.h>

/* A column with empty cells is worth this share of the runs at most. */
#define MOST_RUNS_LOST (1.0 / 3)

struct dataset_builder {
    const struct frame *frame;
    struct dataset *dataset;
    struct problems *problems;
    size_t target, conditions[CONDITION_COUNT];
    size_t *counters;
    size_t counter_count;
    bool *is_kept; /* for each row */
    size_t kept;
};

static const char *name_of(const struct dataset_builder *builder, size_t column)
{
    return column == FRAME_NONE ? NULL : builder->frame->columns[column].name;
}

/* Says "leaving out A, B and 3 more: why", and empties the list. */
static void report_left_out(struct dataset_builder *builder, enum severity severity, struct string_list *names,
                            const char *why)
{
    enum { LISTED = 6 };
    struct short_list list = {.limit = LISTED};
    for (size_t i = 0; i < names->count; i++)
        short_list_add(&list, names->items[i]);
    char *listed = short_list_release(&list);
    if (names->count > 0)
        problems_add(builder->problems, severity, NULL, "leaving out %s: %s", listed, why);
    free(listed);
    string_list_destroy(names);
}

static bool holds_numbers_only(struct dataset_builder *builder, size_t column)
{
    const char *fault = builder->frame->columns[column].first_fault;
    if (fault)
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL, "%s; mend the cell or empty it", fault);
    return !fault;
}

/* Rather than numbers of which some are faulty. */
static bool holds_text(const struct frame_column *column)
{
    return column->faults > column->numbers && !column->has_unclear_numbers;
}

static bool refuse_name(struct dataset_builder *builder, const char *name, const char *purpose)
{
    char *suggestion = suggest_column(builder->frame, name);
    problems_add(builder->problems, PROBLEM_MISTAKE, NULL, "no column '%s' for the model's %s%s", name, purpose,
                 suggestion);
    free(suggestion);
    return false;
}

static bool find_named(struct dataset_builder *builder, const char *name, const char *purpose, size_t *column)
{
    *column = frame_find(builder->frame, name);
    return *column == FRAME_NONE ? refuse_name(builder, name, purpose) : holds_numbers_only(builder, *column);
}

static size_t count_usable(const struct dataset_builder *builder, size_t column, bool must_be_positive)
{
    size_t usable = 0;
    for (size_t row = 0; row < builder->frame->row_count; row++) {
        double value = frame_value(builder->frame, column, row);
        usable += builder->is_kept[row] && (must_be_positive ? value > 0 : !isnan(value));
    }
    return usable;
}

static void keep_usable(struct dataset_builder *builder, size_t column, bool must_be_positive)
{
    size_t before = builder->kept, first = 0;
    for (size_t row = builder->frame->row_count; row-- > 0;) {
        double value = frame_value(builder->frame, column, row);
        if (builder->is_kept[row] && !(must_be_positive ? value > 0 : !isnan(value))) {
            builder->is_kept[row] = false;
            builder->kept--;
            first = row;
        }
    }
    if (builder->kept < before)
        problems_add(builder->problems, PROBLEM_WARNING, NULL,
                     "leaving out %zu run%s whose %s is empty%s (first: run %zu)", before - builder->kept,
                     plural(before - builder->kept), name_of(builder, column),
                     must_be_positive ? " or not positive" : "", first + 1);
}

static bool is_constant(const struct dataset_builder *builder, size_t column)
{
    double first = NAN;
    for (size_t row = 0; row < builder->frame->row_count; row++) {
        double value = builder->is_kept[row] ? frame_value(builder->frame, column, row) : NAN;
        if (isnan(first))
            first = value;
        else if (!isnan(value) && value != first)
            return false;
    }
    return true;
}

static bool find_target(struct dataset_builder *builder, const struct column_choice *choice)
{
    const char *time = choice->conditions[CONDITION_TIME];
    builder->dataset->quantity = quantity_of_name(choice->target);
    if (!find_named(builder, target_column_name(builder->frame, choice->target), "target", &builder->target))
        return false;
    if (time && frame_find(builder->frame, time) == builder->target)
        builder->dataset->quantity = QUANTITY_TIME;
    if (builder->dataset->quantity == QUANTITY_POWER && !name_speaks_of_power(choice->target))
        problems_add(builder->problems, PROBLEM_NOTE, NULL,
                     "taking %s as a power; if it is a run time, give it as --time too", choice->target);
    keep_usable(builder, builder->target, true);
    return true;
}

/* MuMMI's E-AMOM rows hold rates per cycle, which a run's time does not turn into rates per second. */
static bool holds_rates_per_cycle(const struct dataset_builder *builder)
{
    size_t cycles = builder->conditions[CONDITION_CYCLES];
    return cycles != FRAME_NONE && is_constant(builder, cycles) && frame_value(builder->frame, cycles, 0) == 1;
}

static bool find_condition(struct dataset_builder *builder, enum run_condition condition,
                           const struct column_choice *choice)
{
    const char *name = choice->conditions[condition];
    size_t column = usual_column(builder->frame, condition);
    if (name && !find_named(builder, name, condition_names[condition], &column))
        return false;
    /* Rates made with the time would hand a model of time its answer. */
    bool is_unwanted =
        condition == CONDITION_TIME && (builder->dataset->quantity == QUANTITY_TIME || holds_rates_per_cycle(builder) ||
                                        (choice->are_rates && builder->dataset->quantity == QUANTITY_POWER));
    if (column == FRAME_NONE || column == builder->target || is_unwanted)
        return true;
    if (!holds_text(&builder->frame->columns[column]) && !holds_numbers_only(builder, column))
        return false;
    if (!name && (double)count_usable(builder, column, true) < (1 - MOST_RUNS_LOST) * (double)builder->kept)
        return true;
    builder->conditions[condition] = column;
    keep_usable(builder, column, true);
    return holds_numbers_only(builder, column);
}

static bool has_other_use(const struct dataset_builder *builder, size_t column, const struct column_choice *choice)
{
    const char *time = choice->conditions[CONDITION_TIME], *group = builder->frame->group_column;
    return column == builder->target || column == builder->conditions[CONDITION_VOLTAGE] ||
           column == builder->conditions[CONDITION_FREQUENCY] || column == builder->conditions[CONDITION_TIME] ||
           (time && column == frame_find(builder->frame, time)) ||
           (group && column == frame_find(builder->frame, group));
}

static bool list_counters(struct dataset_builder *builder, const struct column_choice *choice, const regex_t *features)
{
    enum target_quantity quantity = builder->dataset->quantity;
    struct string_list unsuited = {0}, constant = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < builder->frame->column_count; i++) {
        const struct frame_column *column = &builder->frame->columns[i];
        if (has_other_use(builder, i, choice) || (features && regexec(features, column->name, 0, NULL, 0) != 0))
            continue;
        bool is_text = holds_text(column) && (!features || column->numbers == 0);
        if (is_text && !features && (column->has_digits || column->numbers > 0))
            problems_add(builder->problems, PROBLEM_NOTE, NULL, "leaving out %s, as text: %s", column->name,
                         column->first_fault);
        if ((is_text && !features) || column->numbers + column->faults == 0)
            continue;
        bool is_clock = quantity == QUANTITY_TIME && i == builder->conditions[CONDITION_CYCLES];
        if (is_text || (!features && (is_clock || !name_suits_counter(column->name, quantity))))
            string_list_add(&unsuited, column->name);
        else if (!holds_numbers_only(builder, i))
            ok = false;
        else if (is_constant(builder, i))
            string_list_add(&constant, column->name);
        else
            *APPEND(builder->counters, builder->counter_count) = i;
    }
    report_left_out(builder, PROBLEM_NOTE, &unsuited,
                    features ? "text, not numbers"
                             : "by name no counter that could explain the target; see --features");
    report_left_out(builder, PROBLEM_NOTE, &constant, "constant over all runs");
    return ok;
}

static bool find_counters(struct dataset_builder *builder, const struct column_choice *choice)
{
    regex_t *features = pattern_create("features", choice->features, builder->problems);
    bool ok = (features || !choice->features) && list_counters(builder, choice, features);
    pattern_destroy(features);
    if (ok && builder->counter_count == 0)
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL, "there is no counter to model with: no column %s",
                     choice->features ? "that --features matches holds numbers that vary" : "of counts varies");
    if (ok && builder->counter_count > DATASET_COUNTER_LIMIT)
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL,
                     "a model takes at most %d counters, and there are %zu; choose some with --features",
                     DATASET_COUNTER_LIMIT, builder->counter_count);
    return ok && builder->counter_count > 0 && builder->counter_count <= DATASET_COUNTER_LIMIT;
}

struct fullness {
    size_t usable, position;
};

static int fullest_first(const void *left, const void *right)
{
    const struct fullness *a = left, *b = right;
    if (a->usable != b->usable)
        return a->usable > b->usable ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

/* No cell is ever made up: either the run goes or the counter does. */
static void settle_empty_cells(struct dataset_builder *builder)
{
    size_t count = builder->counter_count;
    struct fullness *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct fullness){count_usable(builder, builder->counters[i], false), i};
    qsort(order, count, sizeof *order, fullest_first);
    struct string_list sparse = {0};
    for (size_t i = 0; i < count; i++) {
        size_t *column = &builder->counters[order[i].position];
        if ((double)count_usable(builder, *column, false) >= (1 - MOST_RUNS_LOST) * (double)order[0].usable) {
            keep_usable(builder, *column, false);
        } else {
            string_list_add(&sparse, name_of(builder, *column));
            *column = FRAME_NONE;
        }
    }
    builder->counter_count = 0;
    for (size_t i = 0; i < count; i++)
        if (builder->counters[i] != FRAME_NONE)
            builder->counters[builder->counter_count++] = builder->counters[i];
    report_left_out(builder, PROBLEM_WARNING, &sparse,
                    "empty in too many of the runs that have the other counters; choose with --features, or profile "
                    "with --passes replay");
    free(order);
}

static void copy_runs(const struct dataset_builder *builder)
{
    const struct frame *frame = builder->frame;
    struct dataset *dataset = builder->dataset;
    dataset->target = name_of(builder, builder->target);
    dataset->group = frame->group_column;
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        dataset->conditions[i] = name_of(builder, builder->conditions[i]);
    for (size_t i = 0; i < builder->counter_count; i++)
        *APPEND(dataset->counters, dataset->counter_count) = name_of(builder, builder->counters[i]);
    for (size_t row = 0; row < frame->row_count; row++) {
        if (!builder->is_kept[row])
            continue;
        struct model_run *run = APPEND(dataset->runs, dataset->run_count);
        run->row = row;
        run->target = dataset->target ? frame_value(frame, builder->target, row) : NAN;
        run->group_name = frame->groups[row] == FRAME_NONE ? NULL : frame->group_names.entries[frame->groups[row]].key;
        for (size_t i = 0; i < CONDITION_COUNT; i++)
            run->conditions.values[i] = dataset->conditions[i] ? frame_value(frame, builder->conditions[i], row) : NAN;
        run->counts = allocate(builder->counter_count, sizeof *run->counts);
        for (size_t i = 0; i < builder->counter_count; i++)
            run->counts[i] = frame_value(frame, builder->counters[i], row);
    }
}

/* Runs whose group is empty make one group together. */
static void number_groups(struct dataset *dataset)
{
    struct string_map seen = {0};
    for (size_t i = 0; i < dataset->run_count; i++) {
        struct model_run *run = &dataset->runs[i];
        if (!dataset->group) {
            run->group_name = NULL;
            run->group = i;
            continue;
        }
        run->group_name = run->group_name ? run->group_name : "";
        const struct string_map_entry *entry = string_map_insert(&seen, run->group_name, strlen(run->group_name), NULL);
        run->group = (size_t)(entry - seen.entries);
    }
    dataset->group_count = dataset->group ? seen.count : dataset->run_count;
    string_map_destroy(&seen);
}

/* One program under two spellings would be tested on itself. */
static void warn_of_like_groups(const struct dataset *dataset, struct problems *problems)
{
    struct string_map first_runs = {0};
    for (const struct model_run *run = dataset->runs; dataset->group && run < dataset->runs + dataset->run_count;
         run++) {
        char *key = ascii_make_upper(copy_string(run->group_name));
        size_t length = strlen(key);
        bool is_new;
        struct string_map_entry *entry =
            string_map_insert(&first_runs, key, length - (length > 0 && key[length - 1] == '.'), &is_new);
        free(key);
        entry->number = is_new ? (size_t)(run - dataset->runs) : entry->number;
        if (dataset->runs[entry->number].group != run->group) {
            problems_add(problems, PROBLEM_WARNING, NULL,
                         "'%s' and '%s' in %s are taken as two groups; if they are one, spell them alike",
                         dataset->runs[entry->number].group_name, run->group_name, dataset->group);
            break;
        }
    }
    string_map_destroy(&first_runs);
}

static bool settle_groups(struct dataset *dataset, const struct column_choice *choice, struct problems *problems)
{
    number_groups(dataset);
    warn_of_like_groups(dataset, problems);
    if (dataset->group_count < LEAST_GROUPS && choice->group) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "too few groups: %s has %zu, and it takes %d to fit a model, choose it and test it on different "
                     "ones; measure more, or choose another --group",
                     dataset->group, dataset->group_count, LEAST_GROUPS);
        return false;
    }
    if (dataset->group_count < LEAST_GROUPS) {
        dataset->group = NULL;
        number_groups(dataset);
    }
    if (!dataset->group)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "runs are held out singly, so the error holds only for programs like these; name a column with "
                     "--group to test on unseen ones");
    return true;
}

static bool has_enough_runs(const struct dataset_builder *builder)
{
    if (builder->kept < LEAST_RUNS)
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL,
                     "too few runs: %zu can be used, and it takes at least %d to fit a model and test it on others; "
                     "measure more sizes, programs or frequencies",
                     builder->kept, LEAST_RUNS);
    return builder->kept >= LEAST_RUNS;
}

static bool target_varies(const struct dataset_builder *builder)
{
    bool varies = !is_constant(builder, builder->target);
    if (!varies)
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL, "%s is constant, so there is nothing to explain",
                     name_of(builder, builder->target));
    return varies;
}

static struct dataset_builder builder_create(struct dataset *dataset, const struct frame *frame,
                                             struct problems *problems)
{
    struct dataset_builder builder = {
        .frame = frame, .dataset = dataset, .problems = problems, .kept = frame->row_count};
    builder.is_kept = allocate(frame->row_count, sizeof *builder.is_kept);
    for (size_t row = 0; row < frame->row_count; row++)
        builder.is_kept[row] = true;
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        builder.conditions[i] = FRAME_NONE;
    return builder;
}

static void builder_destroy(struct dataset_builder *builder)
{
    free(builder->is_kept);
    free(builder->counters);
}

static void settle_rates(struct dataset *dataset, struct problems *problems)
{
    if (dataset->are_rates || dataset->quantity != QUANTITY_POWER || dataset->conditions[CONDITION_TIME] ||
        dataset->conditions[CONDITION_CYCLES])
        return;
    dataset->are_rates = true;
    problems_add(problems, PROBLEM_NOTE, NULL,
                 "taking the counts as rates, since no column gives time or cycles; see --time, --cycles and --rates");
}

bool dataset_for_fitting(struct dataset *dataset, const struct frame *frame, const struct column_choice *choice,
                         struct problems *problems)
{
    *dataset = (struct dataset){.are_rates = choice->are_rates};
    struct dataset_builder builder = builder_create(dataset, frame, problems);
    bool ok = find_target(&builder, choice) && has_enough_runs(&builder) &&
              (!choice->group || frame->group_column || refuse_name(&builder, choice->group, "group"));
    for (size_t i = CONDITION_COUNT; ok && i-- > 0;) /* cycles before time, whose use depends on them */
        ok = find_condition(&builder, i, choice);
    ok = ok && has_enough_runs(&builder) && find_counters(&builder, choice);
    if (ok)
        settle_empty_cells(&builder);
    ok = ok && has_enough_runs(&builder) && target_varies(&builder);
    if (ok) {
        copy_runs(&builder);
        settle_rates(dataset, problems);
    }
    builder_destroy(&builder);
    return ok && settle_groups(dataset, choice, problems);
}

bool dataset_for_predicting(struct dataset *dataset, const struct frame *frame, const struct column_choice *choice,
                            const struct string_list *counters, struct problems *problems)
{
    *dataset = (struct dataset){0};
    struct dataset_builder builder = builder_create(dataset, frame, problems);
    builder.target = frame_find(frame, choice->target);
    bool ok = builder.target == FRAME_NONE || holds_numbers_only(&builder, builder.target);
    for (size_t i = 0; ok && i < CONDITION_COUNT; i++) {
        if (!choice->conditions[i])
            continue;
        ok = find_named(&builder, choice->conditions[i], condition_names[i], &builder.conditions[i]);
        if (ok)
            keep_usable(&builder, builder.conditions[i], true);
    }
    for (size_t i = 0; ok && i < counters->count; i++) {
        size_t *column = APPEND(builder.counters, builder.counter_count);
        ok = find_named(&builder, counters->items[i], "counters", column);
        if (ok)
            keep_usable(&builder, *column, false);
    }
    if (ok && builder.kept == 0) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "no run has all the columns that the model needs");
        ok = false;
    }
    if (ok)
        copy_runs(&builder);
    builder_destroy(&builder);
    return ok;
}

bool dataset_varies(const struct dataset *dataset, enum run_condition condition)
{
    for (size_t i = 1; dataset->conditions[condition] && i < dataset->run_count; i++)
        if (dataset->runs[i].conditions.values[condition] != dataset->runs[0].conditions.values[condition])
            return true;
    return false;
}

void dataset_destroy(struct dataset *dataset)
{
    for (size_t i = 0; i < dataset->run_count; i++)
        free(dataset->runs[i].counts);
    free(dataset->runs);
    free(dataset->counters);
}
