#include "cli/extras/mummi/mummi.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "cli/render/render.h"
#include "cli/results/results.h"
#include "common/memory.h"
#include "common/paths.h"

const char *const mummi_figure_names[MUMMI_FIGURE_COUNT] = {"frequency", "nruntime", "power_sys", "power_cpu",
                                                            "power_mem", "num_mpi",  "num_omppn", "eamomid",
                                                            "papiaid",   "fk_apfid"};

static struct cell real(long double value)
{
    return (struct cell){.kind = CELL_REAL, .real = (double)value};
}

void mummi_derive(struct mummi_run *run)
{
    if (run->counts[MUMMI_CYCLES].kind == CELL_EMPTY || cell_value(&run->counts[MUMMI_CYCLES]) <= 0)
        return;
    long double cycles = cell_value(&run->counts[MUMMI_CYCLES]);
    for (size_t i = 0; i < MUMMI_VALUE_COUNT; i++)
        if (run->counts[i].kind != CELL_EMPTY)
            run->rates[i] = real(cell_value(&run->counts[i]) / cycles);
    struct cell *nruntime = &run->figures[MUMMI_NRUNTIME];
    if (nruntime->kind != CELL_EMPTY)
        run->seconds = real(cell_value(nruntime) * cycles);
    else if (run->seconds.kind != CELL_EMPTY)
        *nruntime = real(cell_value(&run->seconds) / cycles);
}

bool mummi_read(struct mummi_runs *runs, const char *path, const char *missing, const struct settings *settings,
                struct problems *problems)
{
    if (is_directory(path)) {
        if (missing)
            problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is a folder, and --missing is for saved MuMMI pages",
                         path);
        struct results *results = missing ? NULL : results_open(path, settings, problems);
        bool has_totals = results && mummi_take_totals(runs, results_describe(results), problems);
        results_close(results);
        return has_totals;
    }
    struct text page = {0};
    bool is_read = read_file(path, MUMMI_PAGE_BYTE_LIMIT, &page);
    if (!is_read && errno == EFBIG)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is no MuMMI page: it has more than %d MiB", path,
                     MUMMI_PAGE_BYTE_LIMIT >> 20);
    else if (!is_read)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot read %s: %s", path, strerror(errno));
    is_read = is_read && mummi_read_page(runs, path, text_string(&page), page.length, missing, problems);
    text_destroy(&page);
    return is_read;
}

/* The figures that follow the events. */
static const enum mummi_figure papi_figures[] = {MUMMI_PAPIAID, MUMMI_FK_APFID};
static const enum mummi_figure eamom_figures[] = {MUMMI_NRUNTIME, MUMMI_POWER_SYS, MUMMI_POWER_CPU, MUMMI_POWER_MEM,
                                                  MUMMI_NUM_MPI,  MUMMI_NUM_OMPPN, MUMMI_EAMOMID,   MUMMI_FK_APFID};

static void put_cell(struct renderer *out, char *name, const struct cell *cell)
{
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower(*letter);
    RENDER(out, {render_take(out, name), .type = cell->kind == CELL_COUNT ? RENDER_NUMBER : RENDER_REAL,
                 .number = cell->kind == CELL_EMPTY ? NAN : cell_value(cell)});
}

static void put_table(struct renderer *out, const struct mummi_runs *runs, bool has_rates)
{
    const enum mummi_figure *figures = has_rates ? eamom_figures : papi_figures;
    size_t figure_count = has_rates ? COUNT_OF(eamom_figures) : COUNT_OF(papi_figures), unplaced = 0;
    for (size_t i = 0; i < runs->count; i++)
        unplaced = runs->items[i].unplaced_count > unplaced ? runs->items[i].unplaced_count : unplaced;
    render_table(out, NULL);
    for (const struct mummi_run *run = runs->items; run < runs->items + runs->count; run++) {
        const struct cell *values = has_rates ? run->rates : run->counts;
        render_object(out, NULL);
        put_cell(out, copy_string(mummi_figure_names[MUMMI_FREQUENCY]), &run->figures[MUMMI_FREQUENCY]);
        for (size_t i = 0; i < MUMMI_EVENT_COUNT; i++)
            put_cell(out, copy_string(mummi_events[i]), &values[i]);
        for (size_t i = 0; i < figure_count; i++)
            put_cell(out, copy_string(mummi_figure_names[figures[i]]), &run->figures[figures[i]]);
        for (size_t i = 0; i < unplaced; i++)
            put_cell(out, format_string(MUMMI_UNPLACED_PREFIX "%zu", i + 1), &values[MUMMI_EVENT_COUNT + i]);
        render_end(out);
    }
    render_end(out);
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

bool mummi_export(const char *path, const char *missing, const struct settings *settings, struct output_file *output,
                  struct problems *problems)
{
    struct mummi_runs runs = {0};
    bool is_read =
        settings_select_nothing(settings, SETTING_COUNT, "a MuMMI row, which is of the whole run", problems) &&
        mummi_read(&runs, path, missing, settings, problems);
    if (is_read) {
        struct renderer *out = render_into("csv", output);
        put_table(out, &runs, false);
        put_table(out, &runs, true);
        render_close(out, problems);
        remark_on(&runs, path, problems);
    }
    mummi_runs_destroy(&runs);
    return is_read;
}

void mummi_runs_destroy(struct mummi_runs *runs)
{
    free(runs->items);
    *runs = (struct mummi_runs){0};
}
