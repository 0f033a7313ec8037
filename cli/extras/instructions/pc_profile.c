#include "cli/extras/instructions/pc_profile.h"

#include "cli/extras/instructions/own_samples.h"
#include "cli/formats/csv/table.h"
#include "common/memory.h"
#include "common/number_set.h"
#include "common/paths.h"
#include "record/process.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

/* Each keeps a report within about half a gigabyte. */
enum { INSTRUCTION_LIMIT = 1000000, VISIT_LIMIT = 1 << 24 };

#define REASON_PREFIX "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"
#define INSTRUCTION_COLUMN "Instruction"
#define SOURCE_COLUMN "Instruction_Comment"
#define ISSUED_COLUMN "Wave_Issued_Instruction"
#define REASON_COLUMN "Stall_Reason"

/* The place of "issued" among the kinds. */
enum { ISSUED };

/* rocprofv3 writes <folder>/<host>/<pid>_pc_sampling_<method>.csv. */
enum { FOLDER_DEPTH_LIMIT = 2 };

struct pc_place *pc_place_of(struct pc_places *places, const void *key, size_t length)
{
    const struct string_map_entry *entry = string_map_insert(&places->indices, key, length, NULL);
    if (places->count < places->indices.count)
        APPEND(places->items, places->count)->name = entry->key;
    return &places->items[entry - places->indices.entries];
}

bool pc_profile_has_room(const struct pc_profile *profile, struct problems *problems)
{
    if (profile->instructions.count > INSTRUCTION_LIMIT)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "a report takes at most %d distinct instructions; give it a part of the recording",
                     INSTRUCTION_LIMIT);
    return profile->instructions.count <= INSTRUCTION_LIMIT;
}

bool pc_profile_find_kind(struct pc_profile *profile, struct slice name, size_t first, size_t *kind)
{
    for (*kind = first; *kind < profile->kinds.count; ++*kind)
        if (slice_is(name, profile->kinds.items[*kind]))
            return true;
    if (profile->kinds.count == TRACE_KIND_LIMIT)
        return false;
    for (char *letter = string_list_take(&profile->kinds, slice_copy(name)); *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return true;
}

void pc_profile_add(struct pc_profile *profile, struct pc_place *instruction, size_t kind, uint64_t samples)
{
    const char *line = instruction->name, *kernel = instruction->kernel;
    struct pc_place *places[] = {instruction, &profile->whole, pc_place_of(&profile->groups, line, strlen(line)),
                                 kernel ? pc_place_of(&profile->kernels, kernel, strlen(kernel)) : NULL};
    for (size_t i = 0; i < COUNT_OF(places) && places[i]; i++) {
        places[i]->total += samples;
        places[i]->amounts[kind] += samples;
    }
}

/* Where a thread stood when it executed an instruction. */
struct loop_visit {
    uint64_t instructions; /* that one included, so 0 is never */
    uint64_t cycle;
    uint64_t claimed; /* cycles that are some loop's own */
};

struct loop_thread {
    struct loop_visit now;
    uint64_t address;
    uint64_t restart; /* the instructions before its clock last went back */
};

struct loop_head {
    struct loop_visit *visits; /* each thread's latest */
    size_t visit_count;
    struct pc_loop loop;
};

/* Finds loops and their periods in the stream of executed instructions. */
struct loop_finder {
    struct loop_thread *threads;
    size_t thread_count;
    struct loop_head *heads; /* one for each address */
    size_t head_count;
    size_t visit_count;
};

static void add_iteration(struct pc_loop *loop, struct loop_thread *thread, const struct loop_visit *began)
{
    uint64_t cycles = thread->now.cycle - began->cycle, inner = thread->now.claimed - began->claimed;
    uint64_t own = cycles > inner ? cycles - inner : 0;
    thread->now.claimed += own;
    loop->own_cycles += own;
    loop->cycles += cycles;
    loop->instructions += thread->now.instructions - began->instructions;
    loop->last = thread->address > loop->last ? thread->address : loop->last;
    loop->shortest = loop->iterations == 0 || cycles < loop->shortest ? cycles : loop->shortest;
    loop->longest = cycles > loop->longest ? cycles : loop->longest;
    loop->iterations++;
}

/* `address_index` counts the distinct addresses from 0. */
static bool loop_finder_add(struct loop_finder *finder, const struct trace_span *execution, size_t address_index,
                            struct problems *problems)
{
    while (finder->thread_count <= execution->thread_index)
        (void)APPEND(finder->threads, finder->thread_count);
    while (finder->head_count <= address_index)
        (void)APPEND(finder->heads, finder->head_count);
    struct loop_head *head = &finder->heads[address_index];
    for (; head->visit_count <= execution->thread_index; finder->visit_count++)
        (void)APPEND(head->visits, head->visit_count);
    if (finder->visit_count > VISIT_LIMIT) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "a report takes at most %d addresses times threads; give it some of the threads", VISIT_LIMIT);
        return false;
    }

    struct loop_thread *thread = &finder->threads[execution->thread_index];
    struct loop_visit *visit = &head->visits[execution->thread_index];
    if (execution->start < thread->now.cycle)
        thread->restart = thread->now.instructions;
    thread->now.instructions++;
    thread->now.cycle = execution->start;
    head->loop.first = execution->address;
    if (visit->instructions > thread->restart && execution->address <= thread->address)
        add_iteration(&head->loop, thread, visit);
    *visit = thread->now;
    thread->address = execution->address;
    return true;
}

