#include "tests/unit/unit.h"

#include <stdlib.h>

#include "cli/extras/mummi/mummi.h"
#include "cli/formats/csv/slice.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/fuzz/as_file.h"

#define EVENTS "frequency papi_tot_cyc papi_tot_ins papi_l1_tcm papi_l2_tcm "
#define PAPI_HEADER EVENTS "papiaid fk_apfid\n"
#define EAMOM_HEADER EVENTS "nruntime power_sys power_cpu power_mem num_mpi num_omppn eamomid fk_apfid\n"

enum { INSTRUCTIONS = 1, L1_MISSES = 2, L2_MISSES = 3 };

static bool read_page(struct mummi_runs *runs, const char *text, const char *missing, struct problems *problems)
{
    return mummi_read_page(runs, as_file(text, strlen(text)), missing, problems);
}

static void every_way_of_saving_keeps_a_gap_in_its_place(void **state)
{
    (void)state;
    static const char *const pages[] = {
        "frequency,papi_tot_cyc,papi_tot_ins,papi_l1_tcm,papi_l2_tcm\n2.5,1000,500,,250\n",
        "frequency,papi_tot_cyc,papi_tot_ins,papi_l1_tcm,papi_l2_tcm,Remarks\n2.5,1000,500,,250,\"slow, again\"\n",
        "\357\273\277Run 7\r\n\r\nFREQUENCY;PAPI_TOT_CYC;PAPI_TOT_INS;PAPI_L1_TCM;PAPI_L2_TCM\r\n2,5;1000;500;;250",
        "| frequency | papi_tot_cyc | papi_tot_ins | papi_l1_tcm | papi_l2_tcm |\n|---|---|---|---|---|\n"
        "| 2.5 | 1000 | 500 |  | 250 |\n",
        "\t\"frequency\"\tpapi_tot_cyc\tpapi_tot_ins\tpapi_l1_tcm\tpapi_l2_tcm\t\n0\t2.5\t\"1000\"\t500\t\t250\t\n",
        "<table><tr>\n<th>frequency</th><th>papi_tot_cyc</th><th>papi_tot_ins</th>\n<th>papi_l1_tcm</th>"
        "<th>papi_l2_tcm</th></tr><tr><td>2.5</td><td><b>1000</b></td><td>500</td><td>&nbsp;</td><td>250</td></tr>",
    };
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        struct mummi_runs runs = {0};
        struct problems problems = {0};
        assert_true(mummi_is_page(as_file(pages[i], strlen(pages[i]))));
        assert_true(read_page(&runs, pages[i], NULL, &problems));
        assert_int_equal(problems.count, 0);
        assert_int_equal(runs.count, 1);
        assert_true(runs.items[0].figures[MUMMI_FREQUENCY].real == 2.5);
        assert_true(runs.items[0].rates[INSTRUCTIONS].real == 0.5 && runs.items[0].rates[L2_MISSES].real == 0.25);
        assert_int_equal(runs.items[0].rates[L1_MISSES].kind, CELL_EMPTY);
        mummi_runs_destroy(&runs);
    }
}

static void a_page_with_a_stray_byte_is_known_and_refused_for_that(void **state)
{
    (void)state;
    static const char page[] = "MuMMI\n\251 Texas A&M\n" PAPI_HEADER "2 1000 500 4 3 7 8\n";
    SCOPED(mummi_runs) runs = {0};
    SCOPED(problems) problems = {0};
    assert_true(mummi_is_page(as_file(page, strlen(page))));
    assert_false(read_page(&runs, page, NULL, &problems));
    assert_contains(problems.items[0].text, "save it as UTF-8");
}

