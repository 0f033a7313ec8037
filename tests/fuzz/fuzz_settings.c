/* The first byte picks a setting, and the rest is its value. That is also a launcher's variable, a list of visible
 * GPUs, and the name of a kernel that is selected. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/job.h"
#include "common/kernel_name.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/settings.h"
#include "common/visible_devices.h"
#include "record/selection.h"

static const char *any_variable(const void *value, const char *name)
{
    return (strlen(value) + strlen(name)) % 4 == 0 ? value : NULL;
}

static void try_names(const char *value)
{
    static const char *const uuids[] = {"GPU-0123456789abcdef", "GPU-0123aaaaaaaaaaaa", "GPU-XX"};
    int64_t numbers[COUNT_OF(uuids)];
    visible_devices_number(value, uuids, COUNT_OF(uuids), numbers);
    job_rank_in(&(struct job_environment){any_variable, value});
    free(kernel_name_qualified(value));
    OWNED char *bare = kernel_name_without_namespaces(value);
    kernel_name_is_shown_as(value, bare);
    kernel_name_is_shown_as("void n::stencil<double, 3>(double*, int)", value);
}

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
    try_names(value);
    free(value);
    problems_destroy(&problems);
    settings_destroy(&settings);
    return 0;
}
