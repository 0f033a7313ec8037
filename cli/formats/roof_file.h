/* roofline.csv: what benchmarks reached on a GPU. rocprof-compute writes a row for each device. pmctap calibrate writes
 * one row, with further columns that say which model of GPU it was. */
#pragma once

#include "common/problems.h"
#include "common/text.h"
#include "record/device.h"

#define ROOF_FILE_NAME "roofline.csv"

/* The bandwidths come first, from the farthest level to the nearest. */
enum roof_id {
    ROOF_MEMORY,
    ROOF_LLC,
    ROOF_L2,
    ROOF_L1,
    ROOF_LDS,
    ROOF_FP64,
    ROOF_FP32,
    ROOF_FP16,
    ROOF_MATRIX_FP64,
    ROOF_MATRIX_FP32,
    ROOF_MATRIX_FP16,
    ROOF_MATRIX_BF16,
    ROOF_MATRIX_FP8,
    ROOF_MATRIX_FP4,
    ROOF_MATRIX_INT8,
    ROOF_COUNT,
    LEVEL_COUNT = ROOF_FP64,
};

struct roof_kind {
    const char *name, *label; /* "matrix_fp16", "Matrix FP16" */
    const char *unit;
    const char *column, *other_column; /* the other may be NULL */
};

extern const struct roof_kind roof_kinds[ROOF_COUNT];

/* A plain value. */
struct measured_roofs {
    double values[ROOF_COUNT]; /* 0 where there is none */
    uint64_t gpu;              /* its number on the machine */
    struct device model;       /* arch is "" in rocprof-compute's rows, which do not tell */
    char date[16];             /* or "" */
};

/* Start from {0}. */
struct roof_file {
    struct measured_roofs *rows;
    size_t count;
};

/* A file that cannot be read whole gives no rows, false and a warning. */
bool roof_file_read(struct roof_file *file, const char *path, struct problems *problems);
void roof_file_destroy(struct roof_file *file);

/* Appends the whole text of a calibration. */
void roof_file_append(struct text *out, const struct measured_roofs *roofs);

/* Whether `model`, of a calibration, is that of `device`: the same product, with the same sizes and clocks as far as
 * both tell them. */
bool calibration_fits(const struct device *model, const struct device *device);

/* The folder of the user's calibrations, and the place in it for that model. The caller frees them. NULL if the user
 * has no folder for such things. */
char *calibration_folder(void);
char *calibration_path(const struct device *model);
