/* What a column's name says about it, where no option does. */
#pragma once

#include "cli/extras/power/forms.h"
#include "cli/extras/power/frame.h"

/* The column that has one of the usual names for that condition, or FRAME_NONE. */
size_t usual_column(const struct frame *frame, enum run_condition condition);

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
