#include "cli/analysis/report/roofline.h"

#include "common/memory.h"
#include "common/paths.h"
#include "counters/metrics/chip.h"

#include <math.h>

/* A clock may run a little above the one that the driver reports, and that of a Radeon's compute units far above. */
#define CLOCK_MARGIN 1.05
#define BOOST_MARGIN 1.3

/* The chip's constant that has the data sheet's figure, and the metric of what a kernel reaches. The counters end at
 * the L2, so they cannot tell what the last-level cache served. */
static const struct {
    const char *peak, *rate;
} terms[ROOF_COUNT] = {
    [ROOF_MEMORY] = {"peak_bandwidth", "memory_bandwidth"},
    [ROOF_L2] = {"peak_l2_bandwidth", "l2_bandwidth"},
    [ROOF_L1] = {"peak_l1_bandwidth", "l1_bandwidth"},
    [ROOF_LDS] = {"peak_lds_bandwidth", "lds_bandwidth"},
    [ROOF_FP64] = {"peak_fp64", "fp64_rate"},
    [ROOF_FP32] = {"peak_fp32", "fp32_rate"},
    [ROOF_FP16] = {"peak_fp16", "fp16_rate"},
    [ROOF_MATRIX_FP64] = {"peak_matrix_fp64", "matrix_fp64_rate"},
    [ROOF_MATRIX_FP32] = {"peak_matrix_fp32", "matrix_fp32_rate"},
    [ROOF_MATRIX_FP16] = {"peak_matrix_fp16", "matrix_fp16_rate"},
    [ROOF_MATRIX_BF16] = {"peak_matrix_bf16", "matrix_bf16_rate"},
    [ROOF_MATRIX_FP8] = {"peak_matrix_fp8", "matrix_fp8_rate"},
    [ROOF_MATRIX_FP4] = {"peak_matrix_fp4", "matrix_fp4_rate"},
    [ROOF_MATRIX_INT8] = {"peak_matrix_int8", "matrix_int8_rate"},
};

void data_sheet_roofs(const struct device *device, struct roof roofs[ROOF_COUNT])
{
    struct chip chip;
    device_describe_chip(device, &chip);
    for (size_t id = 0; id < ROOF_COUNT; id++) {
        double peak;
        if (!terms[id].peak || !chip_constant(&chip, terms[id].peak, &peak))
            peak = 0;
        double margin = chip.has_wave32_registers && id != ROOF_MEMORY ? BOOST_MARGIN : CLOCK_MARGIN;
        roofs[id] = (struct roof){peak, peak, margin * peak, .source = "data sheet"};
    }
    /* MI200's data sheet leaves out packed instructions, which are as fast as its matrix units. */
    roofs[ROOF_FP32].limit = fmax(roofs[ROOF_FP32].limit, roofs[ROOF_MATRIX_FP32].limit);
}

bool roof_allows(const struct roof *roof, double value)
{
    return roof->limit == 0 || value <= roof->limit;
}

/* Whether most of its figures are beyond the chip, so that it is of another. */
static bool is_of_faster_chip(const struct measured_roofs *row, const struct roof *roofs)
{
    size_t judged = 0, impossible = 0;
    for (size_t id = 0; id < ROOF_COUNT; id++) {
        judged += row->values[id] > 0 && roofs[id].peak > 0;
        impossible += !roof_allows(&roofs[id], row->values[id]);
    }
    return 2 * impossible > judged;
}

/* rocprof-compute's rows do not say which model they are of, so they serve only a result of one model. */
static bool row_applies(const struct roofline *roofline, size_t set, const struct measured_roofs *row)
{
    if (!*row->model.arch)
        return roofline->set_count == 1 && !is_of_faster_chip(row, roofline->roofs[set]);
    return roofline->description->device_count > 0 &&
           calibration_fits(&row->model, &roofline->description->devices[set]);
}

/* Of several devices the best counts: another may have been busy. A roof from an earlier file stays. */
static void take_row(struct roof *roofs, const struct measured_roofs *row, const char *path)
{
    for (size_t id = 0; id < ROOF_COUNT; id++) {
        struct roof *roof = &roofs[id];
        double value = row->values[id];
        if (value == 0 || (roof->file && (strcmp(roof->file, path) != 0 || value <= roof->value)))
            continue;
        if (!roof_allows(roof, value)) {
            roof->refused = value;
            continue;
        }
        free(roof->file);
        roof->value = value;
        roof->file = copy_string(path);
        roof->source = *row->model.arch ? "calibration" : "rocprof-compute";
    }
}

