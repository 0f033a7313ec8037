#include "cli/results/reruns.h"

#include "cli/results/table_outline.h"
#include "cli/workers/progress.h"
#include "common/memory.h"
#include "common/paths.h"
#include "record/fields.h"
#include "record/process.h"

/* A process of the other tool, which left a trace, counters or both. */
struct rerun {
    struct outlined_file *trace, *counted; /* a table with neither counters nor times is among the counted */
    const struct table_outline *outline;   /* the fuller */
    char *root;                            /* the folder that has its pass folder, or else its table */
    char *label;                           /* what its tool calls its pass, or "" */
    char *name;

    /* The first process of each, which holds the figures of a pass. */
    struct rerun *program, *pass;
    uint64_t pass_calls;
    int64_t pass_number;
    /* Of a program. */
    struct rerun *leading_pass;
    int64_t last_pass_number;
};

struct outlined_file {
    struct result_file file;
    struct table_outline outline;
    struct rerun *process;
    bool is_read;
};

struct reruns {
    struct result_files *files;
    struct outlined_file *tables;
    size_t table_count;
    struct rerun *items;
    size_t count;
};

static void reruns_destroy(struct reruns *reruns)
{
    for (size_t i = 0; i < reruns->table_count; i++)
        table_outline_destroy(&reruns->tables[i].outline);
    for (size_t i = 0; i < reruns->count; i++) {
        free(reruns->items[i].root);
        free(reruns->items[i].label);
        free(reruns->items[i].name);
    }
    free(reruns->tables);
    free(reruns->items);
}

static const char *path_of(const struct rerun *process)
{
    return (process->trace ? process->trace : process->counted)->file.path;
}

static bool lie_together(const char *one, const char *other)
{
    size_t length = path_name(one) - one;
    return length == (size_t)(path_name(other) - other) && memcmp(one, other, length) == 0;
}

static bool is_copy(const struct outlined_file *one, const struct outlined_file *other)
{
    const struct table_outline *a = &one->outline, *b = &other->outline;
    return a->end_ns > 0 && a->start_ns == b->start_ns && a->end_ns == b->end_ns && a->tid > 0 && a->tid == b->tid &&
           a->pid == b->pid && a->gpu == b->gpu && a->counters == b->counters && a->calls == b->calls &&
           lie_together(one->file.path, other->file.path);
}

/* From out/pmc_1/node/7_kernel_trace.csv come the root "", the label pmc_1 and the name node/7. */
static void read_path(struct rerun *process, const struct result_files *files, const char *path)
{
    OWNED char *stem = tool_file_stem(path);
    SCOPED(string_list) parts = {0}, rest = {0};
    const char *relative = result_files_relative(files, path), *file = path_name(relative);
    const char *label = files->family == FAMILY_PASS_FILES ? file : "";
    OWNED char *directory = copy_bytes(relative, file - relative);
    string_list_split(&parts, directory, "/");
    for (size_t i = 0; i < parts.count; i++) {
        if (!process->root && is_pass_folder(parts.items[i])) {
            process->root = string_list_join(&rest, "/");
            label = *label ? label : parts.items[i];
        } else {
            string_list_add(&rest, parts.items[i]);
        }
    }
    process->root = process->root ? process->root : string_list_join(&rest, "/");
    process->label = copy_string(label);
    size_t length = stem ? strlen(path_name(stem))
                         : (size_t)((strstr(file, ".csv") ? strstr(file, ".csv") : strrchr(file, '.')) - file);
    length -= length > 0 && file[length - 1] == '_';
    if (length > 0)
        string_list_take(&rest, copy_bytes(file, length));
    process->name = rest.count > 0 ? string_list_join(&rest, "/") : copy_string(file);
}

static bool is_trace(const struct table_outline *outline)
{
    return outline->counters == 0 && outline->end_ns > 0;
}

/* A name may have been used again by a later run. ROCm 6.2 has the times in the trace alone. */
static bool completes(const struct rerun *process, const struct outlined_file *table)
{
    const struct table_outline *outline = &table->outline;
    return !(is_trace(outline) ? process->trace : process->counted) &&
           (outline->end_ns == 0 || process->outline->end_ns == 0 || table_outlines_overlap(process->outline, outline));
}

