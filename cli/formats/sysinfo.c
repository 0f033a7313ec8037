#include "cli/formats/sysinfo.h"

#include "cli/formats/csv/table.h"
#include "cli/results/runs/folder.h"
#include "common/memory.h"
#include "common/paths.h"
#include "writers/csv.h"

#include <stdlib.h>

enum { KIB = 1024, MEGA_PER_GIGA = 1000, HBM_CHANNEL_BYTES = 32 };

static const struct text_column {
    const char *name, *old_name; /* the old one is of before March 2024 */
    size_t offset;
} text_columns[] = {
    {"workload_name", NULL, offsetof(struct sysinfo, workload)},
    {"command", NULL, offsetof(struct sysinfo, command)},
    {"timestamp", "date", offsetof(struct sysinfo, start_time)},
    {"hostname", "host_name", offsetof(struct sysinfo, host)},
    {"rocm_version", "host_rocmver", offsetof(struct sysinfo, rocm_version)},
    {"pmctap_version", NULL, offsetof(struct sysinfo, pmctap_version)},
    {"pmctap_sources", NULL, offsetof(struct sysinfo, sources)},
    {"pmctap_rows", NULL, offsetof(struct sysinfo, rows)},
    {"pmctap_run_id", NULL, offsetof(struct sysinfo, run_id)},
    {"pmctap_processes", NULL, offsetof(struct sysinfo, processes)},
    {"pmctap_missing", NULL, offsetof(struct sysinfo, gaps)},
};

/* The old layout's mclk and hbmBW are not what their names say, and are left alone. */
static const struct figure_column {
    const char *name, *old_name;
    size_t offset;
    unsigned unit;
} figure_columns[] = {
    {"gpu_l1", "L1", offsetof(struct device, l1_bytes), KIB},
    {"gpu_l2", "L2", offsetof(struct device, l2_bytes), KIB},
    {"cu_per_gpu", "numCU", offsetof(struct device, compute_units), 1},
    {"simd_per_cu", "numSIMD", offsetof(struct device, simd_per_cu), 1},
    {"se_per_gpu", "numSE", offsetof(struct device, shader_engines), 1},
    {"wave_size", "waveSize", offsetof(struct device, wave_size), 1},
    {"workgroup_max_size", "maxWorkgroupSize", offsetof(struct device, max_workgroup_size), 1},
    {"max_waves_per_cu", "maxWavesPerCU", offsetof(struct device, max_waves_per_cu), 1},
    {"max_sclk", "sclk", offsetof(struct device, clock_mhz), 1},
    {"max_mclk", NULL, offsetof(struct device, memory_clock_mhz), 1},
    {"total_l2_chan", "totalL2Banks", offsetof(struct device, l2_channels), 1},
    {"hbm_bw", NULL, offsetof(struct device, memory_mb_per_s), MEGA_PER_GIGA},
    {"num_xcd", NULL, offsetof(struct device, xccs), 1},
};

static char **text_member(const struct sysinfo *sysinfo, const struct text_column *column)
{
    return (char **)((const char *)sysinfo + column->offset);
}

static uint32_t *figure_member(const struct device *device, const struct figure_column *column)
{
    return (uint32_t *)((const char *)device + column->offset);
}

static struct slice find_cell(const struct table *table, const char *name, const char *other_name)
{
    size_t column = table_find_column(table, name);
    if (column == TABLE_NO_COLUMN && other_name)
        column = table_find_column(table, other_name);
    return table_cell(table, column);
}

static char *copy_cell(struct slice cell)
{
    return slice_copy(slice_unguarded(cell));
}

static void read_row(const struct table *table, struct sysinfo *sysinfo)
{
    for (size_t i = 0; i < COUNT_OF(text_columns); i++) {
        struct slice cell = find_cell(table, text_columns[i].name, text_columns[i].old_name);
        *text_member(sysinfo, &text_columns[i]) = cell.length > 0 ? copy_cell(cell) : NULL;
    }
    for (size_t i = 0; i < COUNT_OF(figure_columns); i++) {
        const struct figure_column *column = &figure_columns[i];
        struct cell cell;
        slice_number(find_cell(table, column->name, column->old_name), table_has_decimal_commas(table), &cell);
        long double figure = cell.kind == CELL_EMPTY ? 0 : cell_value(&cell) * column->unit + 0.5;
        *figure_member(&sysinfo->device, column) = figure > 0 && figure < UINT32_MAX ? (uint32_t)figure : 0;
    }
    struct slice product = find_cell(table, "gpu_product", NULL);
    char *product_name = copy_cell(product.length > 0 ? product : find_cell(table, "gpu_model", "name"));
    char *arch = copy_cell(find_cell(table, "gpu_arch", "gpu_soc"));
    device_set_names(&sysinfo->device, arch, product_name);
    free(arch);
    free(product_name);
}

