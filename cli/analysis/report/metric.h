/* A metric's formula, tied to the counters that a result has and to each of its GPU models. */
#pragma once

#include "cli/analysis/aggregate.h"
#include "cli/analysis/report/metric_table.h"
#include "counters/metrics/catalog.h"

/* One number about a group, and what stands behind it. */
struct figure {
    long double value;
    uint64_t calls;    /* that it speaks for: fewer than the group's if some launch shapes were never measured */
    uint64_t measured; /* dispatches */
    const char *lack;  /* a note, if some or all calls have no value for want of a sum's term; else NULL */
    bool is_estimate;  /* the measured dispatches stand for others, and saw unlike work */
};

/* What a GPU model can do at best; 0 where unknown. */
struct peaks {
    double gb_per_s;
    double fp64_gflops, fp32_gflops, matrix_fp16_gflops, matrix_fp8_gflops, matrix_fp4_gflops;
};

struct peaks device_peaks(const struct device *device);

/* The result's GPU models, with their catalogs as the installed ROCm corrects them. */
struct models;

struct models *models_create(const struct results *results, struct problems *problems);
void models_destroy(struct models *models);

/* As catalog_unit() and catalog_description() give them. */
const char *models_unit(const struct models *models, const char *counter);
const char *models_description(const struct models *models, const char *counter);

struct metric;

/* NULL if the counters allow none of its formulas. `models` must outlive it. */
struct metric *metric_create(const struct metric_definition *definition, const struct models *models);
void metric_destroy(struct metric *metric);

bool metric_uses(const struct metric *metric, size_t counter);
/* Whether any of its formulas, used or not, has that name. */
bool metric_mentions(const struct metric *metric, const char *name);

/* Adds to `notes`, once, what a reader must know about its figures for these groups. */
void metric_add_notes(const struct metric *metric, struct group *const *groups, size_t count,
                      struct string_list *notes);

/* The formula over the group's means, so a rate or a ratio is that of the totals. Where a group ran on several GPU
 * models, their values are averaged by calls. False if the inputs were not measured, or it divides by zero. */
bool metric_evaluate(const struct metric *metric, const struct group *group, struct figure *figure);
