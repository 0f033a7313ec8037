#include "cli/analysis/report/metric.h"

#include "cli/analysis/report/missing_terms.h"
#include "cli/formats/definitions/installed_rocm.h"
#include "common/memory.h"
#include "counters/metrics/expression.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { INPUT_LIMIT = 48 };

struct model {
    const struct device *device; /* NULL for the dispatches whose GPU is unknown */
    struct chip chip;
    struct catalog *catalog;
    struct catalog *superseded; /* with the wrong formulas that older tools had */
};

struct models {
    const struct results *results;
    struct model *items;
    size_t count;
    struct definitions installed, superseded;
};

struct operand {
    enum { OPERAND_INPUT, OPERAND_TIME, OPERAND_CONSTANT, OPERAND_FORMULA, OPERAND_MISSING } kind;
    size_t input;
    double constant;
    struct bound_formula *formula;
    struct missing_term missing; /* whose proof is made of inputs */
};

struct bound_formula {
    struct expression *expression;
    struct operand *operands; /* for each of its names */
};

struct variant {
    const struct model *model;
    struct bound_formula *formula;
    size_t inputs[INPUT_LIMIT]; /* counters of the results */
    size_t input_count;
    bool has_missing_terms;
    struct string_list notes;
};

struct metric {
    const struct metric_definition *definition;
    struct variant *variants; /* at most one for each model */
    size_t variant_count;
};

struct peaks device_peaks(const struct device *device)
{
    static const struct chip_peaks unknown;
    const struct chip_peaks *peaks = chip_peaks(device->arch) ? chip_peaks(device->arch) : &unknown;
    /* Products of one architecture differ in units and memory, so only the device's own figures will do. */
    double gigacycles = (double)device->compute_units * device->clock_mhz / 1e3;
    return (struct peaks){.gb_per_s = device->memory_mb_per_s / 1e3,
                          .fp64_gflops = gigacycles * peaks->vector_fp64,
                          .fp32_gflops = gigacycles * peaks->vector_fp32,
                          .matrix_fp16_gflops = gigacycles * peaks->matrix_fp16,
                          .matrix_fp8_gflops = gigacycles * peaks->matrix_fp8,
                          .matrix_fp4_gflops = gigacycles * peaks->matrix_fp4};
}

/* The names of a bare table's counters tell which formulas go with them, though not the size of the chip. */
static const char *arch_by_counters(const struct results *results)
{
    static const struct {
        const char *counter, *arch;
    } signs[] = {{"TCC_EA0_RDREQ_128B", "gfx950"},
                 {"SQ_INSTS_VALU_MFMA_MOPS_F6F4", "gfx950"},
                 {"SQ_INSTS_VALU_MFMA_MOPS_F8", "gfx942"},
                 {"GL2C_EA_RDREQ_256B", "gfx1201"},
                 {"TCC_EA0_RDREQ", "gfx942"},
                 {"TCC_EA0_WRREQ", "gfx942"},
                 {"TCC_EA1_RDREQ", "gfx906"},
                 {"TCC_EA1_WRREQ", "gfx906"},
                 {"GL2C_HIT", "gfx1030"},
                 {"GL2C_EA_RDREQ_32B", "gfx1030"}};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (results_find_counter(results, signs[i].counter) != RESULTS_NONE)
            return signs[i].arch;
    return "gfx90a";
}

struct models *models_create(const struct results *results, struct problems *problems)
{
    const struct results_description *description = results_describe(results);
    struct models *models = allocate(1, sizeof *models);
    models->results = results;
    models->count = description->counter_count > 0 ? description->device_count + 1 : 0;
    models->items = allocate(models->count, sizeof *models->items);
    struct chip *chips = allocate(models->count, sizeof *chips);
    for (size_t i = 0; i < models->count; i++) {
        struct model *model = &models->items[i];
        if (i < description->device_count) {
            model->device = &description->devices[i];
            device_describe_chip(model->device, &model->chip);
        } else {
            chip_describe(arch_by_counters(results), &model->chip);
            model->chip.compute_units = model->chip.shader_engines = model->chip.max_waves_per_cu = 0;
        }
        chips[i] = model->chip;
    }
    if (models->count > 0)
        installed_rocm_add_news(&models->installed, chips, models->count, problems);
    definitions_add_superseded(&models->superseded);
    for (size_t i = 0; i < models->count; i++) {
        models->items[i].catalog = catalog_create(chips[i].arch, &models->installed);
        models->items[i].superseded = catalog_create(chips[i].arch, &models->superseded);
    }
    free(chips);
    return models;
}

