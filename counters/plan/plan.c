#include "counters/plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "counters/plan/packing.h"
#include "counters/plan/plan_columns.h"
#include "counters/plan/whole_pass.h"

/* An accumulated level means something only per instruction or cycle of the very same pass. */
static const struct {
    const char *level;
    const char *divisor;
} level_divisors[] = {
    {"SQ_LEVEL_WAVES", "GRBM_GUI_ACTIVE"},   {"SQ_IFETCH_LEVEL", "SQ_IFETCH"},
    {"SQ_INST_LEVEL_LDS", "SQ_INSTS_LDS"},   {"SQ_INST_LEVEL_SMEM", "SQ_INSTS_SMEM"},
    {"SQ_INST_LEVEL_VMEM", "SQ_INSTS_VMEM"},
};

bool column_belongs_with_level(const char *column, const char *level)
{
    for (size_t i = 0; i < COUNT_OF(level_divisors); i++)
        if (strcmp(level_divisors[i].level, level) == 0 && strcmp(level_divisors[i].divisor, column) == 0)
            return true;
    return strcmp(column, level) == 0;
}

/* The columns of jobs that share their filters, each in a group. */
struct column_batch {
    struct wanted_column *columns;
    size_t *group_of;
    struct counter_group *groups;
    size_t count;
};

static int compare_positions(const void *left, const void *right)
{
    const struct wanted_column *a = left;
    const struct wanted_column *b = right;
    if (a->position != b->position)
        return a->position < b->position ? -1 : 1;
    return a->formula->counter - b->formula->counter;
}

static struct column_batch column_batch_create(const struct formula_set *set, const struct wanted_columns *wanted,
                                               size_t job, bool is_one_pass)
{
    struct column_batch batch = {0};
    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->items[i].job == job)
            *APPEND(batch.columns, batch.count) = wanted->items[i];
    if (batch.count > 0)
        qsort(batch.columns, batch.count, sizeof *batch.columns, compare_positions);

    batch.group_of = allocate(batch.count + 1, sizeof *batch.group_of);
    batch.groups = allocate(batch.count + 1, sizeof *batch.groups);
    for (size_t i = 0; i < batch.count; i++)
        batch.group_of[i] = is_one_pass ? 0 : i;
    for (size_t i = 0; i < batch.count && !is_one_pass; i++) {
        int level = wanted_column_level(set, &batch.columns[i]);
        for (size_t other = 0; level != NO_COUNTER && other < batch.count; other++)
            if (!batch.columns[other].formula->is_metric &&
                column_belongs_with_level(batch.columns[other].formula->name, set->counters[level].name))
                batch.group_of[other] = i;
    }
    for (size_t i = 0; i < batch.count; i++)
        formula_add_needs(set, batch.columns[i].formula, &batch.groups[batch.group_of[i]].needs);
    return batch;
}

static void column_batch_destroy(struct column_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        free(batch->groups[i].needs.items);
    free(batch->groups);
    free(batch->group_of);
    free(batch->columns);
}

/* Where a group does not fit, which only a fixed pass can cause, it gives no columns. */
static void drop_overfull(struct column_batch *batch, const struct formula_set *set, const char *origin,
                          struct problems *problems)
{
    for (size_t g = 0; g < batch->count; g++) {
        OWNED char *overflow = packing_explain_overflow(set, &batch->groups[g].needs);
        for (size_t i = 0; overflow && i < batch->count; i++) {
            if (batch->group_of[i] != g)
                continue;
            problems_add(problems, PROBLEM_MISTAKE, batch->columns[i].formula->name,
                         "%s: one run needs %s on %s; split the line, or let pmctap run -i do that",
                         origin ? origin : "the list of counters", overflow, set->chip.device.arch);
            batch->columns[i].formula = NULL;
            batch->groups[g].needs.count = 0;
        }
    }
}

static void add_events(struct pass *pass, const struct formula_set *set, size_t index)
{
    const struct counter *counter = &set->counters[index];
    pass->places[index].first_event = pass->event_count;
    for (uint32_t instance = 0; instance < INSTANCE_LIMIT; instance++)
        if (pass->places[index].instances >> instance & 1)
            *APPEND(pass->events, pass->event_count) =
                (struct pass_event){set->blocks[counter->block].name, instance, counter->event, counter->name};
}

