#include "cli/results/row_export.h"

#include "cli/formats/format_table.h"
#include "common/memory.h"

/* The other formats number their rows or their kernels, and so need all records before the one at hand. */
#define SHARED_FORMAT (&rocprof_format)

struct row_export {
    struct record_sink sink;
    struct text rows;
    void *writer;
    /* The writer remembers kernels by their numbers, which each share gives anew. */
    struct string_map kernels;
    size_t *places; /* among those, plus one, by the share's kernel_index */
    size_t place_count;
};

static void *create(struct results *results, const struct settings *settings)
{
    (void)settings;
    struct row_export *export = allocate(1, sizeof *export);
    export->sink = (struct record_sink){results_describe(results), .out = &export->rows};
    export->writer = SHARED_FORMAT->begin(&export->sink);
    return export;
}

static void renew(void *sums, struct wire *request)
{
    (void)request;
    struct row_export *export = sums;
    free(export->places);
    export->places = NULL;
    export->rows.length = export->place_count = 0;
}

static void add(void *sums, const struct record *record)
{
    struct row_export *export = sums;
    while (export->place_count <= record->kernel_index)
        *APPEND(export->places, export->place_count) = 0;
    size_t *place = &export->places[record->kernel_index];
    if (*place == 0) {
        const struct string_map_entry *entry =
            string_map_insert(&export->kernels, record->kernel, strlen(record->kernel), NULL);
        *place = entry - export->kernels.entries + 1;
    }
    struct record renumbered = *record;
    renumbered.kernel_index = *place - 1;
    SHARED_FORMAT->put(export->writer, &renumbered);
}

static bool send(void *sums, struct reply *reply)
{
    const struct text *rows = &((struct row_export *)sums)->rows;
    wire_bytes(&reply->wire, rows->bytes, rows->length);
    return true;
}

static void destroy(void *sums)
{
    OWNED struct row_export *export = sums;
    SHARED_FORMAT->end(export->writer, false);
    string_map_destroy(&export->kernels);
    free(export->places);
    text_destroy(&export->rows);
}

static void *begin(struct wire *setup, struct problems *problems)
{
    static const struct summer summer = {create, renew, add, send, .destroy = destroy};
    return summer_begin(&summer, setup, problems);
}

const struct task export_task = {"export", begin, summer_work, summer_end};

static void take(void *output, struct wire *rows, const struct wired_names *names)
{
    (void)names;
    output_file_write(output, rows->at, rows->end - rows->at);
}

void results_export_rows(struct results *results, const struct format *format, struct output_file *output)
{
    if (format == SHARED_FORMAT)
        results_sum(results, &(struct summing){&export_task, output, .take = take, .is_exact = true, .is_bulky = true});
}
