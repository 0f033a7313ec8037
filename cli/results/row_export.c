#include "cli/results/row_export.h"

#include "cli/formats/format_table.h"
#include "common/memory.h"

/* The other formats number their rows or their kernels, and so need all records before the one at hand. */
#define SHARED_FORMAT (&rocprof_format)

struct row_export {
    struct record_sink sink;
    struct text rows;
    void *writer;
};

static void *create(struct results *results, const struct settings *settings)
{
    (void)settings;
    struct row_export *export = allocate(1, sizeof *export);
    export->sink = (struct record_sink){results_describe(results), .out = &export->rows};
    return export;
}

/* A writer remembers kernels by their numbers, which each share gives anew. Its header is left out. */
static void renew(void *sums, struct wire *request)
{
    (void)request;
    struct row_export *export = sums;
    if (export->writer)
        SHARED_FORMAT->end(export->writer, false);
    export->writer = SHARED_FORMAT->begin(&export->sink);
    export->rows.length = 0;
}

static void add(void *sums, const struct record *record)
{
    SHARED_FORMAT->put(((struct row_export *)sums)->writer, record);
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
    if (export->writer)
        SHARED_FORMAT->end(export->writer, false);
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
