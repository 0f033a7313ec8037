#include "cli/extras/power/dataset.h"

#include "common/ascii.h"
#include "common/memory.h"
#include "common/pattern.h"

#include <math.h>

enum { LEAST_RUNS = 8, LEAST_GROUPS = 3, DATASET_COUNTER_LIMIT = 2000, NAMES_LISTED = 6 };

/* A column with empty cells is worth this share of the runs at most. */
#define MOST_RUNS_LOST (1.0 / 3)

struct dataset_builder {
    struct dataset *dataset;
    const struct frame *frame;
    const struct column_choice *choice;
    struct problems *problems;
    bool *is_left_out; /* for each row */
    size_t kept;
};

/* Says "leaving out A, B and 3 more: why", and ends the list. */
static void report_left_out(struct dataset_builder *builder, enum severity severity, struct short_list *names,
                            const char *why)
{
    OWNED char *listed = short_list_release(names);
    if (names->count > 0)
        problems_add(builder->problems, severity, NULL, "leaving out %s: %s", listed, why);
}

static bool holds_numbers_only(struct dataset_builder *builder, const struct frame_column *column)
{
    if (column->first_fault)
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL, "%s; mend the cell or empty it", column->first_fault);
    return !column->first_fault;
}

/* Rather than numbers of which some are faulty. */
static bool holds_text(const struct frame_column *column)
{
    return column->faults > column->numbers && !column->has_unclear_numbers;
}

static bool refuse_name(struct dataset_builder *builder, const char *name, const char *purpose)
{
    OWNED char *suggestion = suggest_column(builder->frame, name);
    problems_add(builder->problems, PROBLEM_MISTAKE, NULL, "no column '%s' for the model's %s%s", name, purpose,
                 suggestion);
    return false;
}

static bool is_usable(double value, bool must_be_positive)
{
    return must_be_positive ? value > 0 : !isnan(value);
}

static size_t count_usable(const struct dataset_builder *builder, const struct frame_column *column,
                           bool must_be_positive)
{
    size_t usable = 0;
    for (size_t row = 0; row < builder->frame->row_count; row++)
        usable += !builder->is_left_out[row] && is_usable(frame_value(column, row), must_be_positive);
    return usable;
}

static void keep_usable(struct dataset_builder *builder, const struct frame_column *column, bool must_be_positive)
{
    size_t lost = 0, first = 0;
    for (size_t row = builder->frame->row_count; row-- > 0;) {
        if (!builder->is_left_out[row] && !is_usable(frame_value(column, row), must_be_positive)) {
            builder->is_left_out[row] = true;
            lost++;
            first = row;
        }
    }
    builder->kept -= lost;
    if (lost > 0)
        problems_add(builder->problems, PROBLEM_WARNING, NULL,
                     "leaving out %zu run%s whose %s is empty%s (first: run %zu)", lost, plural(lost), column->name,
                     must_be_positive ? " or not positive" : "", first + 1);
}

/* Finds a column of numbers, and leaves out the runs that it has no usable one for. NULL after a mistake. */
static const struct frame_column *require_column(struct dataset_builder *builder, const char *name, const char *purpose,
                                                 bool must_be_positive)
{
    const struct frame_column *column = frame_find(builder->frame, name);
    if (column ? !holds_numbers_only(builder, column) : !refuse_name(builder, name, purpose))
        return NULL;
    keep_usable(builder, column, must_be_positive);
    return column;
}

static bool is_constant(const struct dataset_builder *builder, const struct frame_column *column)
{
    double first = NAN;
    for (size_t row = 0; row < builder->frame->row_count; row++) {
        double value = builder->is_left_out[row] ? NAN : frame_value(column, row);
        if (isnan(first))
            first = value;
        else if (!isnan(value) && value != first)
            return false;
    }
    return true;
}

