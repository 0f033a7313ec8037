#include "counters/plan/request_text.h"

#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"
#include "counters/metrics/formula.h"

#define VERSION_RECORD "pmctap1"
enum { FIELD_LIMIT = 8 };

static void add_field(struct text *text, const char *field)
{
    text_append_char(text, '+');
    percent_encode(text, field ? field : "", "_.:-");
}

/* Names are compared without regard to case, which at worst hands over a definition too many. */
static struct string_map_entry *find_or_add(struct string_map *names, const char *name, size_t length, bool add)
{
    OWNED char *key = ascii_make_upper(copy_bytes(name, length));
    return add ? string_map_insert(names, key, length, NULL) : string_map_find(names, key, length);
}

static void add_names_in(struct string_map *names, const char *text)
{
    while (*text) {
        size_t length = ascii_name_length(text);
        if (length > 0)
            find_or_add(names, text, length, true);
        text += length > 0 ? length : 1;
    }
}

static bool is_needed(struct string_map *names, const struct definition *definition)
{
    return definition->kind <= DEFINITION_PRESET &&
           find_or_add(names, definition->name, strlen(definition->name), false);
}

/* A built-in metric or preset may rest on what the user defines, and the other way round. */
static struct string_map find_needed_names(const struct request *request)
{
    struct string_map names = {0};
    add_names_in(&names, request->is_default ? "l2" : ACCUMULATOR " " FINE_ACCUMULATOR);
    for (size_t i = 0; i < request->name_count; i++) {
        find_or_add(&names, request->names[i].name, strlen(request->names[i].name), true);
        add_names_in(&names, request->names[i].name);
    }
    SCOPED(definitions) builtin = {0};
    definitions_add_builtin(&builtin, NULL, NULL);
    const struct definitions *sources[] = {&builtin, &request->definitions};
    enum { DEEPER_THAN_ANY_FORMULA = 48 };
    for (size_t known = 0, round = 0; known < names.count && round < DEEPER_THAN_ANY_FORMULA; round++) {
        known = names.count;
        for (size_t s = 0; s < COUNT_OF(sources); s++)
            for (size_t i = 0; i < sources[s]->count; i++)
                if (sources[s]->items[i].kind != DEFINITION_COUNTER && is_needed(&names, &sources[s]->items[i]))
                    add_names_in(&names, sources[s]->items[i].text);
    }
    return names;
}

static void add_definitions(struct text *text, const struct request *request)
{
    SCOPED(string_map) names = find_needed_names(request);
    const struct definition *previous = NULL;
    for (size_t i = 0; i < request->definitions.count; i++) {
        const struct definition *definition = &request->definitions.items[i];
        if (!is_needed(&names, definition))
            continue;
        if (!previous || previous->rank != definition->rank || strcmp(previous->file, definition->file) != 0) {
            text_format(text, ",file+%d", (int)definition->rank);
            add_field(text, definition->file);
        }
        if (!previous || strcmp(previous->chips, definition->chips) != 0) {
            text_append(text, ",chips");
            add_field(text, definition->chips);
        }
        text_format(text, ",define+%u+%u", definition->kind,
                    definition->kind == DEFINITION_METRIC ? definition->dialect : definition->event);
        add_field(text, definition->name);
        add_field(text, definition->text);
        previous = definition;
    }
}

char *request_text_create(const struct request *request)
{
    struct text text = {0};
    text_format(&text, VERSION_RECORD "+%d+%d", request->is_default,
                request->has_fixed_passes | request->channels_span_xccs << 1);
    for (size_t i = 0; i < request->job_count; i++) {
        const struct selection_spec *spec = &request->jobs[i].selection;
        const char *fields[] = {spec->kernels, spec->exclude_kernels, spec->dispatches, spec->iterations, spec->gpus};
        text_append(&text, ",job");
        for (size_t f = 0; f < COUNT_OF(fields); f++)
            add_field(&text, fields[f]);
    }
    for (size_t i = 0; i < request->name_count; i++) {
        text_format(&text, ",%s+%zu", request->names[i].is_cpu ? "cpu" : "gpu", request->names[i].job);
        add_field(&text, request->names[i].name);
    }
    if (request->definitions.count > 0)
        add_definitions(&text, request);
    return text_release(&text);
}

