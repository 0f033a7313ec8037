#include "counters/plan/request.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/paths.h"
#include "common/text_file.h"
#include "counters/metrics/catalog.h"
#include "counters/plan/request_builder.h"
#include "counters/plan/request_text.h"
#include "counters/plan/rocprof_input.h"

static void add_input_file(struct request *request, const char *path, struct problems *problems)
{
    static const char *const launchers_formats[] = {".xml", ".yaml", ".yml", ".json"};
    for (size_t i = 0; i < COUNT_OF(launchers_formats); i++) {
        if (has_extension(path, launchers_formats[i])) {
            problems_add(problems, PROBLEM_MISTAKE, NULL,
                         "%s: the library alone reads only rocprof's text input; use pmctap run -i or pmctap env -i",
                         path);
            return;
        }
    }
    char *text = text_file_read(path, INPUT_FILE_LIMIT, problems);
    if (text)
        rocprof_input_parse(request, text, path, problems);
    free(text);
}

struct request *request_create(const struct settings *settings, struct problems *problems)
{
    struct request *request = allocate(1, sizeof *request);
    if (settings->given[SETTING_REQUEST]) {
        request_text_parse(request, settings->given[SETTING_REQUEST], problems);
    } else if (settings->given[SETTING_INPUT]) {
        request_check_rivals(settings, problems);
        add_input_file(request, settings->given[SETTING_INPUT], problems);
    } else {
        request_add_list(request, settings, problems);
    }
    catalog_destroy(request->all_chips);
    request->all_chips = NULL;
    return request;
}

void request_destroy(struct request *request)
{
    if (!request)
        return;
    catalog_destroy(request->all_chips);
    definitions_destroy(&request->definitions);
    string_list_destroy(&request->strings);
    free(request->cpu_events);
    free(request->jobs);
    free(request->names);
    free(request);
}

bool request_has_gpu_names(const struct request *request)
{
    for (size_t i = 0; i < request->name_count; i++)
        if (!request->names[i].is_cpu)
            return true;
    return false;
}
