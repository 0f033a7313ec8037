#include "cli/analysis/wall/run_figures.h"

#include "common/memory.h"
#include "counters/metrics/formula.h"

#include <math.h>
#include <string.h>

enum run_figure {
    FIGURE_PROCESSES,
    FIGURE_WALL,
    FIGURE_WORKING,
    FIGURE_KERNELS,
    FIGURE_COPIES,
    FIGURE_COUNTING,
    FIGURE_MPI,
    FIGURE_IDLE,
    FIGURE_COPY_COUNT,
    FIGURE_COPIED_BYTES,
    FIGURE_SMALL_COPIES,
    FIGURE_SMALL_COPY_TIME,
    FIGURE_LAUNCHES,
    FIGURE_SYNCHRONISED,
    FIGURE_SYNCHRONISED_IDLE,
    FIGURE_COUNT,
};

static const struct {
    const char *name, *unit;
} run_figures[FIGURE_COUNT] = {
    [FIGURE_PROCESSES] = {"processes", ""},
    [FIGURE_WALL] = {"wall_time", "ns"},
    [FIGURE_WORKING] = {"working_time", "ns"},
    [FIGURE_KERNELS] = {"kernel_time", "ns"},
    [FIGURE_COPIES] = {"copy_time", "ns"},
    [FIGURE_COUNTING] = {"counting_time", "ns"},
    [FIGURE_MPI] = {"mpi_time", "ns"},
    [FIGURE_IDLE] = {"idle_time", "ns"},
    [FIGURE_COPY_COUNT] = {"copies", ""},
    [FIGURE_COPIED_BYTES] = {"copied_bytes", "bytes"},
    [FIGURE_SMALL_COPIES] = {"small_copies", ""},
    [FIGURE_SMALL_COPY_TIME] = {"small_copy_time", "ns"},
    [FIGURE_LAUNCHES] = {"launches", ""},
    [FIGURE_SYNCHRONISED] = {"synchronised_launches", ""},
    [FIGURE_SYNCHRONISED_IDLE] = {"synchronised_idle_time", "ns"},
};

static bool find_figure(void *context, const char *name, size_t *place)
{
    (void)context;
    for (*place = 0; *place < FIGURE_COUNT; ++*place)
        if (strcmp(run_figures[*place].name, name) == 0)
            return true;
    return false;
}

const char *run_figure_unit(const char *name)
{
    size_t place;
    return find_figure(NULL, name, &place) ? run_figures[place].unit : NULL;
}

/* The runtime does some copies without the GPU, so its calls may tell of more than the GPU's rows do. */
static void add_copies(const struct breakdown *breakdown, enum record_kind kind, double *values)
{
    const struct activities *activities = &breakdown->activities;
    double count = 0, bytes = 0, small = 0, small_ns = 0;
    bool has_sizes = true;
    for (const struct activity *one = activities->items; one < activities->items + activities->count; one++) {
        if (one->kind != kind || (kind != RECORD_COPY && (one->sort != SORT_COPY || !strstr(one->name, "Memcpy"))))
            continue;
        has_sizes &= one->bytes.kind != CELL_EMPTY;
        count += (double)one->calls;
        bytes += has_sizes ? (double)cell_value(&one->bytes) : 0;
        small += (double)one->small_calls;
        small_ns += one->small_ns;
    }
    values[FIGURE_COPY_COUNT] = fmax(values[FIGURE_COPY_COUNT], count);
    if (!has_sizes)
        return;
    values[FIGURE_COPIED_BYTES] = fmax(values[FIGURE_COPIED_BYTES], bytes);
    values[FIGURE_SMALL_COPIES] = fmax(values[FIGURE_SMALL_COPIES], small);
    /* A call that copies also waits for the kernels before it, and for their counters. */
    const struct wall_split *total = &breakdown->total;
    double most = total->working > 0 ? total->working - total->parts[WALL_KERNELS] : total->parts[WALL_IDLE];
    values[FIGURE_SMALL_COPY_TIME] = fmax(values[FIGURE_SMALL_COPY_TIME], fmin(small_ns, most));
}

static void gather(const struct breakdown *breakdown, double *values)
{
    const struct wall_split *total = &breakdown->total;
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        values[i] = NAN;
    if (breakdown->process_count == 0 || breakdown->unrecorded > 0)
        return;
    values[FIGURE_PROCESSES] = (double)breakdown->process_count;
    values[FIGURE_WALL] = total->wall;
    values[FIGURE_WORKING] = total->working;
    for (enum wall_part part = 0; part < WALL_PART_COUNT; part++)
        values[FIGURE_KERNELS + part] = breakdown_part(breakdown, total, part);
    if (breakdown_has(breakdown, RECORD_COPY))
        add_copies(breakdown, RECORD_COPY, values);
    if (!breakdown->has_hip)
        return;
    add_copies(breakdown, RECORD_HOST_CALL, values);
    values[FIGURE_LAUNCHES] = total->launches;
    values[FIGURE_SYNCHRONISED] = total->synchronised;
    /* Each thread has counted the same idle time. */
    values[FIGURE_SYNCHRONISED_IDLE] =
        fmin(total->synchronised_idle, total->parts[WALL_IDLE] + total->parts[WALL_COUNTING]);
}

static double read_figure(const void *values, size_t place)
{
    return ((const double *)values)[place];
}

double run_formula_value(const struct breakdown *breakdown, const struct catalog *catalog, const char *formula)
{
    double values[FIGURE_COUNT], value = NAN;
    gather(breakdown, values);
    SCOPED(formula_set) set = {.catalog = catalog, .provider = {.find = find_figure}};
    const struct formula *bound = formula_set_add_text(&set, formula);
    return bound && formula_compute(bound, read_figure, values, &value) == FORMULA_OK ? value : NAN;
}