static void charge(struct pc_place *place, const struct trace_span *span)
{
    place->total += span->cycles;
    place->amounts[span->kind] += span->cycles;
    place->events[span->kind]++;
}

static bool add_span(struct pc_profile *profile, struct loop_finder *loops, const struct trace_span *span,
                     struct problems *problems)
{
    if (span->cycles > UINT64_MAX - profile->whole.total) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "the cycles add up to more than 64 bits hold; look for a damaged record after cycle %" PRIu64,
                     span->start);
        return false;
    }
    struct pc_place *place = pc_place_of(&profile->instructions, &span->address, sizeof span->address);
    place->address = span->address;
    while (profile->groups.count <= span->thread_index)
        (void)APPEND(profile->groups.items, profile->groups.count);
    struct pc_place *thread = &profile->groups.items[span->thread_index];
    if (!thread->name)
        thread->name = string_list_take(
            &profile->names, format_string("chipset %" PRIu64 " thread %" PRIu64, span->chipset, span->thread));
    charge(place, span);
    charge(thread, span);
    charge(&profile->whole, span);
    return pc_profile_has_room(profile, problems) &&
           (span->kind != TRACE_EXECUTE ||
            loop_finder_add(loops, span, (size_t)(place - profile->instructions.items), problems));
}

/* A stall that a trace ends in has no cycles, and its address may have been cut short: such a one is dropped. */
static void name_addresses(struct pc_profile *profile)
{
    struct pc_places *places = &profile->instructions;
    size_t kept = 0;
    for (size_t i = 0; i < places->count; i++) {
        struct text name = {0};
        text_append_hex(&name, places->items[i].address);
        places->items[i].name = string_list_take(&profile->names, text_release(&name));
        if (places->items[i].total > 0 || places->items[i].events[TRACE_EXECUTE] > 0)
            places->items[kept++] = places->items[i];
    }
    places->count = kept;
}

static bool read_trace(struct pc_profile *profile, struct stall_trace *trace, struct problems *problems)
{
    struct loop_finder finder = {0};
    struct trace_span span;
    enum trace_status status;
    while ((status = stall_trace_next(trace, &span)) == TRACE_SPAN && add_span(profile, &finder, &span, problems)) {
    }
    for (size_t i = 0; i < finder.head_count; i++) {
        if (finder.heads[i].loop.iterations > 0)
            *APPEND(profile->loops, profile->loop_count) = finder.heads[i].loop;
        free(finder.heads[i].visits);
    }
    free(finder.heads);
    free(finder.threads);
    name_addresses(profile);
    for (char **kind = stall_trace_kinds(trace)->items; *kind; kind++)
        string_list_add(&profile->kinds, *kind);
    return status == TRACE_END;
}

struct sample_table {
    struct table *table;
    size_t time, instruction, source, dispatch, issued, reason; /* columns */
    struct text key;
};

static bool has_cell(const struct slice *cells, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (slice_is(cells[i], name))
            return true;
    return false;
}

