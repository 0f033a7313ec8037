/* rocprofiler-sdk's counter_defs.yaml: a map of names up to ROCm 6.4, and a list from 7.0. The config.yaml of 2026
 * has that list beside other settings. */
#include "cli/formats/definitions/definition_files.h"

#include <string.h>

#include "cli/formats/document.h"
#include "common/memory.h"
#include "counters/metrics/counter_name.h"

struct yaml_reader {
    struct definitions *definitions;
    struct definition place;
    struct problems *problems;
};

static const char *text_of(const json_t *object, const char *name)
{
    return json_string_value(document_member(object, name));
}

static bool fail(struct yaml_reader *reader, const char *name, const char *lack)
{
    problems_add(reader->problems, PROBLEM_MISTAKE, NULL, "%s: counter '%.130s' needs %s", reader->place.file,
                 name ? name : "", lack);
    return false;
}

static bool add(struct yaml_reader *reader, const char *name, const json_t *counter, const char *chips,
                const json_t *definition)
{
    /* rocprof-compute spells out TCC_HIT[3] for the SDK, and such names are pmctap's already. */
    struct counter_name channel;
    if (name && counter_name_parse(name, &channel) && channel.channels == CHANNEL_ONE &&
        text_of(definition, "expression"))
        return true;
    if (!chips || !*chips)
        return fail(reader, name, "its architectures");
    char *list = definitions_take(reader->definitions, copy_string(chips));
    for (char *slash = list; (slash = strchr(slash, '/'));)
        *slash = ' ';
    reader->place.chips = list;

    struct foreign_definition foreign = {
        .name = name,
        .block = text_of(definition, "block"),
        .event = text_of(definition, "event"),
        .formula = text_of(definition, "expression"),
        .description = text_of(counter, "description"),
    };
    return foreign_definition_add(reader->definitions, &foreign, &reader->place, reader->problems);
}

static bool add_listed(struct yaml_reader *reader, const json_t *counter)
{
    const char *name = text_of(counter, "name");
    const json_t *definitions = document_member(counter, "definitions");
    bool is_good = json_is_array(definitions) || fail(reader, name, "a list named definitions");
    for (size_t i = 0; is_good && i < json_array_size(definitions); i++) {
        const json_t *definition = json_array_get(definitions, i);
        OWNED char *chips = document_words(document_member(definition, "architectures"));
        is_good = add(reader, name, counter, chips, definition);
    }
    return is_good;
}

static bool add_mapped(struct yaml_reader *reader, const char *name, const json_t *counter)
{
    json_t *architectures = document_member(counter, "architectures");
    const char *chips = NULL;
    json_t *definition = NULL;
    json_object_foreach (architectures, chips, definition)
        if (!add(reader, name, counter, chips, definition))
            return false;
    return json_is_object(architectures) ||
           fail(reader, name, "a map named architectures; is this a file of definitions?");
}

bool yaml_definitions_parse(struct definitions *definitions, const char *text, const char *path,
                            struct problems *problems)
{
    struct yaml_reader reader = {
        definitions, {.file = definitions_copy(definitions, path), .dialect = DIALECT_SDK}, problems};
    json_auto_t *root = document_from_yaml(text, path, problems);
    const json_t *sdk = document_member(root, "rocprofiler-sdk");
    const json_t *counters = document_member(sdk, "counters");
    for (size_t i = 0; i < json_array_size(counters); i++)
        if (!add_listed(&reader, json_array_get(counters, i)))
            break;

    const char *name = NULL;
    json_t *counter = NULL;
    json_object_foreach (sdk ? NULL : root, name, counter)
        if (strcmp(name, "schema-version") != 0 && !add_mapped(&reader, name, counter))
            break;
    return sdk != NULL;
}