static bool find_target(struct dataset_builder *builder)
{
    struct dataset *dataset = builder->dataset;
    const char *given = builder->choice->target, *name = target_column_name(builder->frame, given);
    const struct frame_column *column = frame_find(builder->frame, name);
    bool is_time = column == frame_find(builder->frame, builder->choice->conditions[CONDITION_TIME]);
    dataset->quantity = is_time ? QUANTITY_TIME : quantity_of_name(given);
    if (column && !column->first_fault && dataset->quantity == QUANTITY_POWER && !name_speaks_of_power(given))
        problems_add(builder->problems, PROBLEM_NOTE, NULL,
                     "taking %s as a power; if it is a run time, give it as --time too", given);
    dataset->target = require_column(builder, name, "target", true);
    return dataset->target != NULL;
}

/* Rates made with the time would hand a model of time its answer. And MuMMI's E-AMOM rows hold rates per cycle, which a
 * run's time does not turn into rates per second. */
static bool has_use_for_time(const struct dataset_builder *builder)
{
    const struct dataset *dataset = builder->dataset;
    const struct frame_column *cycles = dataset->conditions[CONDITION_CYCLES];
    return dataset->quantity != QUANTITY_TIME && !(dataset->are_rates && dataset->quantity == QUANTITY_POWER) &&
           !(frame_value(cycles, 0) == 1 && is_constant(builder, cycles));
}

static bool find_condition(struct dataset_builder *builder, enum run_condition condition)
{
    const char *name = builder->choice->conditions[condition];
    const struct frame_column *column =
        name ? frame_find(builder->frame, name) : usual_column(builder->frame, condition);
    if (!column)
        return !name || refuse_name(builder, name, condition_names[condition]);
    bool is_wanted = column != builder->dataset->target && (condition != CONDITION_TIME || has_use_for_time(builder));
    if ((name || (is_wanted && !holds_text(column))) && !holds_numbers_only(builder, column))
        return false;
    if (!is_wanted ||
        (!name && (double)count_usable(builder, column, true) < (1 - MOST_RUNS_LOST) * (double)builder->kept))
        return true;
    builder->dataset->conditions[condition] = column;
    keep_usable(builder, column, true);
    return holds_numbers_only(builder, column);
}

static bool has_other_use(const struct dataset_builder *builder, const struct frame_column *column)
{
    const struct dataset *dataset = builder->dataset;
    return column == dataset->target || column == dataset->conditions[CONDITION_VOLTAGE] ||
           column == dataset->conditions[CONDITION_FREQUENCY] || column == dataset->conditions[CONDITION_TIME] ||
           column == frame_find(builder->frame, builder->choice->conditions[CONDITION_TIME]) ||
           column == frame_find(builder->frame, builder->frame->group_column);
}

static bool list_counters(struct dataset_builder *builder, const regex_t *features)
{
    struct dataset *dataset = builder->dataset;
    struct short_list unsuited = {.limit = NAMES_LISTED}, constant = {.limit = NAMES_LISTED};
    bool ok = true;
    for (size_t i = 0; ok && i < builder->frame->column_count; i++) {
        const struct frame_column *column = builder->frame->columns[i];
        if (has_other_use(builder, column) || (features && regexec(features, column->name, 0, NULL, 0) != 0))
            continue;
        bool is_text = holds_text(column) && (!features || column->numbers == 0);
        if (is_text && !features && (column->has_digits || column->numbers > 0))
            problems_add(builder->problems, PROBLEM_NOTE, NULL, "leaving out %s, as text: %s", column->name,
                         column->first_fault);
        if ((is_text && !features) || column->numbers + column->faults == 0)
            continue;
        bool is_clock = dataset->quantity == QUANTITY_TIME && column == dataset->conditions[CONDITION_CYCLES];
        if (is_text || (!features && (is_clock || !name_suits_counter(column->name, dataset->quantity))))
            short_list_add(&unsuited, column->name);
        else if (!holds_numbers_only(builder, column))
            ok = false;
        else if (is_constant(builder, column))
            short_list_add(&constant, column->name);
        else
            *APPEND(dataset->counters, dataset->counter_count) = column;
    }
    report_left_out(builder, PROBLEM_NOTE, &unsuited,
                    features ? "text, not numbers"
                             : "by name no counter that could explain the target; see --features");
    report_left_out(builder, PROBLEM_NOTE, &constant, "constant over all runs");
    return ok;
}

