#include "cli/formats/document.h"

#include <string.h>
#include <yaml.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"

enum { DEPTH_LIMIT = 32, ALIAS_LIMIT = 500, WORDS_LIMIT = 1 << 20 };

struct loader {
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors;
    size_t aliases;
    const char *path;
    struct problems *problems;
};

static json_t *fail(struct loader *loader, const char *cause)
{
    problems_add(loader->problems, PROBLEM_MISTAKE, NULL, "%s:%zu: %s", loader->path, loader->event.start_mark.line + 1,
                 cause);
    return NULL;
}

static const char *advise(const yaml_parser_t *parser)
{
    unsigned char next = parser->buffer.pointer ? *parser->buffer.pointer : 0;
    return next == '`' ? "; remove the Markdown fence" : next == '\t' ? "; indent with blanks, not tabs" : "";
}

static bool advance(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event))
        return true;
    const yaml_parser_t *parser = &loader->parser;
    problems_add(loader->problems, PROBLEM_MISTAKE, NULL, "%s:%zu: not valid YAML: %s%s", loader->path,
                 parser->problem_mark.line + 1, parser->problem ? parser->problem : "out of memory", advise(parser));
    return false;
}

static json_t *load_value(struct loader *loader, int depth);

static bool load_member(struct loader *loader, json_t *object, int depth)
{
    if (loader->event.type != YAML_SCALAR_EVENT)
        return fail(loader, "expected a name before the colon");
    json_auto_t *key = json_string_nocheck((const char *)loader->event.data.scalar.value);
    const char *name = json_string_value(key);
    if (json_object_get(object, name) && strcmp(name, "<<") != 0)
        problems_add(loader->problems, PROBLEM_WARNING, NULL,
                     "%s:%zu: %.80s is given again, and replaces the earlier one", loader->path,
                     loader->event.start_mark.line + 1, name);
    json_t *value = advance(loader) ? load_value(loader, depth) : NULL;
    if (value)
        json_object_set_new_nocheck(object, name, value);
    return value;
}

static json_t *load_collection(struct loader *loader, json_t *collection, int depth)
{
    bool is_good = depth < DEPTH_LIMIT || fail(loader, "nested more than 32 deep");
    while (is_good && (is_good = advance(loader)) && loader->event.type != YAML_SEQUENCE_END_EVENT &&
           loader->event.type != YAML_MAPPING_END_EVENT) {
        if (json_is_object(collection))
            is_good = load_member(loader, collection, depth + 1);
        else
            is_good = json_array_append_new(collection, load_value(loader, depth + 1)) == 0;
    }
    json_auto_t *merged = json_incref(json_object_get(collection, "<<"));
    if (json_is_object(merged)) {
        json_object_del(collection, "<<");
        json_object_update_missing(collection, merged);
    }
    if (is_good)
        return collection;
    json_decref(collection);
    return NULL;
}

static json_t *load_scalar(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    bool is_null = !*text || strcmp(text, "~") == 0 || ascii_compare(text, "null") == 0;
    return is_null && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? json_null() : json_string_nocheck(text);
}

/* Loads the value that the current event starts. */
static json_t *load_value(struct loader *loader, int depth)
{
    const yaml_event_t *event = &loader->event;
    if (event->type == YAML_ALIAS_EVENT) {
        json_t *value = json_object_get(loader->anchors, (const char *)event->data.alias.anchor);
        if (++loader->aliases > ALIAS_LIMIT)
            return fail(loader, "more than 500 aliases");
        return value ? json_incref(value)
                     : fail(loader, "this alias has no anchor before it; put text that starts with * in quotes");
    }
    const yaml_char_t *name = event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
                              : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                                                         : event->data.mapping_start.anchor;
    json_auto_t *anchor = name ? json_string_nocheck((const char *)name) : NULL;
    json_t *value =
        event->type == YAML_SCALAR_EVENT
            ? load_scalar(event)
            : load_collection(loader, event->type == YAML_SEQUENCE_START_EVENT ? json_array() : json_object(), depth);
    if (anchor && value)
        json_object_set_nocheck(loader->anchors, json_string_value(anchor), value);
    return value;
}

static json_t *load_stream(struct loader *loader)
{
    json_auto_t *root = NULL;
    while (advance(loader)) {
        if (loader->event.type == YAML_STREAM_END_EVENT)
            return root ? json_incref(root) : json_null();
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        json_auto_t *document = advance(loader) ? load_value(loader, 0) : NULL;
        if (!document)
            return NULL;
        if (!root)
            root = json_incref(document);
        else if (!json_is_null(document))
            return fail(loader, "a second document; a file holds one");
    }
    return NULL;
}

json_t *document_from_yaml(const char *text, const char *path, struct problems *problems)
{
    struct loader loader = {.anchors = json_object(), .path = path, .problems = problems};
    yaml_parser_initialize(&loader.parser);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)text, strlen(text));
    json_t *root = load_stream(&loader);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    json_decref(loader.anchors);
    return root;
}

json_t *document_from_json(const char *text, const char *path, struct problems *problems)
{
    json_error_t error;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    if (!root && json_error_code(&error) == json_error_duplicate_key) {
        problems_add(problems, PROBLEM_WARNING, NULL, "%s:%d: %s; the later one counts", path, error.line, error.text);
        root = json_loads(text, 0, &error);
    }
    if (!root)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s:%d: not valid JSON: %s", path, error.line, error.text);
    return root;
}

json_t *document_member(const json_t *object, const char *name)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)object, key, value) {
        if (ascii_compare(key, name) == 0)
            return json_is_null(value) ? NULL : value;
    }
    return NULL;
}

/* Aliases can make a small file a huge tree, so visits are counted too. */
static bool append_words(struct text *text, const json_t *value, size_t *visits, int depth)
{
    if (++*visits > WORDS_LIMIT || text->length > WORDS_LIMIT || depth > DEPTH_LIMIT)
        return false;
    if (json_is_string(value))
        text_format(text, "%s%s", text->length ? " " : "", json_string_value(value));
    else if (json_is_integer(value))
        text_format(text, "%s%" JSON_INTEGER_FORMAT, text->length ? " " : "", json_integer_value(value));
    else if (!json_is_array(value) && !json_is_null(value))
        return false;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!append_words(text, json_array_get(value, i), visits, depth + 1))
            return false;
    return true;
}

char *document_words(const json_t *value)
{
    SCOPED(text) text = {0};
    size_t visits = 0;
    return append_words(&text, value, &visits, 0) ? text_release(&text) : NULL;
}
