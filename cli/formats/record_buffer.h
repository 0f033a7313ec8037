/* What the sources of one result read into, whatever their format. */
#pragma once

#include "cli/formats/csv/slice.h"
#include "common/string_map.h"
#include "common/text.h"
#include "record/record.h"

enum { RECORD_NAMES_MIB_LIMIT = 64 };

/* Start from {0}. */
struct record_buffer {
    struct record record;
    struct string_map column_names; /* in order; the number is whether that column is blank */
    struct cell *columns;           /* for the owner to allocate, once all sources have named theirs */

    struct text texts[RECORD_FIELD_COUNT - NUMBER_FIELD_COUNT];
    struct string_map kernels;
    struct string_map long_texts; /* the hashes of the distinct ones */
    size_t name_bytes;
};

void record_buffer_destroy(struct record_buffer *buffer);

/* Finds or adds a column. */
size_t record_buffer_column(struct record_buffer *buffer, struct slice name);

/* Gives the record a copy. False once the distinct texts pass their limit. */
bool record_buffer_set_text(struct record_buffer *buffer, enum field field, struct slice text);

/* Without ".kd" in any of its spellings. */
struct slice bare_kernel_name(struct slice name);
