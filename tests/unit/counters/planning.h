/* For tests that plan a list of counters and feed the passes with made-up samples. */
#pragma once

#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "counters/plan/plan.h"
#include "counters/plan/request.h"

struct planned {
    struct chip chip;
    struct request *request;
    struct plan *plan;
    struct problems problems;
};

/* Gives the sample of one event in one XCC and shader engine. */
typedef uint64_t sampler(const struct pass_event *event, uint32_t xcc, uint32_t engine);

/* With made-up figures where the catalog has none, as a device would bring its own. */
static inline void describe_device(const char *arch, struct chip *chip)
{
    chip_describe(arch, chip);
    uint32_t *figures[] = {&chip->device.compute_units, &chip->device.simd_per_cu, &chip->device.shader_engines,
                           &chip->device.max_waves_per_cu};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (*figures[i] == 0 && chip_is_known(arch))
            *figures[i] = 2 * chip->device.xccs;
}

static inline struct planned plan_request(const char *arch, struct request *request, struct problems problems)
{
    struct planned planned = {.request = request, .problems = problems};
    describe_device(arch, &planned.chip);
    planned.plan = plan_create(request, &planned.chip, &planned.problems);
    return planned;
}

/* `definitions` is in pmctap's own form, or NULL. */
static inline struct planned plan_list(const char *arch, const char *list, const char *definitions)
{
    struct problems problems = {0};
    struct request *request = allocate(1, sizeof *request);
    if (definitions)
        assert_true(definitions_parse(&request->definitions, definitions, &(struct definitions_source){.file = "mine"},
                                      &problems));
    assert_true(request_add_job(request, &(struct selection_spec){0}, NULL, &problems));
    request_add_names(request, 0, list, NULL, &problems);
    return plan_request(arch, request, problems);
}

static inline void planned_destroy(struct planned *planned)
{
    plan_destroy(planned->plan);
    request_destroy(planned->request);
    problems_destroy(&planned->problems);
}

static inline const char *first_problem(const struct problems *problems)
{
    return problems->count > 0 ? problems->items[0].text : "";
}

/* The caller frees the cells. */
static inline struct cell *evaluate_pass(const struct planned *planned, const struct pass *pass, sampler *sample)
{
    const struct chip *chip = &planned->chip;
    uint64_t *samples = allocate(pass->event_count * chip->device.shader_engines + 1, sizeof *samples);
    uint32_t *first = allocate(pass->event_count + 1, sizeof *first);
    for (size_t e = 0; e < pass->event_count; e++) {
        const struct pass_event *event = &pass->events[e];
        bool is_per_engine = strstr("SPI SQ TA TCP TD", event->block);
        first[e + 1] = first[e];
        for (uint32_t xcc = 0; xcc < chip->device.xccs; xcc++)
            for (uint32_t engine = 0; engine < (is_per_engine ? chip->device.shader_engines / chip->device.xccs : 1);
                 engine++)
                samples[first[e + 1]++] = sample(event, xcc, engine);
    }
    struct cell *cells = allocate(pass->column_count + 1, sizeof *cells);
    pass_evaluate(pass, samples, first, cells);
    free(samples);
    free(first);
    return cells;
}

static inline struct cell evaluate_column(const struct planned *planned, const char *name, sampler *sample)
{
    for (const struct pass *pass = planned->plan->passes; pass < planned->plan->passes + planned->plan->pass_count;
         pass++) {
        for (size_t i = 0; i < pass->column_count; i++) {
            if (strcmp(pass->columns[i].name, name) != 0)
                continue;
            struct cell *cells = evaluate_pass(planned, pass, sample);
            struct cell cell = cells[i];
            free(cells);
            return cell;
        }
    }
    fail_msg("no column %s: %s", name, first_problem(&planned->problems));
    return (struct cell){0};
}
