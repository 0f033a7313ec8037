/* The catalog against what real MI100, MI200 and MI300X counted for a vector copy. */
#include "tests/unit/counters/planning.h"

#include "common/files.h"
#include "common/string_map.h"
#include "counters/metrics/formula.h"

enum { TCC_WRITE = 13, TCC_EA_RDREQ = 38, TCC_EA_RDREQ_32B = 39 };

struct table {
    struct string_map columns;
    struct string_list *rows;
    size_t row_count;
};

/* A sampler has no context, so these are what it reads. */
static struct table table;
static const struct string_list *row;

static void table_load(const char *folder)
{
    const char *data = getenv("PMCTAP_REFERENCE_DATA");
    if (!data) {
        print_message("PMCTAP_REFERENCE_DATA does not name the folder of results from real hardware\n");
        skip();
    }
    char *path = format_string("%s/vcopy/%s/pmc_perf.csv", data, folder);
    struct text text = {0};
    assert_true(read_file(path, 1 << 24, &text));
    /* No cell of these files is empty, and the only quoted one is the kernel's name. */
    bool is_quoted = false;
    for (size_t i = 0; i < text.length; i++)
        if ((is_quoted ^= text.bytes[i] == '"'))
            text.bytes[i] = '_';
    struct string_list lines = {0};
    struct string_list header = {0};
    string_list_split(&lines, text_string(&text), "\r\n");
    string_list_split(&header, lines.items[0], ",");
    for (size_t i = 0; i < header.count; i++)
        string_map_insert(&table.columns, header.items[i], strlen(header.items[i]), NULL)->number = i;
    for (size_t i = 1; i < lines.count; i++) {
        struct string_list *cells = APPEND(table.rows, table.row_count);
        string_list_split(cells, lines.items[i], ",");
        assert_int_equal(cells->count, header.count);
    }
    assert_int_equal(table.row_count, 3);
    string_list_destroy(&header);
    string_list_destroy(&lines);
    text_destroy(&text);
    free(path);
}

static void table_unload(void)
{
    for (size_t i = 0; i < table.row_count; i++)
        string_list_destroy(&table.rows[i]);
    free(table.rows);
    string_map_destroy(&table.columns);
    table = (struct table){0};
}

static bool has_column(const char *name)
{
    return string_map_find(&table.columns, name, strlen(name));
}

static double recorded(const char *name)
{
    assert_true(has_column(name));
    return strtod(row->items[string_map_find(&table.columns, name, strlen(name))->number], NULL);
}

static bool find_column(void *context, const char *name, size_t *place)
{
    (void)context;
    const struct string_map_entry *column = string_map_find(&table.columns, name, strlen(name));
    *place = column ? column->number : 0;
    return column;
}

static double read_column(const void *context, size_t place)
{
    (void)context;
    return strtod(row->items[place], NULL);
}

static uint64_t recorded_channel(const struct pass_event *event, uint32_t xcc, uint32_t engine)
{
    (void)engine;
    assert_true(event->id == TCC_WRITE || event->id == TCC_EA_RDREQ || event->id == TCC_EA_RDREQ_32B);
    const char *name = event->id == TCC_WRITE      ? "TCC_WRITE"
                       : event->id == TCC_EA_RDREQ ? "TCC_EA_RDREQ"
                                                   : "TCC_EA_RDREQ_32B";
    char *column = format_string("%s[%u]", name, event->instance + 16 * xcc);
    double value = recorded(column);
    free(column);
    return (uint64_t)value;
}

static const struct run {
    const char *folder, *arch;
    double least_fetch_size, most_fetch_size; /* from the recorded sums, to one decimal */
} runs[] = {
    {"MI100", "gfx908", 8208.8, 8239.0},  {"MI100-per-pass", "gfx908", 8208.8, 8239.0},
    {"MI200", "gfx90a", 8192.4, 8192.9},  {"MI200-per-pass", "gfx90a", 8192.4, 8192.9},
    {"MI300X", "gfx942", 8205.9, 8206.9},
};

static void recorded_channels_add_up_to_the_recorded_sum(void **state)
{
    (void)state;
    for (const struct run *run = runs; run < runs + COUNT_OF(runs); run++) {
        table_load(run->folder);
        bool has_reads = has_column("TCC_EA_RDREQ[0]");
        struct planned planned = plan_list(run->arch, has_reads ? "TCC_WRITE_sum FETCH_SIZE" : "TCC_WRITE_sum", NULL);
        for (row = table.rows; row < table.rows + table.row_count; row++) {
            assert_true(evaluate_column(&planned, "TCC_WRITE_sum", recorded_channel).real == recorded("TCC_WRITE_sum"));
            if (has_reads) /* 8 MiB, and under 1% more for code and arguments */
                assert_float_equal(evaluate_column(&planned, "FETCH_SIZE", recorded_channel).real, 8233, 41);
        }
        planned_destroy(&planned);
        table_unload();
    }
}

static void fetch_size_from_the_recorded_sums_is_in_range(void **state)
{
    (void)state;
    for (const struct run *run = runs; run < runs + COUNT_OF(runs); run++) {
        table_load(run->folder);
        struct chip chip;
        chip_describe(run->arch, &chip);
        struct catalog *catalog = catalog_create(chip.device.arch, NULL);
        struct formula_set set = {chip, catalog, .provider = {find_column, NULL}};
        const struct formula *formula = formula_set_add_text(&set, "FETCH_SIZE");
        for (row = table.rows; row < table.rows + table.row_count; row++) {
            double size = 0;
            assert_int_equal(formula_compute(formula, read_column, NULL, &size), FORMULA_OK);
            if (size < run->least_fetch_size - 0.051 || size > run->most_fetch_size + 0.051)
                fail_msg("FETCH_SIZE is %f in %s", size, run->folder);
        }
        formula_set_destroy(&set);
        catalog_destroy(catalog);
        table_unload();
    }
}

static void assert_class_holds(const char *column, enum repeatability class)
{
    double least = 1e300;
    double most = 0;
    for (row = table.rows; row < table.rows + table.row_count; row++) {
        least = recorded(column) < least ? recorded(column) : least;
        most = recorded(column) > most ? recorded(column) : most;
    }
    if (class == REPEATS_EXACTLY ? most != least : most - least >= 200 && most - least >= 0.35 * most)
        fail_msg("%s goes from %.0f to %.0f", column, least, most);
}

static void totals_repeat_as_their_class_promises(void **state)
{
    (void)state;
    for (const struct run *run = runs; run < runs + COUNT_OF(runs); run++) {
        table_load(run->folder);
        struct catalog *catalog = catalog_create(run->arch, NULL);
        size_t checked = 0;
        for (size_t i = 0; i < table.columns.count; i++) {
            const char *column = table.columns.entries[i].key;
            enum repeatability class = catalog_repeatability(catalog, column);
            if (class == REPEATS_WITH_TIMING || strchr(column, '['))
                continue;
            assert_class_holds(column, class);
            checked++;
        }
        assert_true(checked > 100);
        catalog_destroy(catalog);
        table_unload();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_channels_add_up_to_the_recorded_sum),
        cmocka_unit_test(fetch_size_from_the_recorded_sums_is_in_range),
        cmocka_unit_test(totals_repeat_as_their_class_promises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
