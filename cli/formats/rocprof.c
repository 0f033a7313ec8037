#include "cli/formats/rocprof.h"

#include "cli/formats/pmc_perf_reader.h"
#include "common/memory.h"
#include "writers/csv.h"

#include <inttypes.h>
#include <math.h>

static const struct header_layout rows_layout = {NAMING_ROCPROF, FIELD_LIST(DISPATCH_FIELDS, FIELD_MEASURED),
                                                 FIELD_LIST(TIME_FIELDS, FIELD_DURATION)};
static const struct header_layout stats_layout = {
    NAMING_STATS,
    .always = FIELD_LIST(FIELD_KERNEL, FIELD_CALLS, FIELD_TOTAL_DURATION, FIELD_AVERAGE, FIELD_PERCENTAGE)};

struct kernel_total {
    const char *name;
    uint64_t calls, duration_ns;
};

struct rocprof_writer {
    const struct record_sink *sink;
    struct rocprof_style style;
    struct column_header header;
    size_t *columns; /* the results', in rocprof's order */
    size_t column_count;

    struct string_map names;     /* rocprof's, of which --basenames gives one to several kernels */
    struct kernel_total *totals; /* one for each of those */
    size_t *places;              /* there, plus one, by kernel_index; 0 if not yet seen */
    size_t place_count;
    size_t untimed;
};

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

char *rocprof_basename(const char *name)
{
    size_t end = length_before_lists(name);
    size_t start = end;
    while (start > 0 && name[start - 1] != ' ' && name[start - 1] != ':')
        start--;
    return copy_bytes(name + start, end - start);
}

char *rocprof_kernel_name(const char *name, bool basename_only)
{
    /* rocprof demangles the descriptor's symbol, suffix and all. A C name has nothing to demangle. */
    if (!strchr(name, '('))
        return format_string("%s.kd", name);
    return basename_only ? rocprof_basename(name) : format_string("%s [clone .kd]", name);
}

static struct kernel_total *find_kernel(struct rocprof_writer *writer, const struct record *record)
{
    while (writer->place_count <= record->kernel_index)
        *APPEND(writer->places, writer->place_count) = 0;
    size_t *place = &writer->places[record->kernel_index];
    if (*place == 0) {
        OWNED char *name = rocprof_kernel_name(record->kernel, writer->style.basenames);
        size_t count = writer->names.count;
        const struct string_map_entry *entry = string_map_insert(&writer->names, name, strlen(name), NULL);
        if (writer->names.count > count)
            APPEND(writer->totals, count)->name = entry->key;
        *place = entry - writer->names.entries + 1;
    }
    return &writer->totals[*place - 1];
}

static bool has_times(const struct results_description *description)
{
    return description->has_field[FIELD_START_NS] || description->is_summary;
}

static struct rocprof_writer *writer_create(const struct record_sink *sink)
{
    const struct rocprof_style *style = sink->style;
    struct rocprof_writer *writer = allocate(1, sizeof *writer);
    writer->sink = sink;
    writer->style = style ? *style : (struct rocprof_style){.timestamps = has_times(sink->description)};
    return writer;
}

static bool end(void *state, bool has_all)
{
    OWNED struct rocprof_writer *writer = state;
    string_map_destroy(&writer->names);
    free(writer->totals);
    free(writer->places);
    free(writer->columns);
    return has_all;
}

/* The column that holds SQ_ACCUM_PREV_HIRES for the LEVEL counter in `column`, or RESULTS_NONE. */
static size_t find_accumulated(const struct results_description *description, size_t column)
{
    size_t last = description->column_count - 1;
    if (strstr(description->columns[column], "_LEVEL") && strcmp(description->columns[last], ACCUMULATOR_COLUMN) == 0)
        return last;
    OWNED char *name = format_string("%s" ACCUMULATOR_SUFFIX, description->columns[column]);
    return description_find_column(description, name);
}

/* The reader puts accumulated levels last, and input files put each after its LEVEL counter. */
static void arrange_columns(struct rocprof_writer *writer, struct string_list *names)
{
    const struct results_description *description = writer->sink->description;
    OWNED bool *is_placed = allocate(description->column_count, sizeof *is_placed);
    for (size_t first = 0; first < description->column_count; first++) {
        if (description->is_blank[first] && !writer->sink->style)
            continue;
        for (size_t at = first; at != RESULTS_NONE && !is_placed[at]; at = find_accumulated(description, at)) {
            is_placed[at] = true;
            string_list_add(names, description->columns[at]);
            *APPEND(writer->columns, writer->column_count) = at;
        }
    }
}

static void *begin_rows(struct record_sink *sink)
{
    struct rocprof_writer *writer = writer_create(sink);
    bool has_field[FIELD_COUNT] = {[FIELD_DURATION] = writer->style.stats};
    for (enum field field = 0; field < NUMBER_FIELD_COUNT; field++)
        has_field[field] = writer->style.timestamps || writer->style.stats;
    writer->header = header_of_layout(&rows_layout, RECORD_KERNEL, has_field);
    SCOPED(string_list) names = {0};
    arrange_columns(writer, &names);
    csv_append_header(sink->out, &writer->header, names.items, names.count,
                      writer->style.stats ? csv_append_quoted : csv_append_text);
    return writer;
}