/* False if none is of the result's GPUs. */
static bool take_rows(struct roofline *roofline, const struct roof_file *file, const char *path)
{
    bool is_used = false;
    for (size_t set = 0; set < roofline->set_count; set++) {
        for (size_t i = 0; i < file->count; i++) {
            if (row_applies(roofline, set, &file->rows[i])) {
                take_row(roofline->roofs[set], &file->rows[i], path);
                is_used = true;
            }
        }
    }
    return is_used;
}

static void take_file_beside(struct roofline *roofline, struct problems *problems)
{
    OWNED char *path = path_join(roofline->description->folder, ROOF_FILE_NAME);
    SCOPED(roof_file) file = {0};
    if (is_regular_file(path) && roof_file_read(&file, path, problems) && !take_rows(roofline, &file, path))
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s is not known to be of this result's model of GPU, and is not used; pmctap calibrate measures "
                     "the roofs of a GPU",
                     path);
}

/* By what is in them, not by their names, so that a file from another machine only has to be put there. */
static void take_calibrations(struct roofline *roofline, struct problems *problems)
{
    OWNED char *folder = calibration_folder();
    SCOPED(string_list) names = {0};
    if (!folder || roofline->description->device_count == 0 || !directory_list(folder, &names))
        return;
    for (size_t i = 0; i < names.count; i++) {
        OWNED char *path = path_join(folder, names.items[i]);
        SCOPED(roof_file) file = {0};
        if (has_extension(path, ".csv") && is_regular_file(path) && roof_file_read(&file, path, problems) &&
            *file.rows->model.arch)
            take_rows(roofline, &file, path);
    }
}

void roofline_init(struct roofline *roofline, const struct results_description *description,
                   struct vocabulary *vocabulary, struct problems *problems)
{
    size_t count = description->device_count > 0 ? description->device_count : 1;
    *roofline = (struct roofline){description, allocate(count, sizeof *roofline->roofs), count,
                                  .flop_rate = metric_find(vocabulary, "flop_rate", FOR_TOTALS)};
    for (size_t id = 0; id < ROOF_COUNT; id++)
        roofline->rates[id] = terms[id].rate ? metric_find(vocabulary, terms[id].rate, FOR_TOTALS) : NULL;
    for (size_t set = 0; set < description->device_count; set++)
        data_sheet_roofs(&description->devices[set], roofline->roofs[set]);
    take_file_beside(roofline, problems);
    take_calibrations(roofline, problems);
}

void roofline_destroy(struct roofline *roofline)
{
    for (size_t set = 0; set < roofline->set_count; set++)
        for (size_t id = 0; id < ROOF_COUNT; id++)
            free(roofline->roofs[set][id].file);
    free(roofline->roofs);
    *roofline = (struct roofline){0};
}

static double rate_of(const struct metric *metric, const struct group *group)
{
    struct figure figure = metric_of_group(metric, group);
    return figure.calls > 0 ? (double)figure.value : NAN;
}

/* RESULTS_NONE if it ran on several models, or on one that is not known among several. */
static size_t set_of(const struct roofline *roofline, const struct group *group)
{
    if (roofline->set_count == 1)
        return 0;
    for (size_t set = 0; set < roofline->set_count; set++) {
        size_t shapes = 0;
        for (size_t i = 0; i < group->shape_count; i++)
            shapes += group->shapes[i]->device == &roofline->description->devices[set];
        if (shapes == group->shape_count)
            return set;
    }
    return RESULTS_NONE;
}

bool roofline_place(const struct roofline *roofline, const struct group *group, struct roofline_point *point)
{
    *point = (struct roofline_point){rate_of(roofline->flop_rate, group), .set = set_of(roofline, group),
                                     .nearest = ROOF_COUNT, .percent = NAN};
    bool has_rate = !isnan(point->flop_rate);
    for (size_t id = 0; id < ROOF_COUNT; id++) {
        const struct roof *roof = point->set == RESULTS_NONE ? &(struct roof){0} : &roofline->roofs[point->set][id];
        double rate = rate_of(roofline->rates[id], group);
        point->rates[id] = rate = roof_allows(roof, rate) ? rate : NAN;
        has_rate |= !isnan(rate);
        if (id < LEVEL_COUNT)
            point->intensities[id] = rate > 0 ? point->flop_rate / rate : NAN;
        if (rate > 0 && roof->value > 0 && !(100 * rate / roof->value <= point->percent)) {
            point->nearest = id;
            point->percent = 100 * rate / roof->value;
        }
    }
    return has_rate;
}
