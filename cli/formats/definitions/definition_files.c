#include "cli/formats/definitions/definition_files.h"

#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"
#include "common/text_file.h"

static const char *find_flaw(const struct foreign_definition *foreign, uint64_t *event)
{
    size_t length = foreign->name ? ascii_name_length(foreign->name) : 0;
    if (length == 0 || length > NAME_LENGTH_LIMIT || foreign->name[length])
        return "needs a name of up to 127 letters, digits and underscores";
    if (foreign->formula)
        return NULL;
    if (!foreign->block || !*foreign->block || !foreign->event)
        return "needs either an expression, or a block and an event";
    return parse_decimal(foreign->event, event) && *event <= UINT32_MAX ? NULL : "needs a decimal number as its event";
}

bool foreign_definition_add(struct definitions *definitions, const struct foreign_definition *foreign,
                            const struct definition *place, struct problems *problems)
{
    uint64_t event = 0;
    const char *flaw =
        definitions->count > DEFINITION_LIMIT ? "is past the limit of 100000 definitions" : find_flaw(foreign, &event);
    if (flaw) {
        OWNED char *line = place->line ? format_string(":%u", place->line) : copy_string("");
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s%s: counter '%.130s' %s", place->file, line,
                     foreign->name ? foreign->name : "", flaw);
        return false;
    }
    struct definition definition = *place;
    definition.kind = foreign->formula ? DEFINITION_METRIC : DEFINITION_COUNTER;
    definition.name = definitions_copy(definitions, foreign->name);
    definition.text =
        definitions_take(definitions, foreign->formula ? with_single_blanks(foreign->formula)
                                                       : ascii_make_upper(with_single_blanks(foreign->block)));
    definition.event = (uint32_t)event;
    definitions_add(definitions, &definition);
    if (foreign->description && *foreign->description) {
        definition.kind = DEFINITION_DESCRIPTION;
        definition.text = definitions_take(definitions, with_single_blanks(foreign->description));
        definitions_add(definitions, &definition);
    }
    return true;
}

void definition_file_parse(struct definitions *definitions, const char *text, const char *path,
                           struct problems *problems)
{
    const char *start = text;
    while (*(start += strspn(start, " \t\n")) == '#' && strncmp(start, "#include \"", strlen("#include \"")) != 0)
        start += strcspn(start, "\n");
    bool is_yaml = has_extension(path, ".yaml") || has_extension(path, ".yml") || has_extension(path, ".json");

    size_t count = definitions->count;
    bool had_mistake = problems_any(problems, PROBLEM_MISTAKE);
    if (has_extension(path, ".xml") || (!is_yaml && (*start == '<' || *start == '#')))
        xml_definitions_parse(definitions, text, path, problems);
    else if (is_yaml || *start == '-' || *start == '{' || start[strcspn(start, " \t\n:")] == ':')
        yaml_definitions_parse(definitions, text, path, problems);
    else
        definitions_parse(definitions, text, &(struct definitions_source){.file = path}, problems);
    if (definitions->count == count && (had_mistake || !problems_any(problems, PROBLEM_MISTAKE)))
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s defines no counter or metric for any GPU", path);
}

void definition_file_read(struct definitions *definitions, const char *path, struct problems *problems)
{
    OWNED char *text = text_file_read(path, DEFINITIONS_FILE_LIMIT, problems);
    if (text)
        definition_file_parse(definitions, text, path, problems);
}
