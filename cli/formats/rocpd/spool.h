/* Parts of an export that wait in temporary files. */
#pragma once

#include "cli/formats/formats.h"
#include "writers/json.h"

/* The objects of a JSON array. Start from {0}. */
struct spooled_array {
    struct text text; /* what has not gone to the file */
    bool has_file;
    int file, error;
    uint64_t count;
};

/* Opens the next object, which the caller ends. */
struct json_writer spooled_array_add(struct spooled_array *array);
/* Hands them all to the sink, and leaves it empty. False, with errno, if some were lost. */
bool spooled_array_drain(struct spooled_array *array, struct record_sink *sink);
void spooled_array_destroy(struct spooled_array *array);

/* Hands a whole temporary file to the sink, piece by piece. False, with errno, if it cannot be read. */
bool sink_append_file(struct record_sink *sink, int descriptor);

/* Adds the mistake. */
void sink_refuse_for_room(const struct record_sink *sink, const char *cause);