void models_destroy(struct models *models)
{
    if (!models)
        return;
    for (size_t i = 0; i < models->count; i++) {
        catalog_destroy(models->items[i].catalog);
        catalog_destroy(models->items[i].superseded);
    }
    definitions_destroy(&models->installed);
    definitions_destroy(&models->superseded);
    free(models->items);
    free(models);
}

const char *models_unit(const struct models *models, const char *counter)
{
    return catalog_unit(models->items[0].catalog, counter);
}

const char *models_description(const struct models *models, const char *counter)
{
    return catalog_description(models->items[0].catalog, counter);
}

static void formula_destroy(struct bound_formula *formula)
{
    if (!formula)
        return;
    for (size_t i = 0; i < expression_name_count(formula->expression); i++) {
        formula_destroy(formula->operands[i].formula);
        free(formula->operands[i].missing.note);
    }
    expression_destroy(formula->expression);
    free(formula->operands);
    free(formula);
}

/* The value is 0 where the model's figure is unknown. */
static bool find_constant(const struct model *model, const char *name, double *value)
{
    const struct device *device = model->device;
    const struct chip_peaks *peaks = device ? chip_peaks(device->arch) : NULL;
    if (strcmp(name, "peak_bandwidth") == 0)
        *value = device ? device_peaks(device).gb_per_s : 0;
    else if (strcmp(name, "l2_line_bytes") == 0)
        *value = peaks ? peaks->l2_line_bytes : 0;
    else if (strcmp(name, "l2_channels") == 0)
        *value = device ? device->l2_channels : 0;
    else
        return chip_constant(&model->chip, name, value);
    return true;
}

/* What a formula may rest on, each in addition to those before. Raw counters come first: the mean of recorded ratios is
 * not the ratio of the totals. */
enum sources { RAW_COUNTERS, RECORDED_METRICS, MISSING_TERMS };

struct binder {
    const struct models *models;
    struct variant *variant;
    enum sources sources;
};

static bool has_raw_counter(void *context, const char *name)
{
    const struct binder *binder = context;
    const struct definition *definition = catalog_find(binder->variant->model->catalog, name);
    return (!definition || definition->kind != DEFINITION_METRIC) &&
           results_find_counter(binder->models->results, name) != RESULTS_NONE;
}

/* The formula by which older tools computed the metric wrongly on this chip, under this name or another; or NULL. */
static const struct definition *find_wrong_formula(const struct binder *binder, const char *name)
{
    const struct definitions *wrong = &binder->models->superseded;
    const struct definition *metric = catalog_find(binder->variant->model->superseded, name);
    for (const struct definition *old = wrong->items; metric && old < wrong->items + wrong->count; old++)
        if (old->kind == DEFINITION_METRIC && chips_include(old->chips, binder->variant->model->chip.arch) &&
            (old == metric || strcmp(old->name, metric->text) == 0))
            return old;
    return NULL;
}

static bool follows_from_counters(struct binder *binder, const struct catalog *catalog, const char *name)
{
    char *text = catalog_formula_over_columns(catalog, &binder->variant->model->chip, name, has_raw_counter, binder);
    bool follows = text != NULL;
    free(text);
    return follows;
}

/* A recorded metric is passed over if it stands beside just the inputs of its wrong formula. */
static bool is_recorded(struct binder *binder, const char *name)
{
    const struct model *model = binder->variant->model;
    if (has_raw_counter(binder, name))
        return true;
    if (binder->sources < RECORDED_METRICS || results_find_counter(binder->models->results, name) == RESULTS_NONE)
        return false;
    return !find_wrong_formula(binder, name) || !follows_from_counters(binder, model->superseded, name);
}

static bool is_available(void *context, const char *name)
{
    struct binder *binder = context;
    return is_recorded(binder, name) ||
           (binder->sources == MISSING_TERMS &&
            missing_term_find(binder->models->results, binder->variant->model->chip.arch, name, NULL));
}

