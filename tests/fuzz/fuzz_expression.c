#include <stdint.h>
#include <stdlib.h>

#include "common/memory.h"
#include "counters/metrics/expression.h"

static bool look_up(void *context, size_t index, const char *name, double *value)
{
    (void)context;
    *value = (double)index;
    return *name != 'X';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_bytes((const char *)data, size);
    for (enum dialect dialect = DIALECT_PLAIN; dialect <= DIALECT_SDK; dialect++) {
        char *error = NULL;
        double value = 0;
        struct expression *expression = expression_create(text, dialect, &error);
        if (expression)
            expression_evaluate(expression, look_up, NULL, &value);
        expression_destroy(expression);
        free(error);
    }
    free(text);
    return 0;
}
