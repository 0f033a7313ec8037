/* The first byte picks a setting, and the rest is its value. */
#include <stdint.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/output_path.h"
#include "common/settings.h"
#include "record/selection.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    struct settings settings = {0};
    struct problems problems = {0};
    char *value = copy_bytes((const char *)data + 1, size - 1);
    settings_set(&settings, data[0] % SETTING_COUNT, value, &problems);

    struct selection selection;
    struct selection_spec spec = settings_selection(&settings);
    if (!selection_create(&selection, &spec, &problems))
        abort();
    selection_takes_kernel(&selection, "void stencil<double, 3>(double*, int)");
    selection_takes_region(&selection, "step/solve");
    number_set_contains(&selection.dispatches, size);
    selection_destroy(&selection);

    const struct output_values values = {"7.0", "node", "3", "42", .variables = true, .final = data[0] & 0x80};
    free(output_path_expand(settings_text(&settings, SETTING_OUTPUT), &values, &problems));
    free(value);
    problems_destroy(&problems);
    settings_destroy(&settings);
    return 0;
}
