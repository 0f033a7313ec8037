#include "cli/results/runs/description.h"

#include <stdlib.h>

#include "common/files.h"
#include "common/paths.h"

/* Most processes have no run totals, and looking for a word is much quicker than parsing. */
static json_t *load_if_it_holds(const struct process *process, const char *word)
{
    char *path = path_join(process->path, PROCESS_FILE_NAME);
    struct text content = {0};
    json_t *description = NULL;
    if (process->is_described && read_file(path, PROCESS_FILE_BYTE_LIMIT, &content) &&
        strstr(text_string(&content), word))
        description = json_loadb(text_string(&content), content.length, 0, NULL);
    text_destroy(&content);
    free(path);
    return description;
}

json_t *description_load(const struct process *process)
{
    return load_if_it_holds(process, "");
}

json_t *run_member_load(const struct process *process)
{
    json_t *description = load_if_it_holds(process, "\"run\"");
    json_t *run = json_object_get(description, "run");
    run = json_is_object(run) ? json_incref(run) : NULL;
    json_decref(description);
    return run;
}
