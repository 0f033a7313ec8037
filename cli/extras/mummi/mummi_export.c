/* MuMMI's PAPI table and then its E-AMOM table, with a row for each run. */
#include "cli/formats/formats.h"

#include <ctype.h>

#include "cli/extras/mummi/mummi.h"
#include "common/settings.h"
#include "writers/csv.h"

struct layout {
    bool has_rates;
    size_t figure_count;
    enum mummi_figure last_figures[MUMMI_FIGURE_COUNT];
};

static const struct layout papi_table = {.figure_count = 2, .last_figures = {MUMMI_PAPIAID, MUMMI_FK_APFID}};

static const struct layout eamom_table = {.has_rates = true,
                                          .figure_count = 8,
                                          .last_figures = {MUMMI_NRUNTIME, MUMMI_POWER_SYS, MUMMI_POWER_CPU,
                                                           MUMMI_POWER_MEM, MUMMI_NUM_MPI, MUMMI_NUM_OMPPN,
                                                           MUMMI_EAMOMID, MUMMI_FK_APFID}};

static void append_header(struct text *out, const struct layout *layout, size_t unplaced)
{
    text_append(out, mummi_figure_names[MUMMI_FREQUENCY]);
    for (size_t event = 0; event < MUMMI_EVENT_COUNT; event++) {
        text_append_char(out, ',');
        for (const char *letter = mummi_events[event]; *letter; letter++)
            text_append_char(out, (char)tolower(*letter));
    }
    for (size_t i = 0; i < layout->figure_count; i++)
        text_format(out, ",%s", mummi_figure_names[layout->last_figures[i]]);
    for (size_t i = 0; i < unplaced; i++)
        text_format(out, "," MUMMI_UNPLACED_PREFIX "%zu", i + 1);
    text_append_char(out, '\n');
}

static void append_cells(struct text *out, const struct cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_append_char(out, ',');
        csv_append_cell(out, &cells[i]);
    }
}

static void append_table(struct text *out, const struct layout *layout, const struct mummi_runs *runs)
{
    size_t unplaced = 0;
    for (size_t i = 0; i < runs->count; i++)
        unplaced = runs->items[i].unplaced_count > unplaced ? runs->items[i].unplaced_count : unplaced;
    append_header(out, layout, unplaced);
    for (const struct mummi_run *run = runs->items; run < runs->items + runs->count; run++) {
        const struct cell *values = layout->has_rates ? run->rates : run->counts;
        csv_append_cell(out, &run->figures[MUMMI_FREQUENCY]);
        append_cells(out, values, MUMMI_EVENT_COUNT);
        for (size_t i = 0; i < layout->figure_count; i++)
            append_cells(out, &run->figures[layout->last_figures[i]], 1);
        append_cells(out, values + MUMMI_EVENT_COUNT, unplaced);
        text_append_char(out, '\n');
    }
}

static void remark_on(const struct mummi_runs *runs, const char *path, struct problems *problems)
{
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].rates[MUMMI_CYCLES].kind == CELL_EMPTY)
            problems_add(problems, PROBLEM_WARNING, NULL,
                         "%s has no PAPI_TOT_CYC, so the rates and nruntime are empty; count it with "
                         "--run-counters " MUMMI_PRESET " on a CPU that has counters",
                         path);
    if (runs->count > 1)
        problems_add(problems, PROBLEM_NOTE, NULL, "%s holds %zu runs, and each has its own rows", path, runs->count);
    else if (runs->items[0].seconds.kind != CELL_EMPTY)
        problems_add(problems, PROBLEM_NOTE, NULL, "the run time is %.6Lf s", cell_value(&runs->items[0].seconds));
}

bool export_mummi(struct export *export)
{
    struct mummi_runs runs = {0};
    bool is_read = settings_select_nothing(export->settings, SETTING_COUNT, "a MuMMI row, which is of the whole run",
                                           export->problems) &&
                   mummi_read(&runs, export->path, export->missing, runs_asked_for(export->settings), export->problems);
    if (is_read) {
        append_table(&export->output->text, &papi_table, &runs);
        append_table(&export->output->text, &eamom_table, &runs);
        remark_on(&runs, export->path, export->problems);
    }
    mummi_runs_destroy(&runs);
    return is_read;
}
