/* The bytes as a saved model, and as a table of runs to fit one to. */
#include "cli/extras/power/explanation.h"
#include "cli/extras/power/sources.h"
#include "common/memory.h"

#include <stdlib.h>

static void fit(const struct frame *frame)
{
    struct dataset dataset;
    struct model_findings findings = {0};
    if (dataset_for_fitting(&dataset, frame, &(struct column_choice){.target = frame->columns[0].name}, NULL) &&
        model_findings_create(&findings, &dataset, NULL, &(struct string_list){0}, NULL)) {
        for (const char *const *form = (const char *const[]){"text", "json", NULL}; *form; form++) {
            struct renderer *out = render_open(*form, "/dev/null", NULL);
            model_findings_show(out, &findings);
            render_close(out, NULL);
        }
    }
    model_findings_destroy(&findings);
    dataset_destroy(&dataset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_bytes((const char *)data, size);
    struct power_model model;
    saved_model_parse(&model, text, "input", NULL);
    model_destroy(&model);
    free(text);

    struct frame frame = {0};
    struct table *table = table_open_bytes("input", data, size, NULL, NULL);
    if (table && source_read_table(&frame, table, NULL, NULL) && frame.column_count > 0)
        fit(&frame);
    table_close(table);
    frame_destroy(&frame);
    return 0;
}