static bool is_sysinfo_header(const struct slice *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (slice_is(cells[i], "gpu_arch") || slice_is(cells[i], "gpu_soc"))
            return true;
    return false;
}

bool sysinfo_read(const char *folder, struct sysinfo *sysinfo, struct problems *problems)
{
    static const struct table_options options = {.is_header = is_sysinfo_header, .header_hint = "no gpu_arch column"};
    *sysinfo = (struct sysinfo){0};
    if (!directory_has_file(folder, SYSINFO_FILE_NAME))
        return false;
    struct problems faults = {0};
    char *path = path_join(folder, SYSINFO_FILE_NAME);
    struct table *table = table_open(path, &options, &faults);
    bool ok = table && table_next(table) == TABLE_ROW;
    if (ok)
        read_row(table, sysinfo);
    for (size_t i = 0; i < faults.count; i++)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s; going on without this description of the GPU",
                     faults.items[i].text);
    table_close(table);
    problems_destroy(&faults);
    free(path);
    return ok;
}

void sysinfo_release(struct sysinfo *sysinfo)
{
    for (size_t i = 0; i < COUNT_OF(text_columns); i++)
        free(*text_member(sysinfo, &text_columns[i]));
    *sysinfo = (struct sysinfo){0};
}

struct two_lines {
    struct text header, row;
};

static void put_text(struct two_lines *lines, const char *name, const char *value)
{
    const char *comma = lines->header.length > 0 ? "," : "";
    text_format(&lines->header, "%s%s", comma, name);
    text_append(&lines->row, comma);
    csv_append_text(&lines->row, value ? value : "");
}

/* What is unknown stays empty. */
static void put_figure(struct two_lines *lines, const char *name, double value)
{
    put_text(lines, name, "");
    if (value > 0)
        text_format(&lines->row, "%.10g", value);
}

/* The names by which rocprof-compute picks its formulas. */
static const char *model_name(const struct device *device)
{
    static const struct {
        const char *arch, *model;
        unsigned xccs; /* 0 for any */
    } models[] = {{"gfx906", "MI50", 0},      {"gfx908", "MI100", 0},     {"gfx90a", "MI200", 0},
                  {"gfx940", "MI300A_A0", 0}, {"gfx941", "MI300X_A0", 0}, {"gfx942", "MI300A_A1", 6},
                  {"gfx942", "MI300X_A1", 0}, {"gfx950", "MI350", 0}};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (strcmp(models[i].arch, device->arch) == 0 && (models[i].xccs == 0 || models[i].xccs == device->xccs))
            return models[i].model;
    return device->arch;
}

/* Two compute units of a shader engine share one. */
static unsigned scalar_caches(const struct device *device)
{
    unsigned engines = device->shader_engines;
    return engines == 0 ? 0 : (device->compute_units + 2ULL * engines - 1) / (2ULL * engines) * engines;
}

char *sysinfo_format(const struct sysinfo *sysinfo)
{
    enum { LDS_BANKS = 32, PIPES = 4 };
    static const char *const unknown[] = {
        "cpu_model",  "sbios",      "linux_distro", "linux_kernel_version", "amd_gpu_kernel_version",
        "cpu_memory", "gpu_memory", "vbios",        "memory_partition"};
    const struct device *device = &sysinfo->device;
    struct two_lines lines = {0};
    for (size_t i = 0; i < COUNT_OF(text_columns); i++)
        put_text(&lines, text_columns[i].name, *text_member(sysinfo, &text_columns[i]));
    put_text(&lines, "ip_blocks", "SQ|LDS|SQC|TA|TD|TCP|TCC|SPI|CPC|CPF");
    put_text(&lines, "version", "3");
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        put_text(&lines, unknown[i], "");
    put_text(&lines, "compute_partition", device->xccs > 1 ? "SPX" : "NA");
    put_text(&lines, "gpu_model", model_name(device));
    put_text(&lines, "gpu_product", device->product);
    put_text(&lines, "gpu_arch", device->arch);
    for (size_t i = 0; i < COUNT_OF(figure_columns); i++)
        put_figure(&lines, figure_columns[i].name,
                   (double)*figure_member(device, &figure_columns[i]) / figure_columns[i].unit);
    /* rocprof-compute requires the current clocks, and itself records the highest ones there. */
    put_figure(&lines, "cur_sclk", device->clock_mhz);
    put_figure(&lines, "cur_mclk", device->memory_clock_mhz);
    put_figure(&lines, "lds_banks_per_cu", LDS_BANKS);
    put_figure(&lines, "sqc_per_gpu", scalar_caches(device));
    put_figure(&lines, "pipes_per_gpu", PIPES);
    put_figure(&lines, "num_hbm_channels",
               device->memory_clock_mhz ? (double)device->memory_mb_per_s / device->memory_clock_mhz / HBM_CHANNEL_BYTES
                                        : 0);
    text_format(&lines.header, "\n%s\n", text_string(&lines.row));
    text_destroy(&lines.row);
    return text_release(&lines.header);
}
