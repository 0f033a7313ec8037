/* Rows of named numbers, gathered from all inputs before any column has a meaning, and what a column's name says about
 * it where no option does. Start from {0}. */
#pragma once

#include "cli/extras/power/forms.h"
#include "cli/formats/csv/slice.h"
#include "common/problems.h"
#include "common/string_map.h"

/* Columns that results give beside their counters. */
#define SECONDS_COLUMN "seconds"
#define DURATION_COLUMN "duration_ns"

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
    struct frame_column **columns;
    size_t column_count;
    struct string_map names; /* in upper case -> column */
    size_t row_count;
    char *group_column;  /* NULL if no input had one */
    const char **groups; /* for each row, one of `group_names` or NULL */
    struct string_map group_names;
};

/* Names match in any letter case. The first gives NULL for an unknown name, and for NULL. */
struct frame_column *frame_find(const struct frame *frame, const char *name);
struct frame_column *frame_find_or_add(struct frame *frame, const char *name);

/* Starts a row of empty cells, which the two after it fill. False if the frame is full. */
bool frame_add_row(struct frame *frame, const char *path, struct problems *problems);
void frame_set(const struct frame *frame, struct frame_column *column, double value);
void frame_set_group(struct frame *frame, const char *column, struct slice name);

/* NaN for a cell without a number, and for a NULL column. */
double frame_value(const struct frame_column *column, size_t row);

void frame_destroy(struct frame *frame);

/* The column that has one of the usual names for that condition, or NULL. */
const struct frame_column *usual_column(const struct frame *frame, enum run_condition condition);

/* The name itself, unless it is one of those that people use for a result's duration_ns. */
const char *target_column_name(const struct frame *frame, const char *name);

bool name_speaks_of_power(const char *name);

/* Power, unless the name speaks of time or energy. */
enum target_quantity quantity_of_name(const char *name);

/* False for keys, settings and readings such as power, which must not explain one another, and, where the target is a
 * time, for the counters that are clocks. */
bool name_suits_counter(const char *name, enum target_quantity target);

/* "; did you mean X?", or else the first few names. The caller frees it. */
char *suggest_column(const struct frame *frame, const char *name);
