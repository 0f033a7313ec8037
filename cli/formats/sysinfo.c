#include "cli/formats/sysinfo.h"

#include "cli/formats/csv/table.h"
#include "cli/formats/member_reader.h"
#include "common/memory.h"
#include "common/paths.h"
#include "counters/metrics/chip.h"
#include "writers/csv.h"
#include "writers/member_writer.h"

enum { HBM_CHANNEL_BYTES = 32 };

/* The gaps stand twice: as sentences, for people, and as JSON in a column that only a partial result has. */
#define SENTENCES_COLUMN "pmctap_missing"
#define SENTENCE_SEPARATOR " | "
#define GAPS_COLUMN "pmctap_gaps"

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
};

static char **text_member(const struct sysinfo *sysinfo, const struct text_column *column)
{
    return (char **)((const char *)sysinfo + column->offset);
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

/* Where an older pmctap wrote no codes, or a newer one others than ours, the sentences are kept as they are. */
static void read_gaps(const struct table *table, struct gaps *gaps)
{
    struct slice json = find_cell(table, GAPS_COLUMN, NULL);
    SCOPED(string_map) store = {0};
    struct gaps coded;
    struct_from_json(json.text, json.length, gaps_members, &coded, &store);
    bool has_codes = coded.count > 0;
    for (size_t i = 0; i < coded.count; i++)
        has_codes &= coded.items[i].code != GAP_STORED;
    if (has_codes)
        gaps_add_all(gaps, &coded);
    OWNED char *sentences = copy_cell(find_cell(table, SENTENCES_COLUMN, NULL));
    for (char *next = sentences, *end; !has_codes && *next; next = end ? end + strlen(SENTENCE_SEPARATOR) : "") {
        if ((end = strstr(next, SENTENCE_SEPARATOR)))
            *end = '\0';
        gaps_add(gaps, (struct gap){GAP_STORED, .names = next});
    }
}

static void read_row(const struct table *table, struct sysinfo *sysinfo)
{
    for (size_t i = 0; i < COUNT_OF(text_columns); i++) {
        struct slice cell = find_cell(table, text_columns[i].name, text_columns[i].old_name);
        *text_member(sysinfo, &text_columns[i]) = cell.length > 0 ? copy_cell(cell) : NULL;
    }
    read_gaps(table, &sysinfo->missing);
    for (const struct device_figure *figure = device_figures; figure->name; figure++) {
        struct cell cell = {CELL_EMPTY};
        if (figure->sysinfo)
            slice_number(find_cell(table, figure->sysinfo, figure->old_sysinfo), table_has_decimal_commas(table),
                         &cell);
        long double value = cell.kind == CELL_EMPTY ? 0 : cell_value(&cell) * figure->sysinfo_unit + 0.5;
        device_set(&sysinfo->device, figure, value > 0 && value < UINT32_MAX ? (uint32_t)value : 0);
    }
    struct slice product = find_cell(table, "gpu_product", NULL);
    OWNED char *product_name = copy_cell(product.length > 0 ? product : find_cell(table, "gpu_model", "name"));
    OWNED char *arch = copy_cell(find_cell(table, "gpu_arch", "gpu_soc"));
    device_set_names(&sysinfo->device, arch, product_name);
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
    SCOPED(problems) faults = {0};
    OWNED char *path = path_join(folder, SYSINFO_FILE_NAME);
    struct table *table = table_open(path, &options, &faults);
    bool ok = table && table_next(table) == TABLE_ROW;
    if (ok)
        read_row(table, sysinfo);
    for (size_t i = 0; i < faults.count; i++)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s; going on without this description of the GPU",
                     faults.items[i].text);
    table_close(table);
    return ok;
}

void sysinfo_destroy(struct sysinfo *sysinfo)
{
    for (size_t i = 0; i < COUNT_OF(text_columns); i++)
        free(*text_member(sysinfo, &text_columns[i]));
    gaps_destroy(&sysinfo->missing);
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

static void put_gaps(struct two_lines *lines, const struct gaps *gaps)
{
    SCOPED(string_list) sentences = {0};
    gaps_describe(gaps, &sentences);
    OWNED char *joined = string_list_join(&sentences, SENTENCE_SEPARATOR);
    put_text(lines, SENTENCES_COLUMN, joined);
    if (gaps->count == 0)
        return;
    SCOPED(text) json = {0};
    json_put_struct(&(struct json_writer){.out = &json}, NULL, gaps_members, gaps);
    json.length -= strlen("\n");
    put_text(lines, GAPS_COLUMN, text_string(&json));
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
    struct chip chip;
    device_describe_chip(device, &chip);
    struct two_lines lines = {0};
    for (size_t i = 0; i < COUNT_OF(text_columns); i++)
        put_text(&lines, text_columns[i].name, *text_member(sysinfo, &text_columns[i]));
    put_gaps(&lines, &sysinfo->missing);
    put_text(&lines, "ip_blocks", "SQ|LDS|SQC|TA|TD|TCP|TCC|SPI|CPC|CPF");
    put_text(&lines, "version", "3");
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        put_text(&lines, unknown[i], "");
    put_text(&lines, "compute_partition", device->xccs > 1 ? "SPX" : "NA");
    put_text(&lines, "gpu_model", chip.model ? chip.model : device->arch);
    put_text(&lines, "gpu_product", device->product);
    put_text(&lines, "gpu_arch", device->arch);
    for (const struct device_figure *figure = device_figures; figure->name; figure++)
        if (figure->sysinfo)
            put_figure(&lines, figure->sysinfo, (double)device_get(device, figure) / figure->sysinfo_unit);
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
