#include "cli/analysis/vocabulary.h"

#include "cli/analysis/vocabulary_inside.h"
#include "cli/formats/definitions/definition_files.h"
#include "cli/formats/definitions/installed_rocm.h"
#include "common/memory.h"
#include "common/string_map.h"

/* What a name is in the results. Hundreds of metrics ask for the same few, and each search is through all columns. */
struct meaning {
    size_t counter, column;
    enum field field;
    size_t column_count; /* when it was looked up; columns can be added */
};

static const struct meaning *look_up(struct vocabulary *vocabulary, const char *name)
{
    const struct results_description *description = vocabulary->description;
    bool is_new;
    struct string_map_entry *entry = string_map_insert(&vocabulary->names, name, strlen(name), &is_new);
    struct meaning *meaning = is_new ? (entry->pointer = allocate(1, sizeof *meaning)) : entry->pointer;
    if (is_new || meaning->column_count != description->column_count) {
        size_t counter = results_find_counter(vocabulary->results, name);
        *meaning = (struct meaning){counter,
                                    counter == RESULTS_NONE ? description_find_column(description, name) : RESULTS_NONE,
                                    field_of_value(name), description->column_count};
    }
    return meaning;
}

static bool find_counter(void *context, const char *name, size_t *place)
{
    return (*place = look_up(context, name)->counter) != RESULTS_NONE;
}

static void add_models(struct vocabulary *vocabulary)
{
    const struct results_description *description = vocabulary->description;
    size_t count = vocabulary->model_count = description->device_count + (description->device_count != 1);
    OWNED struct chip *chips = allocate(count, sizeof *chips);
    for (size_t i = 0; i < description->device_count; i++)
        device_describe_chip(&description->devices[i], &chips[i]);
    if (count > description->device_count)
        guess_chip((struct provider){find_counter, vocabulary}, &chips[description->device_count]);
    if (description->counter_count > 0)
        installed_rocm_add_news(&vocabulary->more, chips, count, vocabulary->problems);
    vocabulary->models = allocate(count, sizeof *vocabulary->models);
    for (size_t i = 0; i < count; i++)
        vocabulary->models[i] =
            (struct formula_set){chips[i], .catalog = catalog_create(chips[i].device.arch, &vocabulary->more)};
}

bool read_definitions(struct definitions *definitions, const struct string_list *files, struct problems *problems)
{
    for (size_t i = 0; files && i < files->count; i++)
        definition_file_read(definitions, files->items[i], problems);
    return !files || files->count == 0 || !problems_any(problems, PROBLEM_MISTAKE);
}

struct vocabulary *vocabulary_create(const struct results *results, const struct string_list *files,
                                     struct problems *problems)
{
    struct vocabulary *vocabulary = allocate(1, sizeof *vocabulary);
    *vocabulary = (struct vocabulary){results, results_describe(results), .problems = problems};
    if (!read_definitions(&vocabulary->more, files, problems)) {
        vocabulary_destroy(vocabulary);
        return NULL;
    }
    definitions_add_superseded(&vocabulary->superseded);
    add_models(vocabulary);
    return vocabulary;
}

static void metric_destroy(struct metric *metric)
{
    for (struct variant *variant = metric->variants; variant < metric->variants + metric->variant_count; variant++) {
        for (size_t i = 0; i < variant->operand_count; i++) {
            free(variant->operands[i].missing.proof);
            free(variant->operands[i].missing.note);
        }
        free(variant->operands);
        free(variant->inputs);
        string_list_destroy(&variant->notes);
    }
    free(metric->key);
    free(metric->failure);
    free(metric);
}

void vocabulary_destroy(struct vocabulary *vocabulary)
{
    if (!vocabulary)
        return;
    for (size_t use = 0; use < COUNT_OF(vocabulary->metrics); use++) {
        for (size_t i = 0; i < vocabulary->metrics[use].count; i++)
            metric_destroy(vocabulary->metrics[use].entries[i].pointer);
        string_map_destroy(&vocabulary->metrics[use]);
    }
    for (size_t i = 0; i < vocabulary->model_count; i++) {
        catalog_destroy((struct catalog *)vocabulary->models[i].catalog);
        formula_set_destroy(&vocabulary->models[i]);
    }
    definitions_destroy(&vocabulary->more);
    definitions_destroy(&vocabulary->superseded);
    for (size_t i = 0; i < vocabulary->names.count; i++)
        free(vocabulary->names.entries[i].pointer);
    string_map_destroy(&vocabulary->names);
    string_list_destroy(&vocabulary->notes);
    free(vocabulary->models);
    free(vocabulary);
}

const struct catalog *vocabulary_catalog(const struct vocabulary *vocabulary)
{
    return vocabulary->models[0].catalog;
}

const struct definitions *vocabulary_definitions(const struct vocabulary *vocabulary)
{
    return &vocabulary->more;
}

