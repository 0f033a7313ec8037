#include "cli/extras/mummi/mummi.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>
#include <sys/param.h>

#include "cli/formats/formats.h"
#include "cli/render/render.h"
#include "cli/results/results.h"
#include "cli/results/runs/owner_totals.h"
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

enum { POWER_COUNT = 3 };

/* In the order of MUMMI_POWER_SYS and the two after it. */
static const char *const power_domains[POWER_COUNT] = {"system", "cpu", "memory"};

struct mean {
    long double sum;
    size_t count;
};

static void mean_add(struct mean *mean, long double value, bool is_measured)
{
    mean->sum += is_measured ? value : 0;
    mean->count += is_measured;
}

static struct cell mean_cell(struct mean mean)
{
    return mean.count > 0 ? exact_cell(mean.sum / mean.count) : (struct cell){.kind = CELL_EMPTY};
}

/* A pass takes as long as its slowest rank. */
static struct cell mean_seconds(const struct gathered_totals *ranks)
{
    SCOPED(string_map) slowest = {0};
    for (const struct owner_totals *rank = ranks->items; rank < ranks->items + ranks->count; rank++) {
        if (rank->unread > 0)
            continue;
        const struct cell *seconds = &rank->longest->totals.seconds;
        void **longest = &string_map_insert(&slowest, &rank->longest->replay_pass, sizeof(int64_t), NULL)->pointer;
        if (!*longest || cell_value(seconds) > cell_value(*longest))
            *longest = (void *)seconds;
    }
    struct mean seconds = {0};
    for (size_t i = 0; i < slowest.count; i++)
        mean_add(&seconds, cell_value(slowest.entries[i].pointer), true);
    return mean_cell(seconds);
}

static void add_figure(struct mean *mean, struct cell figure)
{
    mean_add(mean, totals_value(figure), totals_value(figure) > 0);
}

static void add_counts(struct mean counts[MUMMI_EVENT_COUNT], const struct string_map *sums)
{
    for (size_t i = 0; i < sums->count; i++)
        for (size_t event = 0; event < MUMMI_EVENT_COUNT; event++)
            mean_add(&counts[event], sums->entries[i].number,
                     strcasecmp(sums->entries[i].key, mummi_events[event]) == 0);
}

/* Returns how many ranks were left out as partial. */
static size_t average(const struct gathered_totals *ranks, const struct gathered_totals *hosts, struct mummi_run *run)
{
    struct mean counts[MUMMI_EVENT_COUNT] = {{0}}, figures[MUMMI_FIGURE_COUNT] = {{0}};
    size_t partial = 0;
    int64_t job_size = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        const struct process *process = ranks->items[i].longest;
        partial += ranks->items[i].unread > 0;
        if (ranks->items[i].unread == 0)
            add_counts(counts, &ranks->items[i].counts);
        add_figure(&figures[MUMMI_FREQUENCY], process->totals.frequency_ghz);
        add_figure(&figures[MUMMI_NUM_OMPPN], process->totals.openmp_threads);
        job_size = MAX(job_size, MAX(process->ranks, process->rank == NOT_GIVEN));
    }
    for (size_t i = 0; i < hosts->count; i++)
        for (size_t power = 0; power < POWER_COUNT; power++)
            add_figure(&figures[MUMMI_POWER_SYS + power],
                       process_energy(hosts->items[i].longest, power_domains[power]).watts);
    add_figure(&figures[MUMMI_NUM_MPI], count_cell(job_size));
    for (size_t event = 0; event < MUMMI_EVENT_COUNT; event++)
        run->counts[event] = mean_cell(counts[event]);
    for (size_t figure = 0; figure < MUMMI_FIGURE_COUNT; figure++)
        run->figures[figure] = mean_cell(figures[figure]);
    run->seconds = mean_seconds(ranks);
    return partial;
}

static void add_run(struct mummi_runs *runs, const struct process *first, const struct process *end, const char *path,
                    struct problems *problems)
{
    SCOPED(gathered_totals) ranks = totals_gather(first, end - first, TOTALS_OF_RANKS, NULL);
    SCOPED(gathered_totals) hosts = totals_gather(first, end - first, TOTALS_OF_HOSTS, NULL);
    struct mummi_run run = {0};
    size_t partial = average(&ranks, &hosts, &run);
    if (partial > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s: %zu rank%s ended before the totals were read, and the means leave %s out; run the job again",
                     path, partial, plural(partial), partial == 1 ? "it" : "them");
    if (partial < ranks.count) {
        /* The key that ties the two rows together, short enough for a spreadsheet. */
        run.figures[MUMMI_FK_APFID] = count_cell((uint32_t)hash_bytes(first->run_id, strlen(first->run_id)));
        mummi_derive(&run);
        *APPEND(runs->items, runs->count) = run;
    }
}

bool mummi_take_totals(struct mummi_runs *runs, const struct results_description *result, struct problems *problems)
{
    const struct process *processes = result->processes;
    size_t earlier = runs->count;
    for (size_t first = 0, end = 0; first < result->process_count; first = end) {
        while (end < result->process_count && processes[end].run == processes[first].run)
            end++;
        add_run(runs, processes + first, processes + end, result->path, problems);
    }
    if (runs->count == earlier)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s has no totals of a whole run; profile the program with --run-counters " MUMMI_PRESET,
                     result->path);
    return runs->count > earlier;
}

static bool read_runs(struct mummi_runs *runs, const char *path, const char *missing, const struct settings *settings,
                      struct problems *problems)
{
    if (!is_directory(path) && !(is_regular_file(path) && is_self_describing_result(path, true)))
        return mummi_read_page(runs, path, missing, problems);
    if (missing)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is a result, and --missing is for saved MuMMI pages", path);
    struct results *results = missing ? NULL : results_open(path, settings, problems);
    bool has_totals = results && mummi_take_totals(runs, results_describe(results), problems);
    results_close(results);
    return has_totals;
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
    SCOPED(mummi_runs) runs = {0};
    if (!settings_select_nothing(settings, SETTING_COUNT, "a MuMMI row, which is of the whole run", problems) ||
        !read_runs(&runs, path, missing, settings, problems))
        return false;
    struct renderer *out = render_into("csv", output);
    put_table(out, &runs, false);
    put_table(out, &runs, true);
    render_close(out, problems);
    remark_on(&runs, path, problems);
    return true;
}

void mummi_runs_destroy(struct mummi_runs *runs)
{
    free(runs->items);
}
