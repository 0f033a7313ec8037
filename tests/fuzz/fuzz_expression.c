#include <stdint.h>
#include <stdlib.h>

#include "common/memory.h"
#include "counters/metrics/formula.h"

static bool find(void *context, const char *name, size_t *place)
{
    (void)context;
    *place = (unsigned char)*name % 4;
    return *name != 'X';
}

static double read_place(const void *context, size_t place)
{
    (void)context;
    return (double)place;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_bytes((const char *)data, size);
    for (enum dialect dialect = DIALECT_PLAIN; dialect <= DIALECT_SDK; dialect++) {
        double value = 0;
        const struct definition metric = {DEFINITION_METRIC, dialect, "M", text, .file = "input"};
        struct formula_set set = {.provider = {find, NULL}};
        const struct formula *formula = formula_set_add_definition(&set, &metric);
        if (formula)
            formula_compute(formula, read_place, NULL, &value);
        formula_set_destroy(&set);
    }
    free(text);
    return 0;
}
