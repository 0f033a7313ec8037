#include "counters/metrics/binder.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

struct formula *binder_fail(struct binder *binder, enum severity severity, const char *format, ...)
{
    struct text text = {0};
    if (binder->metric_count > 0) {
        const struct definition *metric = binder->metrics[binder->metric_count - 1];
        text_format(&text, "metric %s (%s", metric->name, metric->file);
        if (metric->line)
            text_format(&text, ":%u", metric->line);
        text_append(&text, "): ");
    }
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    free(binder->set->error);
    binder->set->error = text_release(&text);
    binder->set->severity = severity;
    binder->set->cause = CAUSE_OTHER;
    return NULL;
}

struct formula *binder_fail_missing(struct binder *binder, const char *name)
{
    struct formula_set *set = binder->set;
    const char *arch = set->chip.device.arch;
    bool is_chip_unknown = !set->provider.find && !set->chip.is_known;
    if (set->provider.find) {
        binder_fail(binder, PROBLEM_WARNING, "%.200s was not counted", name);
    } else if (is_chip_unknown) {
        binder_fail(
            binder, PROBLEM_WARNING,
            "no counter %s on %s, which pmctap's catalog lacks; give its counters with --definitions, or count raw "
            "events as BLOCK:event",
            name, arch);
    } else if (binder->metric_count > 0 &&
               catalog_is_builtin(set->catalog, binder->metrics[binder->metric_count - 1])) {
        /* That is no slip, and the search for similar names is slow. */
        binder_fail(binder, PROBLEM_MISTAKE, "no counter %s on %s; see pmctap list --arch %s", name, arch, arch);
    } else {
        OWNED char *explanation = catalog_explain_missing(set->catalog, name);
        binder_fail(binder, PROBLEM_MISTAKE, "%s", explanation);
    }
    set->cause = is_chip_unknown ? CAUSE_UNKNOWN_CHIP : CAUSE_UNKNOWN_NAME;
    return NULL;
}

struct formula *formula_set_add_node(struct formula_set *set, struct formula node)
{
    struct formula *formula = allocate(1, sizeof *formula);
    *formula = node;
    formula->uses_dispatch |= (node.left && node.left->uses_dispatch) || (node.right && node.right->uses_dispatch);
    *APPEND(set->formulas, set->formula_count) = formula;
    return formula;
}

void formula_rename(struct formula *formula, char *name)
{
    free(formula->name);
    formula->name = name;
}

void formula_set_destroy(struct formula_set *set)
{
    for (size_t i = 0; i < set->formula_count; i++) {
        free(set->formulas[i]->name);
        free(set->formulas[i]);
    }
    for (size_t i = 0; i < set->counter_count; i++)
        free(set->counters[i].name);
    free(set->formulas);
    free(set->counters);
    free(set->blocks);
    free(set->error);
}
