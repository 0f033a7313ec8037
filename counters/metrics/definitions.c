#include "counters/metrics/definitions.h"

#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"
#include "counters/metrics/chip.h"

static const char blanks[] = " \t";

const char *definitions_copy(struct definitions *definitions, const char *string)
{
    return definitions_take(definitions, copy_string(string));
}

char *definitions_take(struct definitions *definitions, char *string)
{
    return string_list_take(&definitions->strings, string);
}

void definitions_add(struct definitions *definitions, const struct definition *definition)
{
    *APPEND(definitions->items, definitions->count) = *definition;
}

void definitions_destroy(struct definitions *definitions)
{
    free(definitions->items);
    string_list_destroy(&definitions->strings);
    *definitions = (struct definitions){0};
}

bool chips_include(const char *chips, const char *arch)
{
    if (!arch)
        return true;
    while (*(chips += strspn(chips, " \t,"))) {
        size_t length = strcspn(chips, " \t,");
        if (chips[length - 1] == '*' ? ascii_compare_part(chips, arch, length - 1) == 0
                                     : strlen(arch) == length && ascii_compare_part(chips, arch, length) == 0)
            return true;
        chips += length;
    }
    return false;
}

struct definitions_reader {
    struct definitions *definitions;
    struct definition next;                 /* with the chips, file and line that apply */
    const char *preset, *section, *finding; /* that the line is part of, or NULL */
    bool is_panel;                          /* the preset counts what the section shows */
    const char *arch;
    bool is_skipping;
    const char *keyword; /* of the line */
    int variant;         /* the kind or dialect that the keyword stands for */
    char *rest;
};

/* Cuts the next word off the line. It is empty at the end. */
static char *take_word(struct definitions_reader *reader)
{
    char *word = reader->rest;
    char *end = word + strcspn(word, blanks);
    reader->rest = end + strspn(end, blanks);
    *end = '\0';
    return word;
}

static bool is_name(const char *word)
{
    size_t length = ascii_name_length(word);
    return length > 0 && length <= NAME_LENGTH_LIMIT && word[length] == '\0';
}

static void add(struct definitions_reader *reader, struct definition definition)
{
    definition.chips = reader->next.chips;
    definition.file = reader->next.file;
    definition.line = reader->next.line;
    definitions_add(reader->definitions, &definition);
}

/* Each of these reads the rest of a line, and returns whether it had the keyword's form. */

static bool read_chips(struct definitions_reader *reader)
{
    /* What is read for one chip is all for it, also where it is only like those that are named. */
    reader->next.chips = reader->arch ? "*" : reader->rest;
    reader->is_skipping = !chip_is_among(reader->rest, reader->arch);
    return *reader->rest == '*' || ascii_starts_with(reader->rest, "gfx");
}

static bool read_counter(struct definitions_reader *reader)
{
    const char *name = take_word(reader);
    const char *block = ascii_make_upper(take_word(reader));
    uint64_t event = 0;
    if (!is_name(name) || !is_name(block) || !parse_decimal(take_word(reader), &event) || event > EVENT_LIMIT)
        return false;
    add(reader, (struct definition){.kind = DEFINITION_COUNTER, .name = name, .text = block, .event = (uint32_t)event});
    if (ascii_compare(reader->rest, "sum") != 0)
        return *reader->rest == '\0';
    const char *sum = definitions_take(reader->definitions, format_string("%s_sum", name));
    add(reader, (struct definition){.kind = DEFINITION_METRIC, .name = sum, .text = name, .dialect = DIALECT_PLAIN});
    return true;
}

static bool read_metric(struct definitions_reader *reader)
{
    const char *name = take_word(reader);
    const char *formula = reader->rest + (*reader->rest == '=');
    formula += strspn(formula, blanks);
    add(reader, (struct definition){.kind = DEFINITION_METRIC,
                                    .name = name,
                                    .text = formula,
                                    .dialect = reader->variant,
                                    .section = reader->section});
    return is_name(name) && *formula;
}

