#include "cli/results/row_export.h"

#include "cli/formats/format_table.h"
#include "cli/results/record_wire.h"
#include "common/memory.h"

/* A long form has a line for each counter, so a share is measured by what it comes to. */
enum { BYTES_OF_A_CELL = 64, CELLS_OF_A_ROW = 8 };

#define FORMAT_OF(name, format, help) format,
static const struct format *const formats[] = {WRITTEN_FORMATS(FORMAT_OF, )};

struct export_cutter {
    const struct row_export *export;
    enum results_status status;
    uint64_t records, records_of_a_share;
};

/* What such a format may look at. */
static void wire_description(struct wire *wire, struct results_description *description)
{
    WIRE(wire, description->has_field);
    WIRE(wire, description->counter_count);
    WIRE(wire, description->column_count);
    if (!wire->out) {
        description->columns = allocate(description->column_count, sizeof *description->columns);
        description->is_blank = allocate(description->column_count, sizeof *description->is_blank);
    }
    for (size_t i = 0; i < description->column_count; i++) {
        description->columns[i] = (char *)wire_text(wire, description->columns[i]);
        WIRE(wire, description->is_blank[i]);
    }
}

static void set_up(void *context, struct wire *setup)
{
    const struct row_export *export = ((struct export_cutter *)context)->export;
    struct results_description description = *results_describe(export->results);
    size_t format = 0;
    while (formats[format] != export->format)
        format++;
    wire_number(setup, format);
    wire_description(setup, &description);
}

static bool ask(void *context, struct wire *request)
{
    struct export_cutter *cutter = context;
    const struct row_export *export = cutter->export;
    SCOPED(wired_names) names = {0};
    uint64_t first = wire_number(request, cutter->records);
    const struct record *record;
    while (cutter->status == RESULTS_RECORD && cutter->records - first < cutter->records_of_a_share &&
           (cutter->status = export->next(export->context, &record)) == RESULTS_RECORD) {
        record_send(record, results_describe(export->results)->column_count, &names, request);
        cutter->records++;
    }
    return cutter->records > first;
}

struct export_worker {
    const struct format *format;
    struct results_description description;
};

static void *begin(struct wire *setup, struct problems *problems)
{
    (void)problems;
    struct export_worker *worker = allocate(1, sizeof *worker);
    worker->format = formats[wire_number(setup, 0)];
    wire_description(setup, &worker->description);
    return worker;
}

static bool work(void *state, struct wire *request, struct reply *reply)
{
    const struct export_worker *worker = state;
    struct record_sink sink = {&worker->description, .out = reply->wire.out, .problems = &reply->problems,
                               .records_before = wire_number(request, 0)};
    void *writer = worker->format->begin(&sink);
    sink.out->length = 0;
    SCOPED(wired_names) names = {0};
    OWNED struct cell *columns = allocate(worker->description.column_count, sizeof *columns);
    for (struct record record = {.columns = columns}; wire_has_more(request);) {
        record_take(&record, columns, worker->description.column_count, &names, request);
        worker->format->put(writer, &record);
        reply_may_end_piece(reply);
    }
    return worker->format->end(writer, true);
}

static void end(void *state)
{
    OWNED struct export_worker *worker = state;
    free(worker->description.columns);
    free(worker->description.is_blank);
}

const struct task row_export_task = {"export", begin, work, end};

enum results_status row_export_run(const struct row_export *export)
{
    size_t cells = CELLS_OF_A_ROW + results_describe(export->results)->column_count;
    struct export_cutter cutter = {export, RESULTS_RECORD,
                                   .records_of_a_share = 1 + share_bytes() / BYTES_OF_A_CELL / cells};
    struct shared_work shared = {&row_export_task, &cutter, set_up, .ask = ask};
    struct sharing *sharing = export->format->has_separate_rows && is_worth_sharing(results_bytes(export->results))
                                  ? sharing_begin(&shared, export->problems)
                                  : NULL;
    if (!sharing)
        return RESULTS_RECORD;
    bool ok = true;
    for (struct wire *wire; ok && (wire = sharing_next(sharing));)
        ok = output_file_write(export->output, wire->at, wire->end - wire->at);
    return sharing_end(sharing) && ok ? cutter.status : RESULTS_FAILED;
}
