#include "cli/formats/sysinfo.h"

#include "cli/formats/csv/table.h"
#include "cli/formats/member_reader.h"
#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "counters/metrics/chip.h"
#include "writers/csv.h"
#include "writers/member_writer.h"

#include <inttypes.h>

enum { HBM_CHANNEL_BYTES = 32, HEXADECIMAL = 16 };

/* The gaps stand twice: as sentences, for people, and as JSON in a column that only a partial result has. */
#define SENTENCES_COLUMN "pmctap_missing"
#define SENTENCE_SEPARATOR " | "
#define GAPS_COLUMN "pmctap_gaps"

/* The old names are of before March 2024. */
static size_t find_column(const struct table *table, const char *name, const char *old_name)
{
    size_t column = table_find_column(table, name);
    return column == TABLE_NO_COLUMN && old_name ? table_find_column(table, old_name) : column;
}

static uint64_t find_count(const struct table *table, const char *name)
{
    struct cell count;
    table_count(table, table_find_column(table, name), &count);
    return count.count;
}

/* NULL for an empty cell. */
static char *find_text(struct sysinfo *sysinfo, const struct table *table, const char *name, const char *old_name)
{
    struct slice cell = table_cell(table, find_column(table, name, old_name));
    return cell.length > 0 ? string_list_take(&sysinfo->store, slice_copy(slice_unguarded(cell))) : NULL;
}

/* Where an older pmctap wrote no codes, or a newer one others than ours, the sentences are kept as they are. */
static void read_gaps(const struct table *table, struct gaps *gaps)
{
    struct slice json = table_cell(table, table_find_column(table, GAPS_COLUMN));
    SCOPED(string_map) store = {0};
    struct gaps coded;
    struct_from_json(json.text, json.length, gaps_members, &coded, &store);
    bool has_codes = coded.count > 0;
    for (size_t i = 0; i < coded.count; i++)
        has_codes &= coded.items[i].code != GAP_STORED;
    if (has_codes)
        gaps_add_all(gaps, &coded);
    OWNED char *sentences = slice_copy(slice_unguarded(table_cell(table, table_find_column(table, SENTENCES_COLUMN))));
    for (char *next = sentences, *end; !has_codes && *next; next = end ? end + strlen(SENTENCE_SEPARATOR) : "") {
        if ((end = strstr(next, SENTENCE_SEPARATOR)))
            *end = '\0';
        gaps_add(gaps, (struct gap){GAP_STORED, .names = next});
    }
}

/* 0 for what is no usable number. Tools write words for what they do not know, so those are no fault. */
static uint32_t find_figure(const struct table *table, const char *name, const char *old_name, double unit)
{
    size_t column = find_column(table, name, old_name);
    struct slice text = table_cell(table, column);
    struct cell cell = {CELL_EMPTY};
    if (text.length > 0 && ascii_is_digit(*text.text))
        table_number(table, column, &cell);
    long double value = cell.kind == CELL_EMPTY ? 0 : cell_value(&cell) * unit + 0.5;
    return value > 0 && value < UINT32_MAX ? (uint32_t)value : 0;
}

static void read_figures(const struct table *table, struct device *device)
{
    for (const struct device_figure *figure = device_figures; figure->name; figure++)
        if (figure->sysinfo)
            device_set(device, figure, find_figure(table, figure->sysinfo, figure->old_sysinfo, figure->sysinfo_unit));
    /* Since ROCm 7 the channels stand in the place of the bandwidth. Only HBM's clock tells its transfers. */
    struct chip chip;
    chip_describe(device->arch, &chip);
    if (device->memory_mb_per_s == 0 && chip.memory_transfers > 0)
        device->memory_mb_per_s = find_figure(table, "num_memory_channels", "num_hbm_channels",
                                              (double)device->memory_clock_mhz * HBM_CHANNEL_BYTES);
}

/* A column that only a result with that kind has, for its rows. The caller frees the name. */
static char *traced_column(enum record_kind kind)
{
    return format_string("pmctap_%s", kind_specs[kind].key);
}

