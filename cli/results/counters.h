/* From a result's columns to its counters: the totals that bare names stand for. */
#pragma once

#include "record/result.h"

/* Sets the description's counters from its columns and devices. */
void result_counters_find(struct results_description *description, struct problems *problems);
void result_counters_release(struct results_description *description);

void result_counters_evaluate(const struct results_description *description, const struct cell *columns,
                              const struct device *device, struct cell *counters);
