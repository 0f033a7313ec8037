#include "cli/analysis/report/channel_figures.h"

#include "common/memory.h"
#include "common/text.h"

#include <sys/param.h>

/* The provider of a formula's values in one channel after another. */
struct channel_source {
    const struct report *report;
    const struct group *group;
    struct channel_operand {
        double *means; /* for each channel; or NULL */
        double whole;
    } * operands;
    size_t operand_count;
    size_t channel, channel_count;
};

static bool is_of_l2(const struct catalog *catalog, const struct definition *counter)
{
    struct chip_block block;
    return chip_find_block(catalog_chip(catalog), counter->text, &block) && block.is_l2;
}

static struct figure mean_of(const struct channel_source *source, const char *name)
{
    size_t index = results_find_counter(source->report->results, name);
    return measure_figure(index == RESULTS_NONE ? NULL : &(struct measure){MEASURE_COUNTER, .index = index},
                          source->group);
}

/* Channels that are not known to make a total, such as rocprof's sums over all XCCs, are counters of their own. */
static size_t find_means(const struct channel_source *source, const char *name, double **means)
{
    const struct report *report = source->report;
    size_t index = results_find_counter(report->results, name);
    size_t count = index == RESULTS_NONE ? 0 : report->description->counters[index].channel_count;
    if (count > 0) {
        *means = allocate(count, sizeof **means);
        return group_channels(report->groups.aggregate, source->group, index, *means) ? count : 0;
    }
    for (;;) {
        OWNED char *channel = format_string("%s[%zu]", name, count);
        struct figure figure = mean_of(source, channel);
        if (figure.calls == 0)
            return count;
        *APPEND(*means, count) = (double)figure.value;
    }
}

static bool find_operand(void *context, const char *name, size_t *place)
{
    struct channel_source *source = context;
    const struct catalog *catalog = vocabulary_catalog(source->report->vocabulary);
    const struct definition *counter = catalog_find(catalog, name);
    if (!counter || counter->kind != DEFINITION_COUNTER)
        return false;
    *place = source->operand_count;
    struct channel_operand *operand = APPEND(source->operands, source->operand_count);
    struct figure whole = mean_of(source, name);
    *operand = (struct channel_operand){.whole = (double)whole.value};
    if (!is_of_l2(catalog, counter))
        return whole.calls > 0;
    size_t count = find_means(source, name, &operand->means);
    if (count > 0 && (source->channel_count == 0 || count < source->channel_count))
        source->channel_count = count;
    return count > 0;
}

static double read_operand(const void *context, size_t place)
{
    const struct channel_source *source = context;
    const struct channel_operand *operand = &source->operands[place];
    return operand->means ? operand->means[source->channel] : operand->whole;
}

static int compare_figures(const void *left, const void *right)
{
    const struct channel_figure *a = left, *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return a->channel < b->channel ? -1 : 1;
}

size_t channels_of_gpus(const struct group *group, size_t count)
{
    size_t most = 0;
    for (size_t i = 0; i < group->shape_count; i++) {
        const struct device *device = group->shapes[i]->device;
        most = MAX(most, device && device->l2_channels > 0 ? device->l2_channels : count);
    }
    return MIN(most, count);
}

size_t channels_in_use(const struct group *group, const double *means, size_t count)
{
    for (size_t real = channels_of_gpus(group, count); count > real && means[count - 1] == 0;)
        count--;
    return count;
}

struct channel_figures channel_figures_find(const struct report *report, const struct group *group, const char *key)
{
    const struct catalog *catalog = vocabulary_catalog(report->vocabulary);
    struct channel_source source = {report, group, .operands = NULL};
    SCOPED(formula_set) set = {*catalog_chip(catalog), catalog, .provider = {find_operand, &source}};
    const struct formula *formula = formula_set_add_text(&set, key);
    source.channel_count = channels_of_gpus(group, source.channel_count);
    struct channel_figures figures = {0};
    for (; formula && source.channel < source.channel_count; source.channel++) {
        double value = 0;
        if (formula_compute(formula, read_operand, &source, &value) == FORMULA_OK)
            *APPEND(figures.items, figures.count) = (struct channel_figure){source.channel, value};
    }
    if (figures.count > 0)
        qsort(figures.items, figures.count, sizeof *figures.items, compare_figures);
    for (size_t i = 0; i < source.operand_count; i++)
        free(source.operands[i].means);
    free(source.operands);
    return figures;
}

void channel_figures_destroy(struct channel_figures *figures)
{
    free(figures->items);
}