static bool find_counters(struct dataset_builder *builder)
{
    const char *pattern = builder->choice->features;
    regex_t *features = pattern_create("features", pattern, builder->problems);
    bool ok = (features || !pattern) && list_counters(builder, features);
    pattern_destroy(features);
    size_t count = builder->dataset->counter_count;
    if (ok && count == 0)
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL, "there is no counter to model with: no column %s",
                     pattern ? "that --features matches holds numbers that vary" : "of counts varies");
    if (ok && count > DATASET_COUNTER_LIMIT)
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL,
                     "a model takes at most %d counters, and there are %zu; choose some with --features",
                     DATASET_COUNTER_LIMIT, count);
    return ok && count > 0 && count <= DATASET_COUNTER_LIMIT;
}

static int rising(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void sort_ranked(struct ranked *items, size_t count)
{
    qsort(items, count, sizeof *items, rising);
}

/* No cell is ever made up: either the run goes or the counter does. */
static void settle_empty_cells(struct dataset_builder *builder)
{
    struct dataset *dataset = builder->dataset;
    size_t count = dataset->counter_count;
    OWNED struct ranked *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct ranked){-(double)count_usable(builder, dataset->counters[i], false), i};
    sort_ranked(order, count); /* the fullest first */
    struct short_list sparse = {.limit = NAMES_LISTED};
    for (size_t i = 0; i < count; i++) {
        const struct frame_column **column = &dataset->counters[order[i].index];
        if ((double)count_usable(builder, *column, false) >= (1 - MOST_RUNS_LOST) * -order[0].value) {
            keep_usable(builder, *column, false);
        } else {
            short_list_add(&sparse, (*column)->name);
            *column = NULL;
        }
    }
    dataset->counter_count = 0;
    for (size_t i = 0; i < count; i++)
        if (dataset->counters[i])
            dataset->counters[dataset->counter_count++] = dataset->counters[i];
    report_left_out(builder, PROBLEM_WARNING, &sparse,
                    "empty in too many of the runs that have the other counters; choose with --features, or profile "
                    "with --passes kernel or replay");
}

static void copy_runs(const struct dataset_builder *builder)
{
    struct dataset *dataset = builder->dataset;
    for (size_t row = 0; row < builder->frame->row_count; row++) {
        if (builder->is_left_out[row])
            continue;
        struct model_run *run = APPEND(dataset->runs, dataset->run_count);
        run->row = row;
        run->target = frame_value(dataset->target, row);
        run->group_name = builder->frame->groups[row];
        for (size_t i = 0; i < CONDITION_COUNT; i++)
            run->conditions.values[i] = frame_value(dataset->conditions[i], row);
        run->counts = allocate(dataset->counter_count, sizeof *run->counts);
        for (size_t i = 0; i < dataset->counter_count; i++)
            run->counts[i] = frame_value(dataset->counters[i], row);
    }
}

/* Runs whose group is empty make one group together. */
static void number_groups(struct dataset *dataset, struct string_map *groups)
{
    for (struct model_run *run = dataset->runs; run < dataset->runs + dataset->run_count; run++) {
        run->group_name = run->group_name ? run->group_name : "";
        const struct string_map_entry *entry =
            string_map_insert(groups, run->group_name, strlen(run->group_name), NULL);
        run->group = (size_t)(entry - groups->entries);
    }
    dataset->group_count = groups->count;
}

/* One program under two spellings would be tested on itself. */
static void warn_of_like_groups(const struct string_map *groups, const char *column, struct problems *problems)
{
    SCOPED(string_map) spellings = {0};
    for (size_t i = 0; i < groups->count; i++) {
        const struct string_map_entry *group = &groups->entries[i];
        OWNED char *key = ascii_make_upper(copy_string(group->key));
        size_t length = group->length - (group->length > 0 && key[group->length - 1] == '.');
        void **earlier = &string_map_insert(&spellings, key, length, NULL)->pointer;
        if (*earlier) {
            problems_add(problems, PROBLEM_WARNING, NULL,
                         "'%s' and '%s' in %s are taken as two groups; if they are one, spell them alike",
                         (const char *)*earlier, group->key, column);
            return;
        }
        *earlier = group->key;
    }
}