static bool read_remark(struct definitions_reader *reader)
{
    const char *name = take_word(reader);
    add(reader, (struct definition){.kind = reader->variant, .name = name, .text = reader->rest});
    return is_name(name) && *reader->rest;
}

static bool read_class(struct definitions_reader *reader)
{
    while (*reader->rest && reader->definitions->count <= DEFINITION_LIMIT)
        add(reader, (struct definition){.kind = reader->variant, .name = take_word(reader), .text = reader->keyword});
    return true;
}

/* The panel itself gets the style too, and then shows these metrics for each channel. */
static bool read_by_channel(struct definitions_reader *reader)
{
    if (reader->is_panel)
        add(reader, (struct definition){.kind = reader->variant, .name = reader->preset, .text = reader->keyword});
    return reader->is_panel && read_class(reader);
}

static bool read_section(struct definitions_reader *reader)
{
    reader->section = reader->rest;
    reader->is_panel = false;
    return *reader->rest;
}

static bool read_show(struct definitions_reader *reader)
{
    const char *name = take_word(reader);
    const char *unit = take_word(reader);
    const char *panel = reader->is_panel ? reader->preset : NULL;
    add(reader, (struct definition){.kind = reader->variant,
                                    .name = name,
                                    .text = reader->rest,
                                    .section = reader->section,
                                    .unit = unit,
                                    .panel = panel});
    if (panel)
        add(reader,
            (struct definition){.kind = DEFINITION_PRESET, .name = panel, .text = name, .section = reader->section});
    return is_name(name) && *reader->rest && reader->section;
}

static bool read_finding(struct definitions_reader *reader)
{
    bool is_head = reader->variant == DEFINITION_FINDING || reader->variant == DEFINITION_VERDICT;
    if (is_head)
        reader->finding = take_word(reader);
    add(reader, (struct definition){.kind = reader->variant, .name = reader->finding, .text = reader->rest});
    return reader->finding && *(is_head ? reader->finding : reader->rest);
}

static bool read_preset(struct definitions_reader *reader)
{
    reader->preset = take_word(reader);
    reader->is_panel = reader->variant == DEFINITION_SHOW;
    if (reader->is_panel)
        reader->section = reader->rest;
    return is_name(reader->preset) && reader->is_panel == (*reader->rest != '\0');
}

static bool read_preset_part(struct definitions_reader *reader)
{
    if (reader->preset)
        add(reader, (struct definition){.kind = reader->variant,
                                        .name = reader->preset,
                                        .text = reader->rest,
                                        .section = reader->is_panel ? reader->section : NULL});
    return reader->preset;
}

