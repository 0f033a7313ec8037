#include "cli/formats/formats.h"

#include "cli/formats/format_table.h"
#include "common/memory.h"
#include "common/paths.h"

void record_buffer_destroy(struct record_buffer *buffer)
{
    for (size_t i = 0; i < COUNT_OF(buffer->texts); i++)
        text_destroy(&buffer->texts[i]);
    string_map_destroy(&buffer->column_names);
    for (size_t i = 0; i < COUNT_OF(buffer->names); i++)
        string_map_destroy(&buffer->names[i]);
    string_map_destroy(&buffer->long_texts);
    string_map_destroy(&buffer->store);
    free(buffer->columns);
}

void held_record_destroy(struct held_record *held)
{
    for (size_t i = 0; i < COUNT_OF(held->texts); i++)
        text_destroy(&held->texts[i]);
    free(held->columns);
}

void record_buffer_swap(struct record_buffer *buffer, struct held_record *held)
{
    struct held_record other = *held;
    held->record = buffer->record;
    held->columns = buffer->columns;
    memcpy(held->texts, buffer->texts, sizeof held->texts);
    buffer->record = other.record;
    buffer->columns = other.columns;
    memcpy(buffer->texts, other.texts, sizeof other.texts);
}

struct slice record_buffer_column_name(const struct record_buffer *buffer, struct slice name)
{
    return buffer->accumulator && slice_equals(name, ACCUMULATOR_COLUMN) ? slice_of(buffer->accumulator) : name;
}

size_t record_buffer_column(struct record_buffer *buffer, struct slice name)
{
    name = record_buffer_column_name(buffer, name);
    const struct string_map_entry *entry = string_map_insert(&buffer->column_names, name.text, name.length, NULL);
    return entry - buffer->column_names.entries;
}

struct slice bare_kernel_name(struct slice name)
{
    static const char *const suffixes[] = {"[clone .kd]", "(.kd)", ".kd"};
    name = slice_trim(name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t length = strlen(suffixes[i]);
        if (name.length > length && memcmp(name.text + name.length - length, suffixes[i], length) == 0)
            return slice_trim((struct slice){name.text, name.length - length});
    }
    return name;
}

void record_buffer_begin(struct record_buffer *buffer, enum record_kind kind)
{
    struct record *record = &buffer->record;
    *record = (struct record){.kind = kind, .calls = 1, .columns = record->columns, .counters = record->counters};
    for (enum field field = NUMBER_FIELD_COUNT; field < RECORD_FIELD_COUNT; field++)
        record_set_text(record, field, "");
    if (buffer->columns)
        memset(buffer->columns, 0, buffer->column_names.count * sizeof *buffer->columns);
}

void record_buffer_set_times(struct record_buffer *buffer, struct cell start, struct cell end)
{
    struct record *record = &buffer->record;
    record->numbers[FIELD_START_NS] = start;
    record->numbers[FIELD_END_NS] = end;
    record->has_duration = start.kind != CELL_EMPTY && end.count >= start.count && end.count > 0;
    record->duration_ns = record->has_duration ? (double)(end.count - start.count) : 0;
}

/* rocprofv3 has MEMORY_COPY_HOST_TO_DEVICE, and its first versions HOST_TO_DEVICE. */
static struct slice own_direction(struct slice name)
{
    static const char *const theirs[2][2] = {{"HOST_TO_HOST", "HOST_TO_DEVICE"},
                                             {"DEVICE_TO_HOST", "DEVICE_TO_DEVICE"}};
    for (size_t from = 0; from < 2; from++)
        for (size_t to = 0; to < 2; to++)
            if (memmem(name.text, name.length, theirs[from][to], strlen(theirs[from][to])))
                return slice_of(copy_direction(from, to));
    return slice_trim(name);
}

/* Whoever groups by a text keeps a copy of each distinct one, and a small gzip can hold gigabytes of them. */
bool record_buffer_set_text(struct record_buffer *buffer, enum field field, struct slice text)
{
    enum { LONG_TEXT_BYTES = 1024 };
    const char *kept = "";
    bool is_new = false;
    if (field == FIELD_KERNEL) {
        enum record_kind kind = buffer->record.kind;
        text = kind == RECORD_KERNEL ? bare_kernel_name(text) : kind == RECORD_COPY ? own_direction(text) : text;
        const struct string_map_entry *name = string_map_insert(&buffer->names[kind], text.text, text.length, &is_new);
        buffer->record.kernel_index = name - buffer->names[kind].entries;
        kept = name->key;
    } else if (text.length > 0) {
        struct text *copy = &buffer->texts[field - NUMBER_FIELD_COUNT];
        copy->length = 0;
        text_append_bytes(copy, text.text, text.length);
        kept = text_string(copy);
        if (text.length >= LONG_TEXT_BYTES)
            string_map_insert(&buffer->long_texts, &(uint64_t){hash_bytes(kept, text.length)}, sizeof(uint64_t),
                              &is_new);
    }
    record_set_text(&buffer->record, field, kept);
    buffer->name_bytes += is_new ? text.length + sizeof(struct string_map_entry) : 0;
    return buffer->name_bytes <= (size_t)RECORD_NAMES_MIB_LIMIT << 20;
}

