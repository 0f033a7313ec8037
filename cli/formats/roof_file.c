#include "cli/formats/roof_file.h"

#include "cli/formats/csv/table.h"
#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "writers/csv.h"

#include <inttypes.h>
#include <stdio.h>

enum { CALIBRATION_VERSION = 1, ROW_LIMIT = 4096 };

#define VERSION_COLUMN "pmctap_format_version"

const struct roof_kind roof_kinds[ROOF_COUNT] = {
    [ROOF_MEMORY] = {"memory", "Memory", "GB/s", "HBMBw", NULL},
    [ROOF_LLC] = {"llc", "Last-level cache", "GB/s", "MALLBw", NULL},
    [ROOF_L2] = {"l2", "L2", "GB/s", "L2Bw", NULL},
    [ROOF_L1] = {"l1", "L1", "GB/s", "L1Bw", NULL},
    [ROOF_LDS] = {"lds", "LDS", "GB/s", "LDSBw", NULL},
    [ROOF_FP64] = {"fp64", "Vector FP64", "GFLOP/s", "FP64Flops", NULL},
    [ROOF_FP32] = {"fp32", "Vector FP32", "GFLOP/s", "FP32Flops", NULL},
    [ROOF_FP16] = {"fp16", "Vector FP16", "GFLOP/s", "FP16Flops", NULL},
    [ROOF_MATRIX_FP64] = {"matrix_fp64", "Matrix FP64", "GFLOP/s", "MFMAF64Flops", NULL},
    [ROOF_MATRIX_FP32] = {"matrix_fp32", "Matrix FP32", "GFLOP/s", "MFMAF32Flops", NULL},
    [ROOF_MATRIX_FP16] = {"matrix_fp16", "Matrix FP16", "GFLOP/s", "MFMAF16Flops", NULL},
    [ROOF_MATRIX_BF16] = {"matrix_bf16", "Matrix BF16", "GFLOP/s", "MFMABF16Flops", NULL},
    [ROOF_MATRIX_FP8] = {"matrix_fp8", "Matrix FP8", "GFLOP/s", "MFMAF8Flops", NULL},
    [ROOF_MATRIX_FP4] = {"matrix_fp4", "Matrix FP4", "GFLOP/s", "MFMAF4Flops", "MFMAF6F4Flops"},
    [ROOF_MATRIX_INT8] = {"matrix_int8", "Matrix INT8", "GFLOP/s", "MFMAI8Ops", NULL},
};

/* The figures that tell one model from another of the same product, such as a partition from the whole. */
static bool is_model_figure(const struct device_figure *figure)
{
    return figure->offset == offsetof(struct device, compute_units) ||
           figure->offset == offsetof(struct device, clock_mhz) ||
           figure->offset == offsetof(struct device, memory_clock_mhz);
}

static bool is_roofs_header(const struct slice *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t id = 0; id < ROOF_COUNT; id++)
            if (slice_is(cells[i], roof_kinds[id].column))
                return true;
    return false;
}

static struct slice named_cell(const struct table *table, const char *name)
{
    return table_cell(table, table_find_column(table, name));
}

/* Leaves `value` alone if there is no such column, or nothing above 0 in it. */
static bool read_figure(const struct table *table, const char *name, double *value)
{
    size_t column = name ? table_find_column(table, name) : TABLE_NO_COLUMN;
    struct cell cell;
    if (!table_number(table, column, &cell))
        return false;
    if (cell.kind != CELL_EMPTY && cell_value(&cell) > 0)
        *value = (double)cell_value(&cell);
    return true;
}

static bool read_model(const struct table *table, struct measured_roofs *row)
{
    struct slice version = named_cell(table, VERSION_COLUMN);
    if (slice_count(version, 0) != CALIBRATION_VERSION)
        return table_refuse_cell(table, VERSION_COLUMN, version, "is not a version that this pmctap reads");
    OWNED char *arch = slice_copy(named_cell(table, "gpu_arch"));
    OWNED char *product = slice_copy(slice_unguarded(named_cell(table, "gpu_product")));
    OWNED char *date = slice_copy(named_cell(table, "date"));
    device_set_names(&row->model, arch, product);
    snprintf(row->date, sizeof row->date, "%s", date);
    for (const struct device_figure *figure = device_figures; figure->name; figure++) {
        double value = 0;
        if (is_model_figure(figure) && !read_figure(table, figure->name, &value))
            return false;
        device_set(&row->model, figure, value < UINT32_MAX ? (uint32_t)value : 0);
    }
    return *row->model.arch || table_refuse(table, copy_string("the calibration has no gpu_arch"));
}