/* A reason means nothing without the column that says whether it applies. */
static bool is_header(const struct slice *cells, size_t count)
{
    return has_cell(cells, count, INSTRUCTION_COLUMN) && has_cell(cells, count, SOURCE_COLUMN) &&
           has_cell(cells, count, ISSUED_COLUMN) == has_cell(cells, count, REASON_COLUMN);
}

static const struct table_options sample_options = {
    .is_header = is_header,
    .header_hint =
        "--by pc takes a trace of 'Event(v):' records, or rocprofv3's PC samples with the columns " INSTRUCTION_COLUMN
        " and " SOURCE_COLUMN ", and if stochastic " ISSUED_COLUMN " and " REASON_COLUMN,
};

/* Whether a stochastic sample was issued, or why not. Only a sample that `counts` may bring a new reason. */
static bool read_kind(struct pc_profile *profile, const struct sample_table *samples, bool counts, size_t *kind)
{
    const struct slice *row = table_row(samples->table);
    struct cell issued;
    if (!table_number(samples->table, samples->issued, &issued))
        return false;
    if (issued.kind == CELL_EMPTY || (cell_value(&issued) != 0 && cell_value(&issued) != 1))
        return table_refuse_cell(samples->table, ISSUED_COLUMN, row[samples->issued], "is neither 0 nor 1");
    if (cell_value(&issued) == 1 || !counts)
        return true;
    struct slice reason = slice_trim(row[samples->reason]);
    size_t prefix = strlen(REASON_PREFIX);
    if (reason.length > prefix && strncasecmp(reason.text, REASON_PREFIX, prefix) == 0)
        reason = (struct slice){reason.text + prefix, reason.length - prefix};
    reason = reason.length > 0 ? reason : slice_of("unknown");
    return pc_profile_find_kind(profile, reason, ISSUED + 1, kind) ||
           table_refuse_cell(samples->table, REASON_COLUMN, reason, "is one reason more than a report can take");
}

/* The files give no addresses, so an instruction is known by its text and its source line. Either may be empty. */
static void add_sample(struct pc_profile *profile, struct sample_table *samples, size_t kind)
{
    struct slice source = slice_trim(table_row(samples->table)[samples->source]);
    struct slice text = slice_trim(table_row(samples->table)[samples->instruction]);
    struct text *key = &samples->key;
    key->length = 0;
    text_append_bytes(key, source.text, source.length);
    text_append_char(key, '\0');
    text_append_bytes(key, text.text, text.length);
    struct pc_place *instruction = pc_place_of(&profile->instructions, key->bytes, key->length);
    instruction->instruction = instruction->name + source.length + 1;
    pc_profile_add(profile, instruction, kind, 1);
}

static bool add_row(struct pc_profile *profile, struct sample_table *samples, const struct number_set *dispatches)
{
    /* Its time tells a sample from a row of units or totals. */
    struct cell time, dispatch;
    if (!table_number(samples->table, samples->time, &time) ||
        !table_count(samples->table, samples->dispatch, &dispatch))
        return false;
    if (samples->time != TABLE_NO_COLUMN && time.kind == CELL_EMPTY)
        return table_refuse(samples->table, copy_string("a row without a Sample_Timestamp is no sample; remove it"));
    bool counts =
        dispatches->count == 0 || (dispatch.kind == CELL_COUNT && number_set_contains(dispatches, dispatch.count));
    size_t kind = ISSUED;
    if (profile->source == PC_STOCHASTIC && !read_kind(profile, samples, counts, &kind))
        return false;
    if (counts)
        add_sample(profile, samples, kind);
    return true;
}

