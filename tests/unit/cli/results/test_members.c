#include "cli/formats/member_reader.h"
#include "record/process.h"
#include "tests/unit/unit.h"
#include "writers/member_writer.h"

#include <string.h>

static struct process read_process(const char *json, struct string_map *store)
{
    struct process process = {0};
    struct_from_json(json, strlen(json), process_members, &process, store);
    return process;
}

static void the_table_of_figures_has_each_number_of_a_device_once(void **state)
{
    (void)state;
    struct device device = {0}, known = {.xccs = 8};
    for (const struct device_figure *figure = device_figures; figure->name; figure++) {
        assert_int_equal(device_get(&device, figure), 0);
        device_set(&device, figure, UINT32_MAX);
    }
    assert_null(
        memchr(&device.compute_units, 0, offsetof(struct device, mendings) - offsetof(struct device, compute_units)));
    device_overlay(&device, &known);
    assert_int_equal(device.xccs, 8);
    assert_int_equal(device.compute_units, UINT32_MAX);
}

static void what_the_library_writes_is_read_back(void **state)
{
    (void)state;
    const struct cell joules = {.kind = CELL_REAL, .real = 0.1};
    struct process written = {
        .host = "a \"node\"",
        .rank = NOT_GIVEN,
        .ranks = 4,
        .gpus = &(struct numbered_gpu){{"gfx942", "MI300X", .xccs = 8}, .id = 5, .index = NOT_GIVEN},
        .gpu_count = 1,
        .totals = {.is_planned = true,
                   .has_events = true,
                   .has_energy = true,
                   .events = (struct named_count[]){{"unread", {CELL_EMPTY}}, {"cycles", count_cell(INT64_MAX)}},
                   .event_count = 2,
                   .domains = &(struct energy_use){"cpu", true, .joules = joules},
                   .domain_count = 1,
                   .meters = &(struct energy_use){"rapl", .fault = "stuck"},
                   .meter_count = 1}};
    struct text json = {0};
    struct string_map store = {0};
    json_put_struct(&(struct json_writer){.out = &json}, NULL, process_members, &written);
    struct process read = read_process(text_string(&json), &store);

    assert_string_equal(read.host, written.host);
    assert_true(read.rank == NOT_GIVEN && read.ranks == 4);
    assert_true(read.gpu_count == 1 && read.gpus->id == 5 && read.gpus->index == NOT_GIVEN && !read.gpus->used);
    assert_memory_equal(&read.gpus->model, &written.gpus->model, sizeof(struct device));
    assert_true(read.totals.event_count == 1 && read.totals.events->count.count == INT64_MAX);
    assert_true(read.totals.domain_count == 1 && process_energy(&read, "cpu").joules.real == 0.1);
    assert_int_equal(process_energy(&read, "cpu").watts.kind, CELL_EMPTY);
    assert_string_equal(read.totals.meters->fault, "stuck");
    text_destroy(&json);
    string_map_destroy(&store);
}

static void what_has_another_form_is_unknown_and_equal_lists_are_kept_once(void **state)
{
    (void)state;
    static const char json[] = "{\"host\": 3, \"rank\": 1.5, \"ranks\": 99999999999, \"rows_lost\": -1, \"files\": [7],"
                               " \"devices\": [{}], \"run\": [], \"pid\": 1e3, \"counted\": [\"A\", \"B\"]}";
    struct string_map store = {0};
    struct process one = read_process(json, &store), other = read_process(json, &store);
    assert_string_equal(one.host, "");
    assert_true(one.rank == NOT_GIVEN && one.ranks == NOT_GIVEN && one.rows_lost == 0 && one.file_count == 0);
    assert_int_equal(one.pid, 1000);
    assert_true(one.gpus->used && !one.totals.is_planned);
    assert_int_equal(one.counted.count, 2);
    assert_ptr_equal(one.counted.items, other.counted.items);
    string_map_destroy(&store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_of_figures_has_each_number_of_a_device_once),
        cmocka_unit_test(what_the_library_writes_is_read_back),
        cmocka_unit_test(what_has_another_form_is_unknown_and_equal_lists_are_kept_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
