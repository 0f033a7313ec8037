#include "cli/results/runs/join.h"

#include "cli/results/runs/replay.h"
#include "cli/results/runs/site_names.h"
#include "common/memory.h"
#include "common/text.h"
#include "counters/metrics/expression.h"
#include "writers/csv.h"

#include <stdlib.h>

/* A joined_metric, ready to be computed. */
struct metric {
    const char *arch;
    size_t column;
    struct expression *expression;
    struct text value;
};

struct join {
    const struct output_folder *folder;
    struct join_columns *columns;
    struct problems *problems;
    struct site_names *site_names;
    struct metric *metrics;
    size_t metric_count;
    size_t next_process;
    struct replay *replay;
    struct joined_row row;
    struct slice *cells;
    size_t cell_count;
    struct text rank, pass, flags, call_site;
};

static void prepare_metrics(struct join *join)
{
    for (size_t i = 0; i < join->folder->joined_metric_count; i++) {
        const struct joined_metric *wanted = &join->folder->joined_metrics[i];
        char *error = NULL;
        struct expression *expression = expression_create(wanted->formula, DIALECT_PLAIN, &error);
        if (expression)
            *APPEND(join->metrics, join->metric_count) =
                (struct metric){.arch = wanted->arch,
                                .column = join_columns_add(join->columns, wanted->name),
                                .expression = expression};
        else
            problems_add(join->problems, PROBLEM_WARNING, NULL, "cannot compute %s: %s", wanted->name, error);
        free(error);
    }
}

struct join *join_create(const struct output_folder *folder, struct join_columns *columns, bool name_call_sites,
                         struct problems *problems)
{
    struct join *join = allocate(1, sizeof *join);
    *join = (struct join){.folder = folder, .columns = columns, .problems = problems};
    if (name_call_sites && columns->items[FIELD_CALL_SITE].is_filled)
        join->site_names = site_names_create(folder, columns);
    prepare_metrics(join);
    join->cell_count = columns->count;
    join->row.cells = join->cells = allocate(join->cell_count, sizeof *join->cells);
    return join;
}

void join_destroy(struct join *join)
{
    if (!join)
        return;
    replay_close(join->replay);
    site_names_destroy(join->site_names);
    for (size_t i = 0; i < join->metric_count; i++) {
        expression_destroy(join->metrics[i].expression);
        text_destroy(&join->metrics[i].value);
    }
    struct text *texts[] = {&join->rank, &join->pass, &join->flags, &join->call_site};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_destroy(texts[i]);
    free(join->metrics);
    free(join->cells);
    free(join);
}

static bool open_next_process(struct join *join)
{
    const struct process *first = &join->folder->processes[join->next_process++];
    size_t count = 1;
    for (; join->next_process < join->folder->process_count && processes_are_replays(first, first + count); count++)
        join->next_process++;
    join->row.passes = first;
    join->row.pass_count = count;
    join->replay = replay_open(first, count, join->columns, join->problems);
    return join->replay != NULL;
}

static struct slice field_of_text(struct text *text)
{
    return (struct slice){text_string(text), text->length};
}

static struct slice number_field(struct text *text, int64_t number)
{
    text->length = 0;
    if (number != NOT_GIVEN)
        text_append_decimal(text, number);
    return field_of_text(text);
}

/* A flag from any pass taints the joined row. */
static void add_flags(struct text *flags, struct slice more)
{
    for (const char *flag = more.text, *end = more.text + more.length; flag < end;) {
        const char *bar = memchr(flag, '|', end - flag);
        size_t length = (bar ? bar : end) - flag;
        if (!memmem(text_string(flags), flags->length, flag, length))
            text_format(flags, "%s%.*s", flags->length > 0 ? "|" : "", (int)length, flag);
        flag += length + 1;
    }
}

/* Only counters come from the later passes: a time that the first one lacks is not to be had from another run. */
static void add_part(struct join *join, const struct process_table *part)
{
    static const char zero[SLICE_WORD] = "0.0";
    const struct slice *cells = table_row(part->table);
    size_t first_taken = join->row.first ? RECORD_FIELD_COUNT : 0;
    for (size_t i = 0, count = table_column_count(part->table); i < count; i++) {
        size_t column = part->map[i];
        if (column >= first_taken && column < join->cell_count && join->cells[column].length == 0)
            join->cells[column] =
                join->folder->as_rocprof && process_table_divided_by_zero(part, i) ? slice_of(zero) : cells[i];
    }
    add_flags(&join->flags, process_table_field(part, FIELD_FLAGS));
    if (!join->row.first)
        join->row.first = part;
}

static bool look_up_cell(void *context, size_t index, const char *name, double *value)
{
    (void)index;
    const struct join *join = context;
    size_t column = join_columns_find(join->columns, name);
    struct cell cell;
    if (column >= join->cell_count || slice_number(join->cells[column], false, &cell) || cell.kind == CELL_EMPTY)
        return false;
    *value = (double)cell_value(&cell);
    return true;
}

static void compute_metrics(struct join *join)
{
    for (size_t i = 0; i < join->metric_count; i++) {
        struct metric *metric = &join->metrics[i];
        struct cell value = {.kind = CELL_REAL};
        if (metric->arch != join->row.first->file->arch ||
            expression_evaluate(metric->expression, look_up_cell, join, &value.real) != EXPRESSION_OK)
            continue;
        metric->value.length = 0;
        csv_append_cell(&metric->value, &value);
        text_reserve(&metric->value, SLICE_WORD);
        join->cells[metric->column] = field_of_text(&metric->value);
    }
}

static void name_call_site(struct join *join)
{
    struct slice *cell = &join->cells[FIELD_CALL_SITE];
    if (!join->site_names || cell->length == 0)
        return;
    struct slice raw = slice_unguarded(*cell);
    join->call_site.length = 0;
    text_append_bytes(&join->call_site, raw.text, raw.length);
    *cell = slice_of(site_names_find(join->site_names, text_string(&join->call_site), join->problems));
}

static void fill_row(struct join *join)
{
    memset(join->cells, 0, join->cell_count * sizeof *join->cells);
    join->flags.length = 0;
    join->row.first = NULL;
    for (size_t i = 0; i < join->row.pass_count; i++)
        if (join->row.parts[i])
            add_part(join, join->row.parts[i]);
    if (!join->row.first)
        return;

    const struct process *process = join->row.first->process;
    int64_t pass = process->replay_pass != NOT_GIVEN ? process->replay_pass : join->row.first->file->pass;
    join->cells[FIELD_FLAGS] = field_of_text(&join->flags);
    join->cells[FIELD_RANK] = number_field(&join->rank, process->rank);
    join->cells[FIELD_PASS] = number_field(&join->pass, pass);
    join->cells[FIELD_HOST] = slice_of(process->host);
    join->cells[FIELD_RUN] = slice_of(process->run_id);
    name_call_site(join);
    compute_metrics(join);
}

enum table_status join_next(struct join *join, const struct joined_row **row)
{
    for (;;) {
        if (!join->replay && join->next_process == join->folder->process_count)
            return TABLE_END;
        if (!join->replay && !open_next_process(join))
            return TABLE_FAILED;
        enum table_status status = replay_next(join->replay, &join->row.parts);
        if (status == TABLE_ROW)
            fill_row(join);
        *row = &join->row;
        if (status != TABLE_END)
            return status;
        replay_close(join->replay);
        join->replay = NULL;
    }
}