void vocabulary_own_metrics(const struct vocabulary *vocabulary, struct string_list *names)
{
    for (size_t i = 0; i < vocabulary->more.count; i++) {
        const struct definition *metric = &vocabulary->more.items[i];
        if (metric->kind == DEFINITION_METRIC && metric->rank == RANK_USER &&
            catalog_find(vocabulary_catalog(vocabulary), metric->name) == metric &&
            results_find_counter(vocabulary->results, metric->name) == RESULTS_NONE)
            string_list_add(names, metric->name);
    }
}

/* What a formula may rest on, each in addition to those before. A recorded metric that is asked for by the report's key
 * comes late, as the library evaluated it without the bounds on the kernel's cycles. */
enum footing { ON_COUNTERS, ON_NAMED_METRICS, ON_RECORDED_METRICS, ON_MISSING_TERMS };

struct attempt {
    struct vocabulary *vocabulary;
    struct formula_set *model;
    struct variant *variant;
    enum footing footing;
    unsigned wanted; /* the footings that made a difference, a bit for each */
    bool has_bound;
};

static bool find_operand(void *context, const char *name, size_t *place);

/* The formula by which older tools computed the metric wrongly on this chip, under this name or another; or NULL. */
static const struct definition *find_wrong_formula(const struct attempt *attempt, const char *name)
{
    const struct definitions *wrong = &attempt->vocabulary->superseded;
    const struct definition *metric = catalog_find(attempt->model->catalog, name);
    for (const struct definition *old = wrong->items; metric && old < wrong->items + wrong->count; old++)
        if (old->kind == DEFINITION_METRIC && chips_include(old->chips, catalog_arch(attempt->model->catalog)) &&
            (strcmp(old->name, metric->name) == 0 || strcmp(old->name, metric->text) == 0))
            return old;
    return NULL;
}

/* A recorded metric is passed over if it stands beside just the inputs of its wrong formula. */
static bool was_computed_wrongly(struct attempt attempt, const char *name)
{
    const struct definition *wrong = find_wrong_formula(&attempt, name);
    if (!wrong)
        return false;
    attempt.footing = ON_COUNTERS;
    SCOPED(formula_set) set = {attempt.model->chip, attempt.model->catalog, .provider = {find_operand, &attempt}};
    return formula_set_add_definition(&set, wrong);
}

static bool stands_on(struct attempt *attempt, enum footing footing)
{
    attempt->wanted |= 1U << footing;
    return attempt->footing >= footing;
}

static bool may_take_recorded(struct attempt *attempt, const char *name, const char *column)
{
    const struct definition *metric = catalog_find_value(attempt->model->catalog, name);
    if (!metric || metric->kind != DEFINITION_METRIC)
        return true;
    /* Columns are found in any letter case, and the report's keys only in their own. */
    if (catalog_find_shown(attempt->model->catalog, metric->name) && strcmp(column, metric->name) != 0)
        return false;
    bool is_key = strcmp(column, name) != 0 && catalog_find_shown(attempt->model->catalog, name);
    return stands_on(attempt, is_key ? ON_RECORDED_METRICS : ON_NAMED_METRICS) && !was_computed_wrongly(*attempt, name);
}

static bool find_in_results(struct attempt *attempt, const char *name, struct operand *operand)
{
    const struct meaning *meaning = look_up(attempt->vocabulary, name);
    const struct results_description *description = attempt->vocabulary->description;
    *operand = (struct operand){OPERAND_COUNTER, .index = meaning->counter};
    if (operand->index != RESULTS_NONE)
        return may_take_recorded(attempt, name, description->counters[operand->index].name);
    *operand = (struct operand){OPERAND_COLUMN, .index = meaning->column};
    if (operand->index != RESULTS_NONE)
        return true;
    *operand = (struct operand){OPERAND_FIELD, .index = meaning->field};
    if (operand->index < NUMBER_FIELD_COUNT)
        return description->has_field[operand->index];
    if (operand->index == FIELD_DURATION) {
        operand->kind = OPERAND_TIME;
        return description->has_field[FIELD_START_NS] || description->is_summary;
    }
    if (strcmp(name, COUNTED_TIME_VALUE) == 0) {
        *operand =
            (struct operand){OPERAND_COUNTED_TIME, .index = look_up(attempt->vocabulary, WINDOW_COUNTER)->counter};
        return operand->index != RESULTS_NONE && description->has_field[FIELD_START_NS];
    }
    operand->kind = OPERAND_MISSING;
    return is_term_of_a_sum(name) && stands_on(attempt, ON_MISSING_TERMS) &&
           missing_term_find((struct provider){find_counter, attempt->vocabulary},
                             catalog_arch(attempt->model->catalog), name, &operand->missing);
}

static bool find_operand(void *context, const char *name, size_t *place)
{
    struct attempt *attempt = context;
    struct operand operand;
    if (!find_in_results(attempt, name, &operand))
        return false;
    *place = attempt->variant->operand_count;
    *APPEND(attempt->variant->operands, attempt->variant->operand_count) = operand;
    return true;
}

static size_t add_input(struct variant *variant, size_t counter)
{
    for (size_t i = 0; i < variant->input_count; i++)
        if (variant->inputs[i] == counter)
            return i;
    *APPEND(variant->inputs, variant->input_count) = counter;
    return variant->input_count - 1;
}