static void add_table(struct reruns *reruns, struct outlined_file *table, struct string_map *by_stem)
{
    OWNED char *stem = tool_file_stem(table->file.path);
    struct string_map_entry *entry = stem ? string_map_insert(by_stem, stem, strlen(stem), NULL) : NULL;
    struct rerun *process = entry ? entry->pointer : NULL;
    if (!process || !completes(process, table)) {
        process = &reruns->items[reruns->count++];
        read_path(process, reruns->files, table->file.path);
    }
    if (entry)
        entry->pointer = process;
    *(is_trace(&table->outline) ? &process->trace : &process->counted) = table;
    if (!process->outline || table->outline.calls > process->outline->calls)
        process->outline = &table->outline;
    table->process = process;
}

/* Which says most of a run. */
enum format_worth { CONVERTED_TABLE, PROFILERS_TABLE, DOCUMENT, DATABASE };

static enum format_worth worth_of_format(const struct outlined_file *table)
{
    if (!table->outline.is_whole_run)
        return table->outline.is_converted ? CONVERTED_TABLE : PROFILERS_TABLE;
    return strstr(path_name(table->file.path), ".json") ? DOCUMENT : DATABASE;
}

/* Whether another file has that run in a better format, or in as good a one and comes first. */
static bool is_in_other_format(const struct reruns *reruns, const struct outlined_file *table)
{
    OWNED char *stem = tool_file_stem(table->file.path);
    for (const struct outlined_file *whole = reruns->tables; whole < reruns->tables + reruns->table_count; whole++) {
        int lead = (int)worth_of_format(whole) - (int)worth_of_format(table);
        if (lead < 0 || (lead == 0 && (whole >= table || !whole->outline.is_whole_run)))
            continue;
        OWNED char *other_stem = tool_file_stem(whole->file.path);
        if (table_outline_repeats(&table->outline, &whole->outline, stem && same_string(stem, other_stem)))
            return true;
    }
    return false;
}

static void find_processes(struct reruns *reruns)
{
    SCOPED(string_map) by_stem = {0};
    progress_begin("comparing the files", 0);
    for (size_t i = 0; i < reruns->table_count; i++) {
        struct outlined_file *table = &reruns->tables[i];
        *table = (struct outlined_file){reruns->files->items[i], .is_read = true};
        table->outline = table_outline_read(table->file.path);
    }
    progress_end();
    for (size_t i = 0; i < reruns->table_count; i++) {
        struct outlined_file *table = &reruns->tables[i];
        table->is_read = !is_in_other_format(reruns, table);
        for (size_t j = 0; j < i && table->is_read; j++)
            table->is_read =
                worth_of_format(table) != worth_of_format(&reruns->tables[j]) || !is_copy(table, &reruns->tables[j]);
        if (table->is_read)
            add_table(reruns, table, &by_stem);
    }
}

/* Counting serialises the kernels and slows them, so a trace without it has the best times. */
static int worth_of_times(const struct rerun *process)
{
    enum { NO_TIMES, OF_COUNTERS, TRACED_WITH_COUNTERS, TRACED_ALONE };
    if (process->trace)
        return process->counted ? TRACED_WITH_COUNTERS : TRACED_ALONE;
    return process->outline->end_ns > 0 ? OF_COUNTERS : NO_TIMES;
}

static int compare_processes(const void *left, const void *right)
{
    const struct rerun *a = *(struct rerun *const *)left, *b = *(struct rerun *const *)right;
    if (worth_of_times(a) != worth_of_times(b))
        return worth_of_times(b) - worth_of_times(a);
    if (a->outline->calls != b->outline->calls)
        return a->outline->calls > b->outline->calls ? -1 : 1;
    return (a > b) - (a < b);
}

/* Passes that the tool itself made are of one program even if its grids change from run to run. */
static struct rerun *find_program(struct rerun *process, struct rerun *const *earlier, size_t count)
{
    const double most = 0.5;
    struct rerun *best = process;
    double best_likeness = -1;
    for (size_t i = 0; i < count; i++) {
        const struct rerun *other = earlier[i];
        if (other->program != other)
            continue;
        double likeness = table_outline_likeness(process->outline, other->outline, false);
        bool is_tools_pass = strcmp(process->root, other->root) == 0 && strcmp(process->label, other->label) != 0;
        if (likeness > best_likeness &&
            (likeness > most ||
             (is_tools_pass && table_outline_likeness(process->outline, other->outline, true) > most))) {
            best = earlier[i];
            best_likeness = likeness;
        }
    }
    return best;
}