static bool add_table(struct pc_profile *profile, struct table *table, const struct number_set *dispatches,
                      struct problems *problems)
{
    struct sample_table samples = {.table = table,
                                   .time = table_find_column(table, "Sample_Timestamp"),
                                   .instruction = table_find_column(table, INSTRUCTION_COLUMN),
                                   .source = table_find_column(table, SOURCE_COLUMN),
                                   .dispatch = table_find_column(table, "Dispatch_Id"),
                                   .issued = table_find_column(table, ISSUED_COLUMN),
                                   .reason = table_find_column(table, REASON_COLUMN)};
    enum pc_source source = samples.issued != TABLE_NO_COLUMN ? PC_STOCHASTIC : PC_HOST_TRAP;
    if (profile->whole.total > 0 && profile->source != source) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s: host-trap and stochastic samples cannot be added up; name one of the files",
                     table_path(table));
        return false;
    }
    profile->source = source;
    if (profile->whole.total == 0)
        string_list_destroy(&profile->kinds);
    if (source == PC_STOCHASTIC && profile->kinds.count == 0)
        string_list_add(&profile->kinds, "issued");

    enum table_status status;
    while ((status = table_next(table)) == TABLE_ROW && add_row(profile, &samples, dispatches) &&
           pc_profile_has_room(profile, problems)) {
    }
    text_destroy(&samples.key);
    return status == TABLE_END;
}

static void find_sample_files(const char *folder, int depth, struct string_list *paths)
{
    SCOPED(string_list) names = {0};
    directory_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        OWNED char *path = path_join(folder, names.items[i]);
        if (is_directory(path) && depth < FOLDER_DEPTH_LIMIT)
            find_sample_files(path, depth + 1, paths);
        else if (is_regular_file(path) && fnmatch("*pc_sampling*.csv*", names.items[i], 0) == 0 &&
                 !strstr(names.items[i], "_stats.csv"))
            string_list_add(paths, path);
    }
}

static bool read_samples(struct pc_profile *profile, const char *path, const struct settings *settings,
                         struct problems *problems)
{
    if (!settings_select_nothing(settings, SETTING_DISPATCHES, "PC samples, which know only --dispatches", problems))
        return false;
    SCOPED(string_list) paths = {0};
    if (is_directory(path))
        find_sample_files(path, 0, &paths);
    else
        string_list_add(&paths, path);
    SCOPED(number_set) dispatches = {0};
    number_set_parse(&dispatches, settings_text(settings, SETTING_DISPATCHES));
    bool ok = true;
    for (size_t i = 0; ok && i < paths.count; i++) {
        struct table *table = table_open(paths.items[i], &sample_options, problems);
        ok = table && add_table(profile, table, &dispatches, problems);
        table_close(table);
    }
    if (paths.count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s holds no PC samples; record them with pmctap run --pc-sampling and keep the process folders, "
                     "or name rocprofv3's *pc_sampling*.csv or a trace",
                     path);
    else if (ok && profile->whole.total == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s holds no samples%s", path,
                     dispatches.count > 0 ? " of those --dispatches" : "; sample more often, or a longer run");
    else if (ok && paths.count > 1)
        problems_add(problems, PROBLEM_NOTE, NULL, "adding up the %zu files of samples in %s", paths.count, path);
    return ok && profile->whole.total > 0;
}

bool pc_profile_read(struct pc_profile *profile, const char *path, const struct settings *settings,
                     struct problems *problems)
{
    if (has_own_samples(path))
        return own_samples_read(profile, path, settings, problems);
    OWNED char *folder = path_directory(path);
    if ((strcmp(path_name(path), SAMPLES_FILE_NAME) == 0 || strcmp(path_name(path), JOINED_FILE_NAME) == 0) &&
        has_own_samples(folder))
        return own_samples_read(profile, folder, settings, problems);
    /* A pipe cannot be looked into first, and traces are what is too large to keep. */
    bool is_pipe = access(path, F_OK) == 0 && !is_regular_file(path) && !is_directory(path);
    if (!is_pipe && !is_stall_trace(path))
        return read_samples(profile, path, settings, problems);
    struct stall_trace *trace = stall_trace_open(path, settings, problems);
    bool ok = trace && read_trace(profile, trace, problems);
    stall_trace_close(trace);
    return ok;
}

void pc_profile_destroy(struct pc_profile *profile)
{
    free(profile->instructions.items);
    free(profile->groups.items);
    free(profile->kernels.items);
    string_map_destroy(&profile->kernels.indices);
    string_map_destroy(&profile->kernel_names);
    string_map_destroy(&profile->instructions.indices);
    string_map_destroy(&profile->groups.indices);
    string_list_destroy(&profile->names);
    string_list_destroy(&profile->kinds);
    free(profile->loops);
}
