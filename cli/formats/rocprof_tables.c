#include "cli/formats/rocprof_tables.h"

#include "cli/formats/columns.h"
#include "common/memory.h"
#include "common/string_map.h"

#include <stdlib.h>

_Static_assert(FIELD_OBJECT - FIELD_GPU_ID + 1 == ROCPROF_PROPERTY_COUNT, "attributes are in rocprof's order");
_Static_assert(FIELD_COMPLETE_NS - FIELD_DISPATCH_NS + 1 == ROCPROF_TIME_COUNT, "and so are the times");

/* Kernels under rocprof's names, of which --basenames gives one to several. */
struct kernels {
    struct string_map names;      /* each to its place in `totals` */
    struct rocprof_total *totals; /* as many as there are names */
    size_t *places;               /* by the results' kernel_index, plus one; 0 if not yet seen */
    size_t place_count;
};

static struct rocprof_total *find_kernel(struct kernels *kernels, const struct record *dispatch, bool basenames)
{
    while (kernels->place_count <= dispatch->kernel_index)
        *APPEND(kernels->places, kernels->place_count) = 0;
    size_t *place = &kernels->places[dispatch->kernel_index];
    if (*place == 0) {
        char *name = rocprof_kernel_name(dispatch->kernel, basenames);
        size_t count = kernels->names.count;
        bool is_new;
        struct string_map_entry *entry = string_map_insert(&kernels->names, name, strlen(name), &is_new);
        if (is_new) {
            entry->number = count;
            APPEND(kernels->totals, count)->kernel = entry->key;
        }
        *place = entry->number + 1;
        free(name);
    }
    return &kernels->totals[*place - 1];
}

/* The results' columns in rocprof's order. */
struct columns {
    const char **names;
    size_t *sources;
    struct cell *cells; /* of the row at hand */
    size_t count;
};

/* The column that holds SQ_ACCUM_PREV_HIRES for the LEVEL counter in `column`, or RESULTS_NONE. */
static size_t find_accumulated(const struct results *results, size_t column)
{
    const struct results_description *description = results_describe(results);
    size_t last = description->column_count - 1;
    if (strstr(description->columns[column], "_LEVEL") && strcmp(description->columns[last], ACCUMULATOR_COLUMN) == 0)
        return last;
    char *name = format_string("%s_ACCUM", description->columns[column]);
    size_t found = results_find_column(results, name);
    free(name);
    return found;
}

/* The reader puts accumulated levels last, and input files put each after its LEVEL counter. */
static struct columns arrange_columns(const struct results *results)
{
    size_t count = results ? results_describe(results)->column_count : 0;
    struct columns columns = {.names = allocate(count + 1, sizeof *columns.names),
                              .sources = allocate(count + 1, sizeof *columns.sources),
                              .cells = allocate(count + 1, sizeof *columns.cells)};
    bool *is_placed = allocate(count + 1, sizeof *is_placed);
    for (size_t first = 0; first < count; first++) {
        for (size_t at = first; at != RESULTS_NONE && !is_placed[at]; at = find_accumulated(results, at)) {
            is_placed[at] = true;
            columns.names[columns.count] = results_describe(results)->columns[at];
            columns.sources[columns.count++] = at;
        }
    }
    free(is_placed);
    return columns;
}

static bool write_row(const struct rocprof_tables *tables, struct columns *columns, const struct record *dispatch,
                      const char *kernel)
{
    for (size_t i = 0; i < columns->count; i++)
        columns->cells[i] = dispatch->columns[columns->sources[i]];
    struct rocprof_row row = {.index = &dispatch->numbers[FIELD_DISPATCH_ID],
                              .kernel = kernel,
                              .properties = &dispatch->numbers[FIELD_GPU_ID],
                              .counters = columns->cells,
                              .counter_count = columns->count,
                              .times = &dispatch->numbers[FIELD_DISPATCH_NS]};
    rocprof_append_row(&tables->rows->text, tables->form, &row);
    return output_file_flush(tables->rows);
}

static void write_stats(struct kernels *kernels, struct text *text)
{
    size_t timed = 0;
    for (size_t i = 0; i < kernels->names.count; i++)
        if (kernels->totals[i].calls > 0)
            kernels->totals[timed++] = kernels->totals[i];
    rocprof_append_stats(text, kernels->totals, timed);
}

bool rocprof_tables_write(struct results *results, const struct rocprof_tables *tables, struct problems *problems)
{
    size_t untimed = 0;
    struct columns columns = arrange_columns(results);
    struct kernels kernels = {0};
    if (tables->rows)
        rocprof_append_header(&tables->rows->text, tables->form, columns.names, columns.count);

    enum results_status status = RESULTS_END;
    for (const struct record *dispatch; results && (status = results_next(results, &dispatch)) == RESULTS_DISPATCH;) {
        struct rocprof_total *total = find_kernel(&kernels, dispatch, tables->basenames);
        if (dispatch->has_duration && dispatch->calls > 0) {
            total->calls += dispatch->calls;
            total->duration_ns += (uint64_t)(dispatch->duration_ns + 0.5);
        }
        untimed += !dispatch->has_duration;
        if (tables->rows && !write_row(tables, &columns, dispatch, total->kernel))
            break;
    }

    if (tables->stats && status == RESULTS_END)
        write_stats(&kernels, &tables->stats->text);
    if (tables->stats && untimed > 0)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "the calls and shares of the statistics leave out %zu row%s without times", untimed,
                     plural(untimed));
    string_map_destroy(&kernels.names);
    free(kernels.totals);
    free(kernels.places);
    free(columns.names);
    free(columns.sources);
    free(columns.cells);
    return status != RESULTS_FAILED;
}
