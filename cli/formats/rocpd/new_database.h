/* A rocpd database that is being filled in a temporary file. A failure is kept until the end. */
#pragma once

#include "cli/formats/formats.h"

/* clang-format off */
enum row_type {
    ADD_METADATA, ADD_STRING, ADD_NODE, ADD_PROCESS, ADD_THREAD, ADD_AGENT, ADD_QUEUE, ADD_STREAM, ADD_PMC,
    ADD_CODE_OBJECT, ADD_SYMBOL, ADD_EVENT, ADD_COUNT, ADD_REGION, ADD_DISPATCH, ADD_COPY, ROW_TYPE_COUNT
};
/* clang-format on */

struct new_database;

/* With all tables and views. NULL after a problem. */
struct new_database *new_database_begin(struct record_sink *sink);
/* Frees it, and if it `has_all` hands it to the sink first. Returns whether it has done that. */
bool new_database_end(struct new_database *database, bool has_all);

/* Each gives the next value of the next row of that type, in the order of the columns in new_database.c. */
void row_give_number(struct new_database *database, enum row_type type, uint64_t number);
void row_give_real(struct new_database *database, enum row_type type, double number);
void row_give_text(struct new_database *database, enum row_type type, const char *text);
/* Returns its id. */
uint64_t row_add(struct new_database *database, enum row_type type);
