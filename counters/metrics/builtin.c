#include "counters/metrics/definitions.h"

#include "common/memory.h"
#include "common/text_file.h"

static const struct embedded_file data_files[] = {
#include "counters/builtin_data.inc"
};

static const struct embedded_file preset_files[] = {
#include "counters/builtin_presets.inc"
};

void definitions_add_builtin(struct definitions *definitions, const char *arch, struct problems *problems)
{
    for (const struct embedded_file *file = data_files; file < data_files + COUNT_OF(data_files); file++)
        definitions_parse(definitions, file->text, &(struct definitions_source){file->name, NULL, arch}, problems);
    for (const struct embedded_file *file = preset_files; file < preset_files + COUNT_OF(preset_files); file++)
        definitions_parse(definitions, file->text, &(struct definitions_source){file->name, file->name, arch},
                          problems);
}

void definitions_add_rocprofs(struct definitions *definitions, struct problems *problems)
{
    static const struct embedded_file files[] = {
#include "counters/builtin_rocprof.inc"
    };
    for (const struct embedded_file *file = files; file < files + COUNT_OF(files); file++)
        definitions_parse(definitions, file->text, &(struct definitions_source){.file = file->name}, problems);
}

void definitions_add_superseded(struct definitions *definitions)
{
    static const struct embedded_file files[] = {
#include "counters/builtin_superseded.inc"
    };
    for (const struct embedded_file *file = files; file < files + COUNT_OF(files); file++)
        definitions_parse(definitions, file->text, &(struct definitions_source){.file = file->name}, NULL);
}