/* Turns a counter of the results into one of the variant's inputs. */
static bool take_input(struct variant *variant, size_t *index)
{
    size_t input = 0;
    while (input < variant->input_count && variant->inputs[input] != *index)
        input++;
    if (input == INPUT_LIMIT)
        return false;
    variant->input_count += input == variant->input_count;
    variant->inputs[input] = *index;
    *index = input;
    return true;
}

static void note_if_doubtful(struct binder *binder, const char *name)
{
    const struct definition *wrong = find_wrong_formula(binder, name);
    if (wrong && wrong->dialect == DIALECT_SDK &&
        strcmp(results_describe(binder->models->results)->format, "pmctap") != 0)
        string_list_take(&binder->variant->notes,
                         format_string("%s is taken as recorded, and is far too small on %s if a ROCm from before its "
                                       "correction in 2026 computed it",
                                       name, binder->variant->model->chip.arch));
}

static bool bind_input(struct binder *binder, const char *name, struct operand *operand)
{
    struct variant *variant = binder->variant;
    const struct results *results = binder->models->results;
    if (missing_term_find(results, variant->model->chip.arch, name, &operand->missing)) {
        operand->kind = OPERAND_MISSING;
        variant->has_missing_terms = true;
        for (size_t i = 0; i < operand->missing.proof_count; i++)
            if (!take_input(variant, &operand->missing.proof[i]))
                return false;
        return true;
    }
    note_if_doubtful(binder, name);
    *operand = (struct operand){.kind = OPERAND_INPUT, .input = results_find_counter(results, name)};
    return operand->input != RESULTS_NONE && take_input(variant, &operand->input);
}

typedef bool name_binder(struct binder *binder, const char *name, struct operand *operand);

static struct bound_formula *bind_formula(struct binder *binder, const char *text, name_binder *bind_name)
{
    char *error = NULL;
    struct expression *expression = text ? expression_create(text, DIALECT_PLAIN, &error) : NULL;
    free(error);
    if (!expression)
        return NULL;
    struct bound_formula *formula = allocate(1, sizeof *formula);
    formula->expression = expression;
    formula->operands = allocate(expression_name_count(expression), sizeof *formula->operands);
    for (size_t i = 0; i < expression_name_count(expression); i++) {
        if (!bind_name(binder, expression_name(expression, i), &formula->operands[i])) {
            formula_destroy(formula);
            return NULL;
        }
    }
    return formula;
}

static bool bind_any(struct binder *binder, const char *name, struct operand *operand)
{
    const struct model *model = binder->variant->model;
    if (strcmp(name, "time") == 0) {
        operand->kind = OPERAND_TIME;
        return true;
    }
    if (find_constant(model, name, &operand->constant)) {
        operand->kind = OPERAND_CONSTANT;
        return operand->constant > 0;
    }
    if (is_available(binder, name))
        return bind_input(binder, name, operand);
    char *text = catalog_formula_over_columns(model->catalog, &model->chip, name, is_available, binder);
    *operand = (struct operand){.kind = OPERAND_FORMULA, .formula = bind_formula(binder, text, bind_input)};
    if (text)
        catalog_note_corrections(model->catalog, name, false, &binder->variant->notes);
    free(text);
    return operand->formula != NULL;
}

static bool bind_variant(struct variant *variant, const struct metric_definition *definition,
                         const struct models *models)
{
    for (struct binder binder = {models, variant, RAW_COUNTERS}; binder.sources <= MISSING_TERMS; binder.sources++) {
        for (size_t i = 0; i < FORMULA_ALTERNATIVES; i++) {
            variant->formula = bind_formula(&binder, definition->formulas[i], bind_any);
            if (variant->formula)
                return true;
            string_list_destroy(&variant->notes);
            *variant = (struct variant){.model = variant->model};
        }
    }
    return false;
}

struct metric *metric_create(const struct metric_definition *definition, const struct models *models)
{
    struct metric metric = {.definition = definition};
    for (size_t i = 0; i < models->count; i++) {
        struct variant variant = {.model = &models->items[i]};
        if (bind_variant(&variant, definition, models))
            *APPEND(metric.variants, metric.variant_count) = variant;
    }
    return metric.variant_count > 0 ? memcpy(allocate(1, sizeof metric), &metric, sizeof metric) : NULL;
}

void metric_destroy(struct metric *metric)
{
    for (size_t i = 0; metric && i < metric->variant_count; i++) {
        formula_destroy(metric->variants[i].formula);
        string_list_destroy(&metric->variants[i].notes);
    }
    free(metric ? metric->variants : NULL);
    free(metric);
}