/* Notes what the bound formula rests on, and what is to be said about that. */
static void take_stock(struct attempt *attempt, const struct formula *formula, bool with_bounds)
{
    struct variant *variant = attempt->variant;
    const struct catalog *catalog = attempt->model->catalog;
    if (formula->kind != FORMULA_VALUE) {
        const struct definition *metric =
            formula->name && catalog_has(catalog, formula->name) ? catalog_find(catalog, formula->name) : NULL;
        if (metric && metric->rank == RANK_CORRECTION)
            catalog_note_corrections(catalog, metric->name, false, &variant->notes);
        if (formula->left)
            take_stock(attempt, formula->left, with_bounds);
        if (formula->right && (with_bounds || !formula_has_bound(formula)))
            take_stock(attempt, formula->right, with_bounds);
        attempt->has_bound |= formula_has_bound(formula);
        return;
    }
    struct operand *operand = &variant->operands[formula->place];
    variant->kinds |= 1U << operand->kind;
    for (size_t i = 0; i < operand->missing.proof_count; i++)
        add_input(variant, operand->missing.proof[i]);
    if (operand->kind != OPERAND_COUNTER)
        return;
    operand->input = add_input(variant, operand->index);
    const struct definition *wrong = find_wrong_formula(attempt, formula->name);
    if (wrong && wrong->dialect == DIALECT_SDK && !with_bounds && !attempt->vocabulary->description->is_own)
        string_list_take(&variant->notes,
                         format_string("%s is taken as recorded, and is far too small on %s if a ROCm from before its "
                                       "correction in 2026 computed it",
                                       formula->name, catalog_arch(catalog)));
}

static void bind_variant(struct attempt *attempt, const char *formula)
{
    struct formula_set *set = attempt->model;
    set->provider = (struct provider){find_operand, attempt};
    for (;;) {
        set->has_fallen_to_number = false;
        attempt->variant->formula = formula_set_add_text(set, formula);
        /* A recorded metric is better than the number that stands in for it. */
        unsigned further = attempt->wanted & ~(attempt->variant->formula ? 1U << ON_MISSING_TERMS : 0);
        if ((attempt->variant->formula && !set->has_fallen_to_number) || further >> attempt->footing <= 1)
            break;
        attempt->footing += 1 + __builtin_ctz(further >> (attempt->footing + 1));
    }
    if (attempt->variant->formula)
        take_stock(attempt, attempt->variant->formula, false);
    attempt->variant->needed_count = attempt->variant->input_count;
    if (attempt->variant->formula && attempt->has_bound)
        take_stock(attempt, attempt->variant->formula, true);
    set->provider = (struct provider){0};
}

static struct metric *metric_create(struct vocabulary *vocabulary, const char *formula, enum metric_use use)
{
    const struct results_description *description = vocabulary->description;
    struct metric *metric = allocate(1, sizeof *metric + vocabulary->model_count * sizeof(struct variant));
    bool is_bound = false;
    for (size_t i = 0; i < vocabulary->model_count; i++) {
        struct variant *variant = &metric->variants[metric->variant_count++];
        variant->device = i < description->device_count ? &description->devices[i] : NULL;
        /* What no known GPU allows is not to be had from a guess. */
        if (i > 0 && !variant->device && !is_bound)
            break;
        enum footing first = use == FOR_TOTALS ? ON_COUNTERS : ON_NAMED_METRICS;
        bind_variant(&(struct attempt){vocabulary, &vocabulary->models[i], variant, .footing = first}, formula);
        is_bound |= variant->formula != NULL;
        for (size_t n = 0; use == FOR_DISPATCHES && (i == 0 || variant->device) && n < variant->notes.count; n++)
            problems_add(vocabulary->problems, PROBLEM_NOTE, NULL, "%s", variant->notes.items[n]);
    }
    metric->failure = is_bound ? NULL : copy_string(vocabulary->models[0].error);
    return metric;
}

static struct metric *find_metric(struct vocabulary *vocabulary, const char *formula, enum metric_use use)
{
    struct string_map_entry *entry = string_map_insert(&vocabulary->metrics[use], formula, strlen(formula), NULL);
    struct metric *metric =
        entry->pointer ? entry->pointer : (entry->pointer = metric_create(vocabulary, formula, use));
    vocabulary->failure = metric->failure;
    return metric->failure ? NULL : metric;
}

const struct metric *metric_find_formula(struct vocabulary *vocabulary, const char *formula, enum metric_use use)
{
    return find_metric(vocabulary, formula, use);
}

const struct metric *metric_find(struct vocabulary *vocabulary, const char *name, enum metric_use use)
{
    OWNED char *formula = format_string("`%s`", name);
    struct metric *metric = find_metric(vocabulary, formula, use);
    if (metric && !metric->key)
        metric->key = copy_string(name);
    return metric;
}

const char *vocabulary_failure(const struct vocabulary *vocabulary)
{
    return vocabulary->failure;
}
