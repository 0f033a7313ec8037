#include "cli/formats/formats.h"

#include "cli/formats/format_table.h"
#include "common/memory.h"

static struct record_source *open_input(struct format_input *input, bool is_readable)
{
    for (size_t i = 0; is_readable && i < COUNT_OF(read_formats) && !input->format; i++)
        if (read_formats[i]->recognise(input))
            input->format = read_formats[i];
    struct record_source *source = input->format ? input->format->open(input) : NULL;
    window_close(&input->window);
    return source;
}

struct record_source *source_open(const char *path, bool is_own, struct record_buffer *buffer,
                                  struct problems *problems)
{
    struct format_input input = {.is_own = is_own, .buffer = buffer, .problems = problems};
    return open_input(&input, window_open(&input.window, path, problems));
}

struct record_source *source_open_bytes(const void *bytes, size_t length, struct record_buffer *buffer,
                                        struct problems *problems)
{
    struct format_input input = {.buffer = buffer, .problems = problems};
    window_open_bytes(&input.window, "input", bytes, length);
    return open_input(&input, true);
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
