/* The roofs of a result's GPU models, and where a group of dispatches stands below them. */
#pragma once

#include "cli/analysis/vocabulary.h"
#include "cli/formats/roof_file.h"

struct roof {
    double value;       /* 0 if there is no such roof */
    double peak;        /* by the data sheet, or 0 */
    double limit;       /* beyond which a figure is impossible, or 0 */
    double refused;     /* such a figure that a file had, or 0 */
    char *file;         /* in which it was measured; NULL for one of the data sheet */
    const char *source; /* "rocprof-compute", "calibration" or "data sheet" */
};

/* Start from {0}. */
struct roofline {
    const struct results_description *description;
    struct roof (*roofs)[ROOF_COUNT]; /* for each of its devices, and one set for a result without any */
    size_t set_count;
    const struct metric *rates[ROOF_COUNT]; /* what a group does of each roof's kind in a second; or NULL */
    const struct metric *flop_rate;
};

/* Takes each roof from the roofline.csv beside the result, else from a stored calibration of the same model, else from
 * the data sheet. Adds a warning for a file that it passes over. `vocabulary` must outlive it. */
void roofline_init(struct roofline *roofline, const struct results_description *description,
                   struct vocabulary *vocabulary, struct problems *problems);
void roofline_destroy(struct roofline *roofline);

/* What was not measured is NaN. */
struct roofline_point {
    double flop_rate;                /* in GFLOP/s, of all precisions */
    double rates[ROOF_COUNT];        /* in each roof's unit */
    double intensities[LEVEL_COUNT]; /* FLOP for each byte at that level */
    size_t set;                      /* of the roofs that apply, or RESULTS_NONE */
    /* The roof that it comes closest to, or ROOF_COUNT: without rates or roofs, and on several GPU models. */
    enum roof_id nearest;
    double percent; /* of that roof. Above 100 where a kernel does better than the benchmark did */
};

/* False if it has no rate at all. */
bool roofline_place(const struct roofline *roofline, const struct group *group, struct roofline_point *point);

/* The roofs of that device where none was measured. They hold no memory. */
void data_sheet_roofs(const struct device *device, struct roof roofs[ROOF_COUNT]);
/* Whether the chip can have reached `value`, as far as is known. */
bool roof_allows(const struct roof *roof, double value);