static const struct keyword {
    const char *word;
    const char *form;
    bool (*read)(struct definitions_reader *reader);
    int variant;
} keywords[] = {
    {"counter", "NAME BLOCK EVENT, with an event from 0 to 1023", read_counter, 0},
    {"chips", "gfx908 gfx94* ...", read_chips, 0},
    {"metric", "NAME FORMULA", read_metric, DIALECT_PLAIN},
    {"sdk", "NAME FORMULA", read_metric, DIALECT_SDK},
    {"v1", "NAME FORMULA", read_metric, DIALECT_V1},
    {"about", "NAME TEXT", read_remark, DEFINITION_DESCRIPTION},
    {"unit", "NAME UNIT", read_remark, DEFINITION_UNIT},
    {"exact", "NAME ...", read_class, DEFINITION_REPEATABILITY},
    {"cache", "NAME ...", read_class, DEFINITION_REPEATABILITY},
    {"preset", "NAME", read_preset, DEFINITION_PRESET},
    {"panel", "NAME TITLE", read_preset, DEFINITION_SHOW},
    {"count", "NAME ..., after a preset line", read_preset_part, DEFINITION_PRESET},
    {"help", "TEXT, after a preset line", read_preset_part, DEFINITION_HELP},
    {"section", "TITLE", read_section, 0},
    {"show", "NAME UNIT LABEL, after a section line", read_show, DEFINITION_SHOW},
    {"peak", "NAME FORMULA", read_remark, DEFINITION_PEAK},
    {"brief", "NAME ...", read_class, DEFINITION_STYLE},
    {"common", "NAME ...", read_class, DEFINITION_STYLE},
    {"by_channel", "NAME ..., after a panel line", read_by_channel, DEFINITION_STYLE},
    {"zero", "NAME ...", read_class, DEFINITION_STYLE},
    {"minor", "NAME ...", read_class, DEFINITION_STYLE},
    {"lower", "NAME ...", read_class, DEFINITION_STYLE},
    {"higher", "NAME ...", read_class, DEFINITION_STYLE},
    {"neither", "NAME ...", read_class, DEFINITION_STYLE},
    {"hits", "HITS MISSES", read_remark, DEFINITION_PART},
    {"sign", "NAME ...", read_class, DEFINITION_SIGN},
    {"part", "WHOLE SHARE TERM", read_remark, DEFINITION_PART},
    {"finding", "KIND CONDITION", read_finding, DEFINITION_FINDING},
    {"and", "CONDITION, after a finding line", read_finding, DEFINITION_AND},
    {"unless", "CONDITION or KIND, after a finding line", read_finding, DEFINITION_UNLESS},
    {"say", "TEXT, after a finding line", read_finding, DEFINITION_SAY},
    {"saves", "FORMULA, after a finding line", read_finding, DEFINITION_SAVES},
    {"verdict", "WORD CONDITION", read_finding, DEFINITION_VERDICT},
    {"settle", "COUNTERS, after a verdict line", read_finding, DEFINITION_SETTLE},
};

static const struct keyword *find_keyword(const char *word, size_t length)
{
    for (const struct keyword *keyword = keywords; keyword < keywords + COUNT_OF(keywords); keyword++)
        if (ascii_compare_part(word, keyword->word, length) == 0 && !keyword->word[length])
            return keyword;
    return NULL;
}

bool definitions_have_keyword(const char *line)
{
    return find_keyword(line, strcspn(line, blanks));
}

static bool read_line(struct definitions_reader *reader, char *line, struct problems *problems)
{
    /* Most lines are other chips' events, and each process's start pays for them. */
    if (reader->is_skipping && strncmp(line, "counter ", strlen("counter ")) == 0)
        return true;
    size_t length = strcspn(line, "#");
    while (length > 0 && strchr(" \t\r", line[length - 1]))
        length--;
    line[length] = '\0';
    reader->rest = line + strspn(line, blanks);
    const char *word = take_word(reader);
    if (!*word)
        return true;
    const struct keyword *keyword = find_keyword(word, strlen(word));
    if (!keyword) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s:%u: a line starts with count, help, chips, metric, counter, about or unit, not with '%.40s'; "
                     "a comment starts with #",
                     reader->next.file, reader->next.line, word);
        return false;
    }
    if (reader->is_skipping && keyword->read != read_chips && keyword->read != read_preset)
        return true;
    size_t count = reader->definitions->count;
    reader->keyword = keyword->word;
    reader->variant = keyword->variant;
    if (keyword->read(reader))
        return true;
    reader->definitions->count = count;
    problems_add(problems, PROBLEM_MISTAKE, NULL, "%s:%u: expected %s %s", reader->next.file, reader->next.line,
                 keyword->word, keyword->form);
    return false;
}

bool definitions_parse(struct definitions *definitions, const char *text, const struct definitions_source *source,
                       struct problems *problems)
{
    struct definitions_reader reader = {
        .definitions = definitions,
        .next = {.chips = "*", .file = definitions_copy(definitions, source->file)},
        .preset = source->preset ? definitions_copy(definitions, source->preset) : NULL,
        .arch = source->arch,
    };
    char *rest = definitions_take(definitions, copy_string(text));
    while (rest) {
        reader.next.line++;
        if (!read_line(&reader, strsep(&rest, "\n"), problems))
            return false;
        if (definitions->count > DEFINITION_LIMIT) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "%s: more than %d definitions", source->file,
                         DEFINITION_LIMIT);
            return false;
        }
    }
    return true;
}
