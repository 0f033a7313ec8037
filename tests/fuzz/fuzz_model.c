/* The bytes as a saved model, and as a table of runs to fit one to. */
#include "cli/extras/power/explanation.h"
#include "cli/extras/power/sources.h"
#include "common/memory.h"
#include "tests/fuzz/as_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(string_list) paths = {0};
    const struct string_list none = {0};
    SCOPED(power_model) model = {0};
    model_read(&model, string_list_add(&paths, as_file(data, size)), NULL);

    SCOPED(frame) frame = {0};
    SCOPED(dataset) dataset = {0};
    const struct settings settings = {0};
    struct sources sources = {.paths = &paths, .target = "", .names = &none, .settings = &settings};
    if (!sources_read(&frame, &sources, NULL) || frame.column_count == 0 ||
        !dataset_take(&dataset, &frame, &(struct column_choice){.target = frame.columns[0]->name}, NULL))
        return 0;
    struct renderer *out = render_open(size % 2 ? "text" : "json", "/dev/null", NULL);
    explain_dataset(out, &dataset, NULL, &none, NULL, NULL);
    render_close(out, NULL);
    return 0;
}
