#include "cli/formats/rocprof_lines.h"

#include "common/memory.h"
#include "writers/csv.h"

#include <math.h>
#include <stdlib.h>

enum { FIRST_HANDLE = ROCPROF_PROPERTY_COUNT - 2, BEGIN_TIME = 1, END_TIME = 2 };

static const char *const property_names[ROCPROF_PROPERTY_COUNT] = {
    "gpu-id", "queue-id",  "queue-index", "pid",  "tid",       "grd", "wgr", "lds",
    "scr",    "arch_vgpr", "accum_vgpr",  "sgpr", "wave_size", "sig", "obj"};
static const char *const time_names[ROCPROF_TIME_COUNT] = {"DispatchNs", "BeginNs", "EndNs", "CompleteNs"};

static void append_names(struct text *out, enum rocprof_form form, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (form == ROCPROF_WITH_STATS)
            csv_append_quoted(out, names[i]);
        else
            csv_append_text(out, names[i]);
        text_append_char(out, ',');
    }
}

/* Each field is written with a comma after it. */
static void end_line(struct text *out)
{
    out->bytes[out->length - 1] = '\n';
}

void rocprof_append_header(struct text *out, enum rocprof_form form, const char *const *counters, size_t count)
{
    append_names(out, form, (const char *const[]){"Index", "KernelName"}, 2);
    append_names(out, form, property_names, ROCPROF_PROPERTY_COUNT);
    append_names(out, form, counters, count);
    if (form != ROCPROF_PLAIN)
        append_names(out, form, time_names, ROCPROF_TIME_COUNT);
    if (form == ROCPROF_WITH_STATS)
        append_names(out, form, (const char *const[]){"DurationNs"}, 1);
    end_line(out);
}

/* rocprof prints ten decimals. Under --stats that text passes through SQLite, which makes whole numbers integers. */
static void append_metric(struct text *out, enum rocprof_form form, double value)
{
    static const double integer_limit = 0x1p63;
    size_t start = out->length;
    text_format(out, "%.10f", value);
    if (form != ROCPROF_WITH_STATS)
        return;
    double rounded = strtod(text_string(out) + start, NULL);
    out->length = start;
    if (rounded >= 0 && rounded < integer_limit && rounded == (double)(uint64_t)rounded)
        text_append_decimal(out, (uint64_t)rounded);
    else
        text_append_real(out, rounded);
}

static void append_cells(struct text *out, enum rocprof_form form, const struct cell *cells, size_t count)
{
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        if (cell->kind == CELL_COUNT)
            text_append_decimal(out, cell->count);
        else if (cell->kind == CELL_REAL && isfinite(cell->real) && cell->real >= 0)
            append_metric(out, form, cell->real);
        else
            text_append(out, "None");
        text_append_char(out, ',');
    }
}

static void append_handle(struct text *out, enum rocprof_form form, const struct cell *handle)
{
    if (handle->kind != CELL_COUNT) {
        append_cells(out, form, handle, 1);
        return;
    }
    const char *quote = form == ROCPROF_WITH_STATS ? "\"" : "";
    text_append(out, quote);
    text_append_hex(out, handle->count);
    text_append(out, quote);
    text_append_char(out, ',');
}

static struct cell duration_of(const struct cell *times)
{
    const struct cell *begin = &times[BEGIN_TIME];
    const struct cell *end = &times[END_TIME];
    if (begin->kind != CELL_COUNT || end->kind != CELL_COUNT || end->count < begin->count)
        return (struct cell){.kind = CELL_EMPTY};
    return (struct cell){.kind = CELL_COUNT, .count = end->count - begin->count};
}

void rocprof_append_row(struct text *out, enum rocprof_form form, const struct rocprof_row *row)
{
    append_cells(out, form, row->index, 1);
    csv_append_quoted(out, row->kernel);
    text_append_char(out, ',');
    append_cells(out, form, row->properties, FIRST_HANDLE);
    for (size_t i = FIRST_HANDLE; i < ROCPROF_PROPERTY_COUNT; i++)
        append_handle(out, form, &row->properties[i]);
    append_cells(out, form, row->counters, row->counter_count);
    if (form != ROCPROF_PLAIN)
        append_cells(out, form, row->times, ROCPROF_TIME_COUNT);
    if (form == ROCPROF_WITH_STATS) {
        struct cell duration = duration_of(row->times);
        append_cells(out, form, &duration, 1);
    }
    end_line(out);
}

/* The length of `name` without the blanks and the lists in (), <> or [] at its end. */
static size_t length_before_lists(const char *name)
{
    static const char closers[] = ")>]";
    static const char openers[] = "(<[";
    size_t length = strlen(name);
    while (length > 0 && (name[length - 1] == ' ' || strchr(closers, name[length - 1]))) {
        char closer = name[--length];
        if (closer == ' ')
            continue;
        char opener = openers[strchr(closers, closer) - closers];
        for (size_t depth = 1; depth > 0 && length > 0;) {
            length--;
            depth += name[length] == closer;
            depth -= name[length] == opener;
        }
    }
    return length;
}

char *rocprof_kernel_name(const char *name, bool basename_only)
{
    /* rocprof demangles the descriptor's symbol, suffix and all. A C name has nothing to demangle. */
    if (!strchr(name, '('))
        return format_string("%s.kd", name);
    if (!basename_only)
        return format_string("%s [clone .kd]", name);
    size_t end = length_before_lists(name);
    size_t start = end;
    while (start > 0 && name[start - 1] != ' ' && name[start - 1] != ':')
        start--;
    return copy_bytes(name + start, end - start);
}

static int compare_totals(const void *left, const void *right)
{
    const struct rocprof_total *a = left;
    const struct rocprof_total *b = right;
    if (a->duration_ns != b->duration_ns)
        return a->duration_ns > b->duration_ns ? -1 : 1;
    return strcmp(a->kernel, b->kernel);
}

void rocprof_append_stats(struct text *out, struct rocprof_total *totals, size_t count)
{
    static const char *const names[] = {"Name", "Calls", "TotalDurationNs", "AverageNs", "Percentage"};
    append_names(out, ROCPROF_WITH_STATS, names, COUNT_OF(names));
    end_line(out);

    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += totals[i].duration_ns;
    if (count > 0)
        qsort(totals, count, sizeof *totals, compare_totals);
    for (const struct rocprof_total *total = totals; total < totals + count; total++) {
        const uint64_t numbers[] = {total->calls, total->duration_ns, total->duration_ns / total->calls};
        csv_append_quoted(out, total->kernel);
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            text_append_char(out, ',');
            text_append_decimal(out, numbers[i]);
        }
        text_append_char(out, ',');
        if (sum > 0)
            text_append_real(out, (double)total->duration_ns * 100.0 / (double)sum);
        else
            text_append(out, "None");
        text_append_char(out, '\n');
    }
}
