/* Rows of named numbers, gathered from all inputs before any column has a meaning. Start from {0}. */
#pragma once

#include "cli/formats/csv/slice.h"
#include "common/problems.h"
#include "common/string_map.h"

enum { FRAME_ROW_LIMIT = 500000, FRAME_CELL_LIMIT = 25000000 };

struct frame_column {
    char *name;
    double *values; /* the first `length` rows; see frame_value */
    size_t length;
    size_t numbers; /* how many cells hold one */
    size_t faults;  /* how many hold something else */
    char *first_fault;
    bool has_digits;          /* some of those start with a digit */
    bool has_unclear_numbers; /* some are numbers, but for their separators */
};

struct frame {
    struct frame_column *columns;
    size_t column_count;
    struct string_map names; /* in upper case -> index */
    size_t row_count;

    char *group_column;            /* NULL if no input had one */
    struct string_map group_names; /* a group is an index of its entries */
    size_t *groups;                /* for each row, or FRAME_NONE */
};

#define FRAME_NONE SIZE_MAX

/* Names match in any letter case. */
size_t frame_find(const struct frame *frame, const char *name);
size_t frame_find_or_add(struct frame *frame, const char *name);

/* Starts a row of empty cells, which the two after it fill. False past the limits. */
bool frame_add_row(struct frame *frame, const char *path, struct problems *problems);
void frame_set(struct frame *frame, size_t column, const struct cell *cell);
void frame_set_group(struct frame *frame, const char *column, struct slice name);

/* NaN for a cell without a number. */
double frame_value(const struct frame *frame, size_t column, size_t row);

void frame_destroy(struct frame *frame);
