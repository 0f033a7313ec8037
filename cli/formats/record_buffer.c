#include "cli/formats/record_buffer.h"

#include "common/memory.h"

void record_buffer_destroy(struct record_buffer *buffer)
{
    for (size_t i = 0; i < COUNT_OF(buffer->texts); i++)
        text_destroy(&buffer->texts[i]);
    string_map_destroy(&buffer->column_names);
    string_map_destroy(&buffer->kernels);
    string_map_destroy(&buffer->long_texts);
    free(buffer->columns);
}

size_t record_buffer_column(struct record_buffer *buffer, struct slice name)
{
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

/* Whoever groups by a text keeps a copy of each distinct one, and a small gzip can hold gigabytes of them. */
bool record_buffer_set_text(struct record_buffer *buffer, enum field field, struct slice text)
{
    enum { LONG_TEXT_BYTES = 1024 };
    const char *kept = "";
    bool is_new = false;
    if (field == FIELD_KERNEL) {
        text = bare_kernel_name(text);
        const struct string_map_entry *kernel = string_map_insert(&buffer->kernels, text.text, text.length, &is_new);
        buffer->record.kernel_index = kernel - buffer->kernels.entries;
        kept = kernel->key;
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