bool metric_uses(const struct metric *metric, size_t counter)
{
    for (size_t i = 0; i < metric->variant_count; i++)
        for (size_t j = 0; j < metric->variants[i].input_count; j++)
            if (metric->variants[i].inputs[j] == counter)
                return true;
    return false;
}

bool metric_mentions(const struct metric *metric, const char *name)
{
    struct string_list words = {0};
    for (size_t i = 0; i < FORMULA_ALTERNATIVES && metric->definition->formulas[i]; i++)
        string_list_split(&words, metric->definition->formulas[i], " ()");
    bool is_there = string_list_find(&words, name) >= 0;
    string_list_destroy(&words);
    return is_there;
}

struct evaluation {
    const struct bound_formula *formula;
    const long double *totals;
    const struct estimate *estimate;
    struct figure *figure;
};

static bool is_zero(const struct missing_term *term, const long double *totals)
{
    if (term->is_always_zero || term->proof_count == 0)
        return term->is_always_zero;
    const long double rounding = 1e-15;
    long double rest = totals[term->proof[0]];
    for (size_t i = 1; i < term->proof_count; i++)
        rest -= totals[term->proof[i]];
    return fabsl(rest) <= rounding * totals[term->proof[0]];
}

static bool look_up(void *context, size_t index, const char *name, double *value)
{
    (void)name;
    struct evaluation evaluation = *(const struct evaluation *)context;
    const struct operand *operand = &evaluation.formula->operands[index];
    switch (operand->kind) {
    case OPERAND_INPUT:
        *value = (double)(evaluation.totals[operand->input] / evaluation.estimate->calls);
        return true;
    case OPERAND_TIME:
        *value = evaluation.estimate->duration_ns / evaluation.estimate->calls;
        return !isnan(*value);
    case OPERAND_CONSTANT:
        *value = operand->constant;
        return true;
    case OPERAND_MISSING:
        *value = 0;
        if (is_zero(&operand->missing, evaluation.totals))
            return true;
        evaluation.figure->lack = operand->missing.note;
        return false;
    case OPERAND_FORMULA:
        break;
    }
    evaluation.formula = operand->formula;
    return expression_evaluate(operand->formula->expression, look_up, &evaluation, value) == EXPRESSION_OK;
}

bool metric_evaluate(const struct metric *metric, const struct group *group, struct figure *figure)
{
    *figure = (struct figure){0};
    struct group part = {.shapes = allocate(group->shape_count, sizeof *part.shapes)};
    for (const struct variant *variant = metric->variants; variant < metric->variants + metric->variant_count;
         variant++) {
        part.shape_count = 0;
        for (size_t i = 0; i < group->shape_count; i++)
            if (group->shapes[i]->device == variant->model->device)
                part.shapes[part.shape_count++] = group->shapes[i];
        long double totals[INPUT_LIMIT];
        struct estimate estimate;
        struct evaluation evaluation = {variant->formula, totals, &estimate, figure};
        double value;
        if (!group_estimate(&part, variant->inputs, variant->input_count, totals, &estimate) ||
            expression_evaluate(variant->formula->expression, look_up, &evaluation, &value) != EXPRESSION_OK ||
            !isfinite(value))
            continue;
        figure->calls += estimate.calls;
        figure->measured += estimate.measured;
        figure->is_estimate |= estimate.is_rough;
        figure->value += (value - figure->value) * ((long double)estimate.calls / figure->calls);
    }
    free(part.shapes);
    return figure->calls > 0;
}

void metric_add_notes(const struct metric *metric, struct group *const *groups, size_t count, struct string_list *notes)
{
    for (const struct variant *variant = metric->variants; variant < metric->variants + metric->variant_count;
         variant++) {
        if (variant->notes.count == 0 && !variant->has_missing_terms)
            continue;
        const struct metric alone = {metric->definition, (struct variant *)variant, 1};
        for (size_t i = 0; i < count; i++) {
            struct figure figure;
            bool is_shown = metric_evaluate(&alone, groups[i], &figure);
            for (size_t n = 0; is_shown && n < variant->notes.count; n++)
                string_list_add_once(notes, variant->notes.items[n]);
            if (figure.lack)
                string_list_add_once(notes, figure.lack);
        }
    }
}