static uint64_t counters_of(const struct rerun *process)
{
    return process->counted ? process->counted->outline.counters : 0;
}

/* Ranks may count different things, but then they ran side by side on GPUs of their own. */
static bool are_of_one_pass(const struct rerun *one, const struct rerun *other)
{
    return one->program == other->program && strcmp(one->label, other->label) == 0 &&
           (counters_of(one) == counters_of(other) ||
            (table_outlines_overlap(one->outline, other->outline) && one->outline->gpu != other->outline->gpu &&
             lie_together(path_of(one), path_of(other))));
}

static void find_passes(struct reruns *reruns)
{
    OWNED struct rerun **order = allocate(reruns->count, sizeof *order);
    for (size_t i = 0; i < reruns->count; i++)
        order[i] = &reruns->items[i];
    qsort(order, reruns->count, sizeof *order, compare_processes);
    for (size_t i = 0; i < reruns->count; i++) {
        struct rerun *process = order[i];
        process->program = find_program(process, order, i);
        for (size_t j = 0; j <= i && !process->pass; j++)
            if (j == i || are_of_one_pass(process, order[j]))
                process->pass = j == i ? process : order[j]->pass;
        process->pass->pass_calls += process->outline->calls;
    }
    for (size_t i = 0; i < reruns->count; i++) {
        struct rerun *pass = order[i]->pass, **leading = &pass->program->leading_pass;
        if (!*leading ||
            (worth_of_times(pass) == worth_of_times(*leading) && pass->pass_calls > (*leading)->pass_calls))
            *leading = pass;
    }
}

static bool leads(const struct rerun *process)
{
    return process->pass == process->program->leading_pass;
}

/* Each pass has other pids, so a process is known by being the only one, or the only one on its host and GPU. */
static const struct rerun *find_leader(const struct reruns *reruns, const struct rerun *process)
{
    const struct rerun *any = NULL, *alike = NULL;
    size_t count = 0, alike_count = 0;
    for (const struct rerun *other = reruns->items; other < reruns->items + reruns->count; other++) {
        if (other->program != process->program || !leads(other))
            continue;
        if (strcmp(other->name, process->name) == 0)
            return other;
        any = other;
        count++;
        if (other->outline->gpu == process->outline->gpu && lie_together(other->name, process->name)) {
            alike = other;
            alike_count++;
        }
    }
    return count == 1 ? any : alike_count == 1 ? alike : process;
}

/* A process without kernels is of no program, so only its pass folder shows that it ran again for other counters. */
static bool repeats_without_kernels(const struct reruns *reruns, const struct rerun *process)
{
    const struct rerun *first = NULL;
    for (const struct rerun *other = reruns->items; other < reruns->items + reruns->count; other++)
        if (leads(other) && strcmp(other->root, process->root) == 0 &&
            (!first || (first->outline->calls == 0 && other->outline->calls > 0)))
            first = other;
    return process->outline->calls == 0 && process->outline->end_ns > 0 && first &&
           strcmp(first->label, process->label) != 0;
}

static void assign_table(struct reruns *reruns, struct outlined_file *table)
{
    struct rerun *process = table->process, *program = process->program, *pass = process->pass;
    const struct outlined_file *counted = process->counted, *trace = process->trace;
    bool counters_have_all =
        counted && (!trace || (counted->outline.end_ns > 0 && counted->outline.calls >= trace->outline.calls));
    bool gives_calls = leads(process) && table == (counters_have_all ? counted : trace);
    table->is_read = (gives_calls || table == counted) && !repeats_without_kernels(reruns, process);
    table->file.gives_traces = gives_calls;
    if (table->is_read && !gives_calls && pass->pass_number == 0)
        pass->pass_number = ++program->last_pass_number;
    table->file.pass = gives_calls ? 0 : pass->pass_number;
    table->file.program = program - reruns->items;
    table->file.is_traced = program->leading_pass->trace != NULL;
    if (!process->outline->has_several_processes)
        table->file.process = copy_string((leads(process) ? process : find_leader(reruns, process))->name);
}