struct request_reader {
    struct request *request;
    struct definition next;
    const char *fields[FIELD_LIMIT]; /* the record's name first; NULL where empty */
    size_t field_count;
};

static bool split_record(struct request_reader *reader, char *record)
{
    for (reader->field_count = 0; record && reader->field_count < FIELD_LIMIT; reader->field_count++) {
        char *field = strsep(&record, "+");
        if (!percent_decode(field))
            return false;
        reader->fields[reader->field_count] = *field ? field : NULL;
    }
    return !record && reader->fields[0];
}

static bool read_number(const struct request_reader *reader, size_t field, uint64_t end, uint64_t *number)
{
    return reader->fields[field] && parse_decimal(reader->fields[field], number) && *number < end;
}

static bool read_version(struct request_reader *reader)
{
    uint64_t is_default = 0, rules = 0;
    bool is_good = read_number(reader, 1, 2, &is_default) && read_number(reader, 2, 4, &rules);
    reader->request->is_default = is_default;
    reader->request->has_fixed_passes = rules & 1;
    reader->request->channels_span_xccs = rules & 2;
    return is_good;
}

static bool read_job(struct request_reader *reader)
{
    const char **fields = reader->fields;
    struct selection_spec spec = {.kernels = fields[1],
                                  .exclude_kernels = fields[2],
                                  .dispatches = fields[3],
                                  .iterations = fields[4],
                                  .gpus = fields[5]};
    return request_add_job(reader->request, &spec, NULL, NULL);
}

static bool read_name(struct request_reader *reader)
{
    uint64_t job = 0;
    if (!read_number(reader, 1, reader->request->job_count, &job) || !reader->fields[2])
        return false;
    request_add_name(reader->request, job, reader->fields[2], strcmp(reader->fields[0], "cpu") == 0, NULL);
    return true;
}

static bool read_file_record(struct request_reader *reader)
{
    uint64_t rank = 0;
    reader->next.file = reader->fields[2];
    bool is_good = read_number(reader, 1, RANK_CORRECTION + 1, &rank);
    reader->next.rank = rank;
    return is_good;
}

static bool read_chips(struct request_reader *reader)
{
    reader->next.chips = reader->fields[1];
    return true;
}

static bool read_definition(struct request_reader *reader)
{
    struct definition definition = reader->next;
    uint64_t kind = 0;
    uint64_t number = 0;
    if (!definition.file || !definition.chips || !reader->fields[3] ||
        !read_number(reader, 1, DEFINITION_PRESET + 1, &kind) ||
        !read_number(reader, 2, kind == DEFINITION_METRIC ? DIALECT_SDK + 1 : UINT32_MAX, &number))
        return false;
    definition.kind = kind;
    definition.dialect = kind == DEFINITION_METRIC ? number : DIALECT_PLAIN;
    definition.event = (uint32_t)number;
    definition.name = reader->fields[3];
    definition.text = reader->fields[4] ? reader->fields[4] : "";
    definitions_add(&reader->request->definitions, &definition);
    return true;
}

static const struct {
    const char *name;
    size_t field_count;
    bool (*read)(struct request_reader *reader);
} records[] = {
    {VERSION_RECORD, 3, read_version}, {"job", 6, read_job},     {"gpu", 3, read_name},          {"cpu", 3, read_name},
    {"file", 3, read_file_record},     {"chips", 2, read_chips}, {"define", 5, read_definition},
};

static bool read_record(struct request_reader *reader, char *record)
{
    if (!split_record(reader, record))
        return false;
    for (size_t i = 0; i < COUNT_OF(records); i++)
        if (strcmp(records[i].name, reader->fields[0]) == 0)
            return reader->field_count == records[i].field_count && records[i].read(reader);
    return false;
}

void request_text_parse(struct request *request, const char *text, struct problems *problems)
{
    struct request_reader reader = {.request = request};
    char *rest = definitions_take(&request->definitions, copy_string(text));
    bool is_good = strncmp(text, VERSION_RECORD "+", strlen(VERSION_RECORD "+")) == 0;
    while (is_good && rest)
        is_good = read_record(&reader, strsep(&rest, ","));
    if (!is_good)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "PMCTAP_REQUEST is damaged or from another release of pmctap; unset it, or run pmctap env again");
}