static void a_doubtful_page_is_refused_with_its_line(void **state)
{
    (void)state;
    static const struct {
        const char *page, *missing, *words;
    } cases[] = {
        {"Kernel_Name,Grid_Size\nk,1\n", NULL, "no row of numbers under a header"},
        {PAPI_HEADER "2 1000 500 7 8\n", "l1_tcm", ":2: the row has 5 values for 7 columns, and --missing names 1"},
        {PAPI_HEADER "2 1000 500 7 8\n", "papi_l9_tcm", "no column papi_l9_tcm"},
        {PAPI_HEADER "2 1000 500 4 3 2 7 8\n", NULL, ":2: the row has 8 values"},
        {PAPI_HEADER "2 1000 5OO 4 3 7 8\n", NULL, ":2: value 3, '5OO'"},
        {PAPI_HEADER "#REF! 1000 500 4 3 7 8\n", NULL, ":2: value 1, '#REF!'"},
        {"frequency,papi_tot_cyc,papi_tot_ins,papi_l1_tcm\n2,900,50,4\n2,\"9,000\",\"5,000\",\"4,000\"\n", NULL,
         ":3: value 2, '9,000', seems to have a thousands separator"},
        {PAPI_HEADER "2 1000 -5 4 3 7 8\n", NULL, "negative"},
        {EAMOM_HEADER "2 1 0.5 0.25 1e-9 300.5 90.5 4 1 7 8\n", NULL, ":2: the row is cut short or lacks more"},
        {PAPI_HEADER "2 1000 500 4 3 7 8\n" EAMOM_HEADER "2 1 0.6 0.004 0.003 1e-9 3 2 1 4 1 7 8\n", NULL,
         ":4: this E-AMOM row does not follow"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct mummi_runs runs = {0};
        struct problems problems = {0};
        assert_false(read_page(&runs, cases[i].page, cases[i].missing, &problems));
        assert_contains(problems.items[problems.count - 1].text, cases[i].words);
        problems_destroy(&problems);
        mummi_runs_destroy(&runs);
    }
}

/* Event i counts 1000 + i, so a value shows where it belongs. */
static void write_random_page(uint64_t *seed, struct text *page, struct text *missing)
{
    struct text row = {0};
    text_append(page, "frequency");
    uint64_t odds = 2 + random_below(seed, MUMMI_EVENT_COUNT);
    for (int event = 0; event < MUMMI_EVENT_COUNT; event++) {
        text_format(page, " %s", mummi_events[event]);
        if (event != MUMMI_CYCLES && random_below(seed, odds) == 0)
            text_format(missing, "%s,", mummi_events[event]);
        else
            text_format(&row, " %d", 1000 + event);
    }
    text_format(page, " papiaid fk_apfid\n2.4%s 7 8\n", text_string(&row));
    text_destroy(&row);
}

static void lost_cells_never_put_a_value_under_a_wrong_name(void **state)
{
    (void)state;
    enum { ROUNDS = 400 };
    for (uint64_t seed = 1, round = 0; round < ROUNDS; round++) {
        struct text page = {0}, missing = {0};
        struct mummi_runs runs = {0};
        write_random_page(&seed, &page, &missing);
        assert_true(read_page(&runs, text_string(&page), text_string(&missing), NULL));
        assert_true(read_page(&runs, text_string(&page), NULL, NULL));
        size_t kept[2] = {0};
        for (size_t run = 0; run < 2; run++) {
            assert_int_equal(runs.items[run].figures[MUMMI_FK_APFID].count, 8);
            for (size_t i = 0; i < MUMMI_VALUE_COUNT; i++) {
                const struct cell *count = &runs.items[run].counts[i];
                assert_true(count->kind == CELL_EMPTY || i >= MUMMI_EVENT_COUNT || count->count == 1000 + i);
                kept[run] += count->kind != CELL_EMPTY;
            }
        }
        assert_int_equal(runs.items[0].unplaced_count, 0);
        assert_int_equal(kept[0], kept[1]);
        mummi_runs_destroy(&runs);
        text_destroy(&page);
        text_destroy(&missing);
    }
}

static void test_a_page_in_another_encoding_is_refused_with_the_way_out(void **state)
{
    (void)state;
    struct mummi_runs runs = {0};
    struct problems problems = {0};
    assert_false(mummi_read_page(&runs, as_file("\xff\xfex\0", 4), NULL, &problems));
    assert_contains(problems.items[0].text, "save it as UTF-8");
    problems_destroy(&problems);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_page_in_another_encoding_is_refused_with_the_way_out),
        cmocka_unit_test(every_way_of_saving_keeps_a_gap_in_its_place),
        cmocka_unit_test(a_page_with_a_stray_byte_is_known_and_refused_for_that),
        cmocka_unit_test(a_doubtful_page_is_refused_with_its_line),
        cmocka_unit_test(lost_cells_never_put_a_value_under_a_wrong_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