static int compare_files(const void *left, const void *right)
{
    const struct result_file *a = left, *b = right;
    return a->pass != b->pass ? (a->pass > b->pass) - (a->pass < b->pass) : strverscmp(a->path, b->path);
}

/* Where another format is read, the traces beside the table are passed over with it. */
static void note_repeat(const struct reruns *reruns, const struct outlined_file *table)
{
    struct string_list *repeats = &reruns->files->unused[UNUSED_REPEAT];
    SCOPED(string_list) traces = {0};
    if (!table->process && !table->outline.is_whole_run)
        traces = tool_file_traces(table->file.path);
    string_list_add_once(repeats, table->file.path);
    for (size_t i = 0; i < traces.count; i++)
        string_list_add_once(repeats, traces.items[i]);
}

static void keep_files(struct reruns *reruns)
{
    struct result_files *files = reruns->files;
    bool has_passes = false;
    for (size_t i = 0; i < reruns->table_count; i++)
        has_passes |= reruns->tables[i].is_read && reruns->tables[i].file.pass > 0;
    files->count = 0;
    for (struct outlined_file *table = reruns->tables; table < reruns->tables + reruns->table_count; table++) {
        if (!table->is_read) {
            note_repeat(reruns, table);
            result_file_destroy(&table->file);
            continue;
        }
        struct result_file *file = &files->items[files->count++];
        *file = table->file;
        file->pass = has_passes ? file->pass : NOT_GIVEN;
        if (has_passes && table->outline.level_counter)
            file->accumulator = format_string("%s" ACCUMULATOR_SUFFIX, table->outline.level_counter);
    }
    qsort(files->items, files->count, sizeof *files->items, compare_files);
}

/* Only the clock tells runs from ranks, and hosts have their own, which is why only neighbours are compared. */
static bool are_other_ranks(const struct table_outline *one, const struct table_outline *other)
{
    return one->rank.kind != CELL_EMPTY && other->rank.kind != CELL_EMPTY && one->rank.count != other->rank.count;
}

static bool warn_of_runs(const struct reruns *reruns, struct problems *problems)
{
    for (const struct rerun *one = reruns->items; one < reruns->items + reruns->count; one++) {
        const struct rerun *apart = NULL;
        for (const struct rerun *other = one + 1;
             leads(one) && one->outline->calls > 0 && !apart && other < reruns->items + reruns->count; other++)
            if (leads(other) && other->outline->calls > 0 && one->outline->end_ns > 0 && other->outline->end_ns > 0 &&
                !table_outlines_overlap(one->outline, other->outline) &&
                !are_other_ranks(one->outline, other->outline) && lie_together(path_of(one), path_of(other)))
                apart = other;
        if (!apart)
            continue;
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "%s seems to hold several runs, which are added up: %s and %s ran at different times, or on "
                     "different hosts; to see one alone, give its files a folder of their own",
                     reruns->files->folder, one->name, apart->name);
        return true;
    }
    return false;
}

static void note_sources(const struct result_files *files, struct problems *problems)
{
    SCOPED(string_list) first = {0}, later = {0};
    for (size_t i = 0; i < files->count; i++)
        string_list_add(files->items[i].pass > 0 ? &later : &first, files->items[i].path);
    OWNED char *firsts = result_files_list(files, &first);
    OWNED char *laters = result_files_list(files, &later);
    if (later.count > 0)
        problems_add(problems, PROBLEM_NOTE, NULL, "%s: calls and times come from %s; only counters from %s",
                     files->folder, firsts, laters);
    else if (first.count > 1)
        problems_add(problems, PROBLEM_NOTE, NULL, "%s: added up %s", files->folder, firsts);
}

void reruns_arrange(struct result_files *files, struct problems *problems)
{
    if (files->count > 1 && files->family != FAMILY_JOINED) {
        SCOPED(reruns) reruns = {files, allocate(files->count, sizeof *reruns.tables), files->count,
                                 .items = allocate(files->count, sizeof *reruns.items)};
        find_processes(&reruns);
        find_passes(&reruns);
        for (size_t i = 0; i < reruns.table_count; i++)
            if (reruns.tables[i].is_read)
                assign_table(&reruns, &reruns.tables[i]);
        files->seem_several_runs = warn_of_runs(&reruns, problems);
        keep_files(&reruns);
    }
    note_sources(files, problems);
}