static void read_row(const struct table *table, struct sysinfo *sysinfo)
{
    sysinfo->command = find_text(sysinfo, table, "command", NULL);
    sysinfo->start_time = find_text(sysinfo, table, "timestamp", "date");
    sysinfo->rocm_version = find_text(sysinfo, table, "rocm_version", "host_rocmver");
    sysinfo->pmctap_version = find_text(sysinfo, table, "pmctap_version", NULL);
    sysinfo->run_id = find_text(sysinfo, table, "pmctap_run_id", NULL);
    sysinfo->rows = find_count(table, "pmctap_rows");
    sysinfo->processes = find_count(table, "pmctap_processes");
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
        OWNED char *column = traced_column(kind);
        bool is_traced = table_cell(table, table_find_column(table, column)).length > 0;
        sysinfo->traced[kind] = (struct traced_count){is_traced, .rows_written = find_count(table, column)};
    }
    const char *digest = find_text(sysinfo, table, "pmctap_sources", NULL);
    sysinfo->digest = digest && *digest == 'x' ? strtoull(digest + 1, NULL, HEXADECIMAL) : 0;
    read_gaps(table, &sysinfo->missing);
    const char *product = find_text(sysinfo, table, "gpu_product", NULL);
    product = product ? product : find_text(sysinfo, table, "gpu_model", "name");
    const char *arch = find_text(sysinfo, table, "gpu_arch", "gpu_soc");
    device_set_names(&sysinfo->device, arch ? arch : "", product ? product : "");
    read_figures(table, &sysinfo->device);
    if (!sysinfo->pmctap_version)
        device_mend(&sysinfo->device);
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
    if (ok && table_next(table) == TABLE_ROW)
        table_refuse(table, copy_string("a second row, where one describes the machine"));
    for (size_t i = 0; i < faults.count; i++)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s; going on without %s", faults.items[i].text,
                     ok ? "that" : "this description of the GPU");
    table_close(table);
    return ok;
}

void sysinfo_destroy(struct sysinfo *sysinfo)
{
    string_list_destroy(&sysinfo->store);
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

static void put_origin(struct two_lines *lines, const struct sysinfo *sysinfo)
{
    put_text(lines, "workload_name", sysinfo->workload);
    put_text(lines, "command", sysinfo->command);
    put_text(lines, "timestamp", sysinfo->start_time);
    put_text(lines, "hostname", sysinfo->host);
    put_text(lines, "rocm_version", sysinfo->rocm_version);
    put_text(lines, "pmctap_version", sysinfo->pmctap_version);
    /* With a letter first, so that no spreadsheet takes it for a number. */
    put_text(lines, "pmctap_sources", "x");
    text_format(&lines->row, "%016" PRIx64, sysinfo->digest);
    put_text(lines, "pmctap_rows", "");
    text_append_decimal(&lines->row, sysinfo->rows);
    put_text(lines, "pmctap_run_id", sysinfo->run_id);
    put_text(lines, "pmctap_processes", "");
    if (sysinfo->run_id)
        text_append_decimal(&lines->row, sysinfo->processes);
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
        if (!sysinfo->traced[kind].is_traced)
            continue;
        OWNED char *column = traced_column(kind);
        put_text(lines, column, "");
        text_append_decimal(&lines->row, sysinfo->traced[kind].rows_written);
    }
}

static void put_gaps(struct two_lines *lines, const struct gaps *gaps)
{
    SCOPED(string_list) sentences = {0};
    for (size_t i = 0; i < gaps->count; i++)
        if (gap_makes_partial(&gaps->items[i]))
            string_list_take(&sentences, gap_describe(&gaps->items[i]));
    OWNED char *joined = string_list_join(&sentences, SENTENCE_SEPARATOR);
    put_text(lines, SENTENCES_COLUMN, joined);
    if (gaps->count == 0)
        return;
    SCOPED(text) json = {0};
    json_put_struct(&(struct json_writer){.out = &json}, NULL, gaps_members, gaps);
    json.length -= strlen("\n");
    put_text(lines, GAPS_COLUMN, text_string(&json));
}

void sysinfo_append(struct text *out, const struct sysinfo *sysinfo)
{
    enum { USUAL_LDS_BANKS = 32, PIPES = 4 };
    static const char *const unknown[] = {
        "cpu_model",  "sbios",      "linux_distro", "linux_kernel_version", "amd_gpu_kernel_version",
        "cpu_memory", "gpu_memory", "vbios",        "memory_partition"};
    const struct device *device = &sysinfo->device;
    struct chip chip;
    device_describe_chip(device, &chip);
    struct two_lines lines = {0};
    put_origin(&lines, sysinfo);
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
    put_figure(&lines, "lds_banks_per_cu", chip.lds_banks ? chip.lds_banks : USUAL_LDS_BANKS);
    put_figure(&lines, "sqc_per_gpu", device_scalar_caches(device));
    put_figure(&lines, "pipes_per_gpu", PIPES);
    put_figure(&lines, "num_hbm_channels",
               device->memory_clock_mhz ? (double)device->memory_mb_per_s / device->memory_clock_mhz / HBM_CHANNEL_BYTES
                                        : 0);
    text_format(out, "%s\n%s\n", text_string(&lines.header), text_string(&lines.row));
    text_destroy(&lines.header);
    text_destroy(&lines.row);
}