static void recognise(struct format_input *input, const char *path)
{
    bool is_readable = window_open(&input->window, path, input->problems);
    for (size_t i = 0; is_readable && i < COUNT_OF(read_formats) && !input->format; i++)
        if (read_formats[i]->recognise(input))
            input->format = read_formats[i];
}

/* Statistics of host calls have the very columns of those of kernels, so only the name tells. */
static bool holds_no_kernels(struct format_input *input, const char *path)
{
    const struct tool_file *file = tool_file_of(path);
    return file && file->content == HOLDS_NO_KERNELS && input->table && input->format != &trace_format &&
           !(input_has_field(input, FIELD_KERNEL) && input_has_field(input, FIELD_GRID_SIZE));
}

/* The format that would read it, without a word about its faults; NULL for a table of no records. */
static const struct format *peek_format(const char *path, bool *is_table)
{
    struct format_input input = {0};
    recognise(&input, path);
    *is_table = input.table != NULL;
    const struct format *format =
        !*is_table || input.format == &trace_format || input_has_field(&input, FIELD_KERNEL) ? input.format : NULL;
    table_close(input.table);
    window_close(&input.window);
    return format;
}

static bool refuses_other_format(const char *path, struct problems *problems)
{
    const struct tool_file *file = tool_file_of(path);
    bool is_table;
    if (!file || file->content != HOLDS_OTHER_FORMAT || !is_regular_file(path) || peek_format(path, &is_table))
        return false;
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "%s is not a profiler's result in CSV, rocpd or rocprofv3's JSON, and only those are read; rocprofv3 "
                 "writes them with --output-format csv, rocpd or json",
                 path);
    return true;
}

struct record_source *source_open(const char *path, bool is_own, struct record_buffer *buffer,
                                  struct problems *problems)
{
    if (refuses_other_format(path, problems))
        return NULL;
    struct format_input input = {.is_own = is_own, .buffer = buffer, .problems = problems};
    struct record_source *source = NULL;
    recognise(&input, path);
    if (holds_no_kernels(&input, path)) {
        refuse_as_no_kernels(path, problems);
        table_close(input.table);
    } else if (input.format) {
        source = input.format->open(&input);
    }
    window_close(&input.window);
    return source;
}

void refuse_as_no_kernels(const char *path, struct problems *problems)
{
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "%s holds API calls, copies or other records that are not kernels; name the file of the kernels "
                 "beside it, or the folder",
                 path);
}

bool is_trace_table(const char *path)
{
    bool is_table;
    return peek_format(path, &is_table) == &trace_format;
}

bool is_self_describing_result(const char *path, bool trusts_start)
{
    bool is_table;
    if (!peek_format(path, &is_table) || is_table)
        return false;
    SCOPED(record_buffer) buffer = {0};
    struct record_source *source = trusts_start ? NULL : source_open(path, false, &buffer, NULL);
    bool opens = source != NULL;
    source_close(source);
    return trusts_start || opens;
}

bool is_freely_named_result(const char *path)
{
    bool is_table;
    const struct format *format = peek_format(path, &is_table);
    for (size_t i = 0; i < COUNT_OF(freely_named_formats); i++)
        if (format == freely_named_formats[i])
            return true;
    return false;
}

void source_close(struct record_source *source)
{
    if (source)
        source->format->close(source);
}

static bool is_result_header(const struct slice *cells, size_t count)
{
    enum { ENOUGH = 3 };
    size_t known = 0;
    for (size_t i = 0; i < count && count > 1 && known < ENOUGH; i++) {
        OWNED char *name = slice_copy(slice_trim(cells[i]));
        known += field_is_named(FIELD_KERNEL, name) ? ENOUGH : field_of_column(name) < FIELD_COUNT;
    }
    return known >= ENOUGH;
}

const struct table_options result_table_options = {
    .is_header = is_result_header,
    .header_hint = "not a profiler's result: no line is a header with a Kernel_Name column, as in the CSV files of "
                   "pmctap, rocprof, rocprofv2, rocprofv3 and rocprof-compute"};

struct table *input_table(struct format_input *input)
{
    struct table_options options = result_table_options;
    options.is_own = input->is_own;
    if (input->window.bytes)
        input->table = table_take_window(&input->window, &options, input->problems);
    return input->table;
}

bool input_has_column(struct format_input *input, const char *name)
{
    return input_table(input) && table_find_column(input->table, name) != TABLE_NO_COLUMN;
}

bool input_has_field(struct format_input *input, enum field field)
{
    for (size_t i = 0; input_table(input) && i < table_column_count(input->table); i++)
        if (field_is_named(field, table_column_name(input->table, i)))
            return true;
    return false;
}
