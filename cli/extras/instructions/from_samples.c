/* A profile from rocprofv3's pc_sampling_host_trap.csv and pc_sampling_stochastic.csv. */
#include "cli/extras/instructions/pc_profile.h"

#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <strings.h>

#define REASON_PREFIX "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"
#define INSTRUCTION_COLUMN "Instruction"
#define SOURCE_COLUMN "Instruction_Comment"
#define ISSUED_COLUMN "Wave_Issued_Instruction"
#define REASON_COLUMN "Stall_Reason"

/* The place of "issued" among the kinds. */
enum { ISSUED };

/* rocprofv3 writes <folder>/<host>/<pid>_pc_sampling_<method>.csv. */
enum { FOLDER_DEPTH_LIMIT = 2 };

struct sample_table {
    struct table *table;
    size_t instruction, source, dispatch, issued, reason; /* columns */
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

const struct table_options pc_sample_table_options = {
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
    for (*kind = ISSUED + 1; *kind < profile->kinds.count; ++*kind)
        if (slice_is(reason, profile->kinds.items[*kind]))
            return true;
    if (profile->kinds.count == PC_KIND_LIMIT)
        return table_refuse_cell(samples->table, REASON_COLUMN, reason, "is one reason more than a report can take");
    char *name = copy_bytes(reason.text, reason.length);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    string_list_take(&profile->kinds, name);
    return true;
}

static void charge(struct pc_place *place, size_t kind)
{
    place->total++;
    place->amounts[kind]++;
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
    struct pc_place *instruction = pc_places_get(&profile->instructions, key->bytes, key->length);
    struct pc_place *line = pc_places_get(&profile->groups, key->bytes, source.length);
    if (!instruction->name) {
        instruction->name = copy_bytes(source.text, source.length);
        instruction->instruction = copy_bytes(text.text, text.length);
    }
    if (!line->name)
        line->name = copy_string(instruction->name);
    charge(instruction, kind);
    charge(line, kind);
    charge(&profile->whole, kind);
}

static bool add_row(struct pc_profile *profile, struct sample_table *samples, const struct number_set *dispatches)
{
    /* Files that were joined with cat repeat their header. */
    if (slice_is(table_row(samples->table)[samples->source], SOURCE_COLUMN))
        return true;
    struct cell dispatch = {0};
    if (samples->dispatch != TABLE_NO_COLUMN && !table_number(samples->table, samples->dispatch, &dispatch))
        return false;
    bool counts =
        dispatches->count == 0 || (dispatch.kind == CELL_COUNT && number_set_contains(dispatches, dispatch.count));
    size_t kind = ISSUED;
    if (profile->source == PC_STOCHASTIC && !read_kind(profile, samples, counts, &kind))
        return false;
    if (counts)
        add_sample(profile, samples, kind);
    return true;
}

bool pc_profile_add_samples(struct pc_profile *profile, struct table *table, const struct number_set *dispatches,
                            struct problems *problems)
{
    struct sample_table samples = {.table = table,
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
    while ((status = table_next(table)) == TABLE_ROW && add_row(profile, &samples, dispatches)) {
    }
    text_destroy(&samples.key);
    return status == TABLE_END;
}

static bool is_sample_file(const char *name)
{
    return fnmatch("*pc_sampling*.csv*", name, 0) == 0 && !strstr(name, "_stats.csv");
}

static void find_sample_files(const char *folder, int depth, struct string_list *paths)
{
    struct string_list names = {0};
    directory_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        if (is_directory(path) && depth < FOLDER_DEPTH_LIMIT)
            find_sample_files(path, depth + 1, paths);
        else if (is_regular_file(path) && is_sample_file(names.items[i]))
            string_list_add(paths, path);
        free(path);
    }
    string_list_destroy(&names);
}

bool pc_profile_read_samples(struct pc_profile *profile, const char *path, const struct settings *settings,
                             struct problems *problems)
{
    if (!settings_select_nothing(settings, SETTING_DISPATCHES, "PC samples, which know only --dispatches", problems))
        return false;
    struct string_list paths = {0};
    if (is_directory(path))
        find_sample_files(path, 0, &paths);
    else
        string_list_add(&paths, path);
    struct number_set dispatches;
    number_set_parse(&dispatches, settings_text(settings, SETTING_DISPATCHES));
    bool ok = true;
    for (size_t i = 0; ok && i < paths.count; i++) {
        struct table *table = table_open(paths.items[i], &pc_sample_table_options, problems);
        ok = table && pc_profile_add_samples(profile, table, &dispatches, problems);
        table_close(table);
    }
    if (paths.count == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s holds no *pc_sampling*.csv; pmctap does not sample addresses itself, so record them with "
                     "rocprofv3's --pc-sampling-method, or name a trace",
                     path);
    else if (ok && profile->whole.total == 0)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s holds no samples%s", path,
                     dispatches.count > 0 ? " of those --dispatches" : "; sample more often, or a longer run");
    else if (ok && paths.count > 1)
        problems_add(problems, PROBLEM_NOTE, NULL, "adding up the %zu files of samples in %s", paths.count, path);
    number_set_destroy(&dispatches);
    string_list_destroy(&paths);
    return ok && profile->whole.total > 0;
}