static bool read_row(const struct table *table, struct measured_roofs *row)
{
    row->gpu = slice_count(named_cell(table, "device"), 0);
    for (size_t id = 0; id < ROOF_COUNT; id++)
        if (!read_figure(table, roof_kinds[id].other_column, &row->values[id]) ||
            !read_figure(table, roof_kinds[id].column, &row->values[id]))
            return false;
    return table_find_column(table, VERSION_COLUMN) == TABLE_NO_COLUMN || read_model(table, row);
}

bool roof_file_read(struct roof_file *file, const char *path, struct problems *problems)
{
    static const struct table_options options = {.is_header = is_roofs_header, .header_hint = "no HBMBw column"};
    SCOPED(problems) faults = {0};
    struct table *table = table_open(path, &options, &faults);
    enum table_status status = table ? TABLE_ROW : TABLE_FAILED;
    while (status == TABLE_ROW && file->count < ROW_LIMIT && (status = table_next(table)) == TABLE_ROW)
        if (!read_row(table, APPEND(file->rows, file->count)))
            status = TABLE_FAILED;
    table_close(table);
    if (status == TABLE_END && file->count == 0 && faults.count == 0)
        problems_add(&faults, PROBLEM_WARNING, NULL, "%s has no rows", path);
    for (size_t i = 0; i < faults.count; i++)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s; going on without these roofs", faults.items[i].text);
    if (status == TABLE_FAILED)
        roof_file_destroy(file);
    return file->count > 0;
}

void roof_file_destroy(struct roof_file *file)
{
    free(file->rows);
    *file = (struct roof_file){0};
}

void roof_file_append(struct text *out, const struct measured_roofs *roofs)
{
    SCOPED(text) row = {0};
    text_append(out, "device");
    text_append_decimal(&row, roofs->gpu);
    for (size_t id = 0; id < ROOF_COUNT; id++) {
        if (roofs->values[id] > 0) {
            text_format(out, ",%s", roof_kinds[id].column);
            text_format(&row, ",%.6g", roofs->values[id]);
        }
    }
    text_append(out, "," VERSION_COLUMN ",date,gpu_arch,gpu_product");
    text_format(&row, ",%d,%s,%s,", CALIBRATION_VERSION, roofs->date, roofs->model.arch);
    csv_append_text(&row, roofs->model.product);
    for (const struct device_figure *figure = device_figures; figure->name; figure++) {
        if (is_model_figure(figure)) {
            text_format(out, ",%s", figure->name);
            text_format(&row, ",%" PRIu32, device_get(&roofs->model, figure));
        }
    }
    text_format(out, "\n%s\n", text_string(&row));
}

bool calibration_fits(const struct device *model, const struct device *device)
{
    for (const struct device_figure *figure = device_figures; figure->name; figure++) {
        uint32_t ours = device_get(model, figure), theirs = device_get(device, figure);
        if (is_model_figure(figure) && ours > 0 && theirs > 0 && ours != theirs)
            return false;
    }
    return strcmp(model->arch, device->arch) == 0 && strcmp(model->product, device->product) == 0;
}

char *calibration_folder(void)
{
    return user_configuration_path("roofs");
}

char *calibration_path(const struct device *model)
{
    OWNED char *folder = calibration_folder();
    OWNED char *name = format_string("%s-%s-%" PRIu32 "cu-%" PRIu32 "mhz", model->arch, model->product,
                                     model->compute_units, model->clock_mhz);
    for (char *letter = name; *letter; letter++)
        if (!ascii_is_letter(*letter) && !ascii_is_digit(*letter))
            *letter = '-';
    return folder ? format_string("%s/%s.csv", folder, name) : NULL;
}