static void fill_pass(struct pass *pass, const struct formula_set *set, const struct column_batch *batch, size_t number)
{
    pass->places = allocate(set->counter_count + 1, sizeof *pass->places);
    size_t accumulator = SIZE_MAX;
    for (size_t i = 0; i < batch->count; i++) {
        const struct wanted_column *column = &batch->columns[i];
        const struct counter_group *group = &batch->groups[batch->group_of[i]];
        if (group->pass != number || !column->formula)
            continue;
        const char *name = pass->plan->columns[column->position].name;
        *APPEND(pass->columns, pass->column_count) =
            (struct pass_column){name, column->position, column->formula, pass->places};
        if (strcmp(name, FINE_ACCUMULATOR) == 0 && wanted_column_level(set, column) != NO_COUNTER)
            pass->level_counter = set->counters[wanted_column_level(set, column)].name;
        for (const struct need *need = group->needs.items; need && need < group->needs.items + group->needs.count;
             need++) {
            pass->places[need->counter].instances |= need->instances;
            if (set->counters[need->counter].level != NO_COUNTER)
                accumulator = (size_t)need->counter;
        }
    }
    if (pass->plan->must_repeat)
        pass_add_witness(pass);
    for (size_t counter = 0; counter < set->counter_count; counter++) {
        if (counter == accumulator)
            continue;
        add_events(pass, set, counter);
        if (accumulator != SIZE_MAX && set->counters[accumulator].level == (int)counter)
            add_events(pass, set, accumulator);
    }
}

static void add_passes(struct plan *plan, const struct wanted_columns *wanted, size_t job,
                       const struct request_job *filters, struct problems *problems)
{
    const struct formula_set *set = &plan->set;
    SCOPED(column_batch) batch = column_batch_create(set, wanted, job, plan->has_fixed_passes);
    drop_overfull(&batch, set, filters->origin, problems);
    bool is_fewest = false;
    size_t count = packing_assign(set, batch.groups, batch.count, &is_fewest);
    plan->is_fewest &= is_fewest;
    struct selection_spec selection = selection_spec_copy(&filters->selection, &plan->strings);
    for (size_t number = 0; number < count; number++) {
        struct pass *pass = APPEND(plan->passes, plan->pass_count);
        *pass = (struct pass){.plan = plan, .selection = selection};
        fill_pass(pass, set, &batch, number);
    }
}

struct plan *plan_create(const struct request *request, const struct chip *chip, struct problems *problems)
{
    struct plan *plan = allocate(1, sizeof *plan);
    plan->has_fixed_passes = request->has_fixed_passes;
    plan->is_fewest = !plan->has_fixed_passes;

    struct catalog *catalog = !request_has_gpu_names(request) ? NULL
                              : request_is_basic(request)     ? catalog_create_basic(chip->device.arch)
                                                          : catalog_create(chip->device.arch, &request->definitions);
    struct formula_set *set = &plan->set;
    *set = (struct formula_set){.chip = *chip, .catalog = catalog, .channels_span_xccs = request->channels_span_xccs};
    struct wanted_columns wanted = plan_add_columns(plan, set, request, problems);
    if (request->is_for_one_dispatch)
        plan->must_repeat = counters_find_repeating(set);
    set->catalog = NULL;
    catalog_destroy(catalog);

    for (size_t job = 0; job < request->job_count; job++)
        if (plan_leading_job(request, job) == job)
            add_passes(plan, &wanted, job, &request->jobs[job], problems);
    if (plan->pass_count == 0)
        add_passes(plan, &wanted, 0, &(struct request_job){0}, problems);
    if (request->is_for_one_dispatch)
        plan->whole = whole_pass_create(plan);
    free(wanted.items);
    return plan;
}

static void pass_release(struct pass *pass)
{
    free(pass->events);
    free(pass->columns);
    free(pass->places);
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->pass_count; i++)
        pass_release(&plan->passes[i]);
    if (plan->whole)
        pass_release(plan->whole);
    free(plan->whole);
    free(plan->must_repeat);
    for (size_t i = 0; i < plan->column_count; i++) {
        free(plan->columns[i].name);
        free(plan->columns[i].joined_formula);
    }
    formula_set_destroy(&plan->set);
    string_list_destroy(&plan->strings);
    free(plan->columns);
    free(plan->passes);
    free(plan);
}

void pass_evaluate(const struct pass *pass, const uint64_t *samples, const uint32_t *first_sample, struct cell *cells)
{
    for (size_t i = 0; i < pass->column_count; i++) {
        const struct samples all = {.places = pass->columns[i].places, .values = samples, .first = first_sample};
        cells[i] = formula_evaluate(&pass->plan->set, pass->columns[i].formula, &all);
    }
}