static bool settle_groups(struct dataset *dataset, bool is_named, struct problems *problems)
{
    SCOPED(string_map) groups = {0};
    number_groups(dataset, &groups);
    warn_of_like_groups(&groups, dataset->group, problems);
    if (dataset->group_count >= LEAST_GROUPS)
        return true;
    if (is_named) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "too few groups: %s has %zu, and it takes %d to fit a model, choose it and test it on different "
                     "ones; measure more, or choose another --group",
                     dataset->group, dataset->group_count, LEAST_GROUPS);
        return false;
    }
    dataset->group = NULL;
    dataset->group_count = dataset->run_count;
    for (size_t i = 0; i < dataset->run_count; i++) {
        dataset->runs[i].group_name = NULL;
        dataset->runs[i].group = i;
    }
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

static void settle_rates(struct dataset *dataset, struct problems *problems)
{
    if (dataset->are_rates || dataset->quantity != QUANTITY_POWER || dataset->conditions[CONDITION_TIME] ||
        dataset->conditions[CONDITION_CYCLES])
        return;
    dataset->are_rates = true;
    problems_add(problems, PROBLEM_NOTE, NULL,
                 "taking the counts as rates, since no column gives time or cycles; see --time, --cycles and --rates");
}

static bool take_for_fitting(struct dataset_builder *builder)
{
    struct dataset *dataset = builder->dataset;
    const char *group = builder->choice->group;
    if (!find_target(builder) || !has_enough_runs(builder))
        return false;
    if (group && !dataset->group)
        return refuse_name(builder, group, "group");
    for (size_t i = CONDITION_COUNT; i-- > 0;) /* cycles before time, whose use depends on them */
        if (!find_condition(builder, i))
            return false;
    if (!has_enough_runs(builder) || !find_counters(builder))
        return false;
    settle_empty_cells(builder);
    if (!has_enough_runs(builder))
        return false;
    if (is_constant(builder, dataset->target)) {
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL, "%s is constant, so there is nothing to explain",
                     dataset->target->name);
        return false;
    }
    for (size_t i = 0; i < CONDITION_COUNT; i++) {
        dataset->known |= (dataset->conditions[i] != NULL) << i;
        dataset->varying |= !is_constant(builder, dataset->conditions[i]) << i;
    }
    copy_runs(builder);
    settle_rates(dataset, builder->problems);
    return settle_groups(dataset, group != NULL, builder->problems);
}

static bool take_for_predicting(struct dataset_builder *builder)
{
    struct dataset *dataset = builder->dataset;
    const struct column_choice *choice = builder->choice;
    dataset->target = frame_find(builder->frame, choice->target);
    if (dataset->target && !holds_numbers_only(builder, dataset->target))
        return false;
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        if (choice->conditions[i] &&
            !(dataset->conditions[i] = require_column(builder, choice->conditions[i], condition_names[i], true)))
            return false;
    for (size_t i = 0; i < choice->counters->count; i++) {
        const struct frame_column *column = require_column(builder, choice->counters->items[i], "counters", false);
        if (!column)
            return false;
        *APPEND(dataset->counters, dataset->counter_count) = column;
    }
    copy_runs(builder);
    if (builder->kept == 0)
        problems_add(builder->problems, PROBLEM_MISTAKE, NULL, "no run has all the columns that the model needs");
    return builder->kept > 0;
}

bool dataset_take(struct dataset *dataset, const struct frame *frame, const struct column_choice *choice,
                  struct problems *problems)
{
    *dataset = (struct dataset){.are_rates = choice->are_rates, .group = frame->group_column};
    OWNED bool *is_left_out = allocate(frame->row_count, sizeof *is_left_out);
    struct dataset_builder builder = {dataset, frame, choice, problems, is_left_out, frame->row_count};
    return choice->counters ? take_for_predicting(&builder) : take_for_fitting(&builder);
}

void dataset_destroy(struct dataset *dataset)
{
    for (size_t i = 0; i < dataset->run_count; i++)
        free(dataset->runs[i].counts);
    free(dataset->runs);
    free(dataset->counters);
}
