#pragma once

#include <stdlib.h>

#include "common/memory.h"
#include "counters/plan/plan.h"

/* Takes a request as far as the library would, and destroys it. */
static inline void plan_and_evaluate(struct request *request)
{
    enum { SAMPLES_PER_EVENT = 32 };
    struct chip chip;
    chip_describe("gfx942", &chip);
    struct plan *plan = plan_create(request, &chip, NULL);
    const struct pass *pass = &plan->passes[plan->pass_count - 1];
    uint64_t *samples = allocate(pass->event_count * SAMPLES_PER_EVENT + 1, sizeof *samples);
    uint32_t *first = allocate(pass->event_count + 1, sizeof *first);
    struct cell *cells = allocate(pass->column_count + 1, sizeof *cells);
    for (uint32_t i = 0; i < pass->event_count; i++)
        first[i + 1] = first[i] + pass->events[i].id % (SAMPLES_PER_EVENT + 1);
    pass_evaluate(pass, samples, first, cells);
    free(cells);
    free(first);
    free(samples);
    plan_destroy(plan);
    request_destroy(request);
}
