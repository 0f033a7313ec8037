#include "counters/metrics/catalog.h"

#include "counters/metrics/formula.h"

void catalog_validate(const struct catalog *catalog, const struct chip *chip, struct problems *problems)
{
    for (size_t i = 0; i < catalog_size(catalog); i++) {
        const struct definition *entry = catalog_entry(catalog, i);
        struct counter_name name;
        if (entry->kind == DEFINITION_PRESET)
            continue;
        struct formula_set set = {.chip = *chip, .catalog = catalog};
        if (!counter_name_parse(entry->name, &name))
            problems_add(problems, PROBLEM_MISTAKE, entry->name, "%s:%u: %s is not a usable name", entry->file,
                         entry->line, entry->name);
        else if (!formula_set_add_alone(&set, &name))
            problems_add(problems, PROBLEM_MISTAKE, entry->name, "%s", set.error);
        formula_set_destroy(&set);
    }
}
