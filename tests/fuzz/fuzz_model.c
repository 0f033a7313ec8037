/* The bytes as a saved model, and as a table of runs to fit one to. */
#include "cli/extras/power/fit.h"
#include "cli/extras/power/saved_model.h"
#include "cli/extras/power/sources.h"
#include "common/memory.h"

#include <stdlib.h>

static void fit(const struct frame *frame)
{
    struct dataset dataset;
    struct model_findings findings = {0};
    struct text out = {0};
    if (dataset_for_fitting(&dataset, frame, &(struct column_choice){.target = frame->columns[0].name}, NULL) &&
        model_findings_create(&findings, &dataset, NULL, &(struct string_list){0}, NULL)) {
        model_findings_write_text(&findings, &out);
        model_findings_write_json(&findings, &out);
    }
    text_destroy(&out);
    model_findings_destroy(&findings);
    dataset_destroy(&dataset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_bytes((const char *)data, size);
    struct model model;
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