/* rocprof prints ten decimals. Under --stats that text passes through SQLite, which makes whole numbers integers. */
static void append_metric(struct text *out, bool stats, double value)
{
    static const double integer_limit = 0x1p63;
    size_t start = out->length;
    text_format(out, "%.10f", value);
    if (!stats)
        return;
    double rounded = strtod(text_string(out) + start, NULL);
    out->length = start;
    if (rounded < integer_limit && rounded == (double)(uint64_t)rounded)
        text_append_decimal(out, (uint64_t)rounded);
    else
        text_append_real(out, rounded);
}

/* With its comma. */
static void append_cell(const struct rocprof_writer *writer, struct cell cell)
{
    struct text *out = writer->sink->out;
    if (cell.kind == CELL_COUNT)
        text_append_decimal(out, cell.count);
    else if (cell.kind == CELL_REAL && isfinite(cell.real) && cell.real >= 0)
        append_metric(out, writer->style.stats, cell.real);
    else
        text_append(out, "None");
    text_append_char(out, ',');
}

static void append_measured(const struct rocprof_writer *writer, const struct record *record)
{
    const bool *is_zero_if_empty = writer->sink->style ? record->was_counted : NULL;
    for (size_t i = 0; i < writer->column_count; i++) {
        size_t column = writer->columns[i];
        bool is_zero = is_zero_if_empty && is_zero_if_empty[column] && record->columns[column].kind == CELL_EMPTY;
        append_cell(writer, is_zero ? (struct cell){.kind = CELL_REAL} : record->columns[column]);
    }
}

static void put_row(void *state, const struct record *record)
{
    struct rocprof_writer *writer = state;
    struct text *out = writer->sink->out;
    for (size_t i = 0; i < writer->header.count; i++) {
        enum field field = writer->header.fields[i];
        if (field == FIELD_MEASURED) {
            append_measured(writer, record);
        } else if (field == FIELD_KERNEL) {
            csv_append_quoted(out, find_kernel(writer, record)->name);
            text_append_char(out, ',');
        } else if (field == FIELD_DURATION) {
            append_cell(writer, record->has_duration ? exact_cell(record->duration_ns) : (struct cell){0});
        } else if (field_specs[field].type == TYPE_HANDLE && record->numbers[field].kind == CELL_COUNT) {
            text_append(out, writer->style.stats ? "\"" : "");
            text_append_hex(out, record->numbers[field].count);
            text_append(out, writer->style.stats ? "\"," : ",");
        } else {
            append_cell(writer, record->numbers[field]);
        }
    }
    csv_end_row(out);
}

static void *begin_stats(struct record_sink *sink)
{
    if (!sink->style && !has_times(sink->description)) {
        problems_add(sink->problems, PROBLEM_MISTAKE, NULL,
                     "%s has no times to sum up; rocprof records them with --timestamp on", sink->description->path);
        return NULL;
    }
    return writer_create(sink);
}

static void add_to_stats(void *state, const struct record *record)
{
    struct rocprof_writer *writer = state;
    writer->untimed += !record->has_duration;
    if (record->has_duration && record->calls > 0) {
        struct kernel_total *total = find_kernel(writer, record);
        total->calls += record->calls;
        total->duration_ns += (uint64_t)(record->duration_ns + 0.5);
    }
}

static int compare_totals(const void *left, const void *right)
{
    const struct kernel_total *a = left, *b = right;
    if (a->duration_ns != b->duration_ns)
        return a->duration_ns > b->duration_ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void write_stats(struct text *out, struct kernel_total *totals, size_t count)
{
    struct column_header header = header_of_layout(&stats_layout, RECORD_KERNEL, NULL);
    csv_append_header(out, &header, NULL, 0, csv_append_quoted);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += totals[i].duration_ns;
    if (count > 0)
        qsort(totals, count, sizeof *totals, compare_totals);
    for (size_t i = 0; i < count; i++) {
        csv_append_quoted(out, totals[i].name);
        text_format(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", totals[i].calls, totals[i].duration_ns,
                    totals[i].duration_ns / totals[i].calls);
        if (sum > 0)
            text_append_real(out, (double)totals[i].duration_ns * 100.0 / (double)sum);
        text_append(out, sum > 0 ? "\n" : "None\n");
    }
}

static bool end_stats(void *state, bool has_all)
{
    struct rocprof_writer *writer = state;
    if (has_all)
        write_stats(writer->sink->out, writer->totals, writer->names.count);
    if (writer->untimed > 0)
        problems_add(writer->sink->problems, PROBLEM_WARNING, NULL,
                     "the calls and shares of the statistics leave out %zu row%s without times", writer->untimed,
                     plural(writer->untimed));
    return end(writer, has_all);
}

static bool is_rocprofs(struct format_input *input)
{
    return input_has_column(input, field_specs[FIELD_KERNEL].names[NAMING_ROCPROF]);
}

static bool is_stats(struct format_input *input)
{
    return input_has_field(input, FIELD_CALLS);
}

static bool is_rocprofv2s(struct format_input *input)
{
    return input_has_column(input, field_specs[FIELD_QUEUE_ID].names[NAMING_ROCPROFV3]);
}

const struct format rocprof_format = {
    .title = "rocprof",
    .recognise = is_rocprofs,
    PMC_PERF_READER,
    .begin = begin_rows,
    .put = put_row,
    .end = end,
};

const struct format rocprof_stats_format = {
    .title = "rocprof --stats summary",
    .is_summary = true,
    .recognise = is_stats,
    PMC_PERF_READER,
    .begin = begin_stats,
    .put = add_to_stats,
    .end = end_stats,
};

const struct format rocprofv2_format = {.title = "rocprofv2", .recognise = is_rocprofv2s, PMC_PERF_READER};
