/* The text input of rocprof and rocprofv3: lines of "key: items". */
#pragma once

#include "counters/plan/request.h"

/* The items of rocprof's three filters, each with its place for messages. NULL or empty passes everything. */
struct rocprof_filter {
    const char *items;
    const char *origin;
};

struct rocprof_filters {
    struct rocprof_filter range, gpu, kernel;
};

/* The same as a selection, whose strings belong to `strings`. */
struct selection_spec rocprof_filters_convert(const struct rocprof_filters *filters, struct string_list *strings,
                                              struct problems *problems);

/* Adds a job for each pmc line of a text from text_file.h. Lines that those tools would pass over get a warning. */
void rocprof_input_parse(struct request *request, const char *text, const char *path, struct problems *problems);
