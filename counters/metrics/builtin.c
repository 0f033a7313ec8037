#include "counters/metrics/definitions.h"

#include "common/text_file.h"
#include "counters/metrics/chip.h"

static const struct embedded_file data_files[] = {
#include "counters/builtin_data.inc"
    {0}};

static const struct embedded_file preset_files[] = {
#include "counters/builtin_presets.inc"
    {0}};

static const struct embedded_file section_files[] = {
#include "counters/builtin_sections.inc"
    {0}};

static const struct embedded_file rocprofs_files[] = {
#include "counters/builtin_rocprof.inc"
    {0}};

static const struct embedded_file superseded_files[] = {
#include "counters/builtin_superseded.inc"
    {0}};

static void add_files(struct definitions *definitions, const struct embedded_file *files, const char *arch,
                      struct problems *problems)
{
    for (const struct embedded_file *file = files; file->name; file++) {
        struct definitions_source source = {file->name, files == preset_files ? file->name : NULL, arch};
        definitions_parse(definitions, file->text, &source, problems);
    }
}

void definitions_add_basic(struct definitions *definitions, const char *arch, struct problems *problems)
{
    add_files(definitions, data_files, arch, problems);
    definitions_parse(definitions, chip_own_definitions(), &(struct definitions_source){"chips", NULL, arch}, problems);
    add_files(definitions, preset_files, arch, problems);
}

void definitions_add_builtin(struct definitions *definitions, const char *arch, struct problems *problems)
{
    definitions_add_basic(definitions, arch, problems);
    add_files(definitions, section_files, arch, problems);
}

void definitions_add_rocprofs(struct definitions *definitions, struct problems *problems)
{
    add_files(definitions, rocprofs_files, NULL, problems);
}

void definitions_add_superseded(struct definitions *definitions)
{
    add_files(definitions, superseded_files, NULL, NULL);
}
