#include "counters/plan/user_presets.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/paths.h"
#include "common/text_file.h"

bool user_preset_is_path(const char *word)
{
    return !strstr(word, "::") && (strchr(word, '/') || has_extension(word, ".txt"));
}

/* The library is in PREFIX/lib and the command in PREFIX/bin. The program itself has no name among the loaded objects.
 */
static void add_installed_folder(struct string_list *folders)
{
    Dl_info unused;
    struct link_map *self = NULL;
    if (!dladdr1((void *)add_installed_folder, &unused, (void **)&self, RTLD_DL_LINKMAP))
        return;
    OWNED char *path = realpath(*self->l_name ? self->l_name : "/proc/self/exe", NULL);
    if (path)
        string_list_take(folders, format_string("%s/share/pmctap/presets", dirname(dirname(path))));
}

void user_preset_folders(struct string_list *folders)
{
    char *own = user_configuration_path("presets");
    if (own)
        string_list_take(folders, own);

    const char *shared = secure_getenv("XDG_CONFIG_DIRS");
    SCOPED(string_list) roots = {0};
    string_list_split(&roots, shared && *shared ? shared : "/etc/xdg", ":");
    for (size_t i = 0; i < roots.count; i++)
        if (*roots.items[i] == '/')
            string_list_take(folders, format_string("%s/pmctap/presets", roots.items[i]));
    add_installed_folder(folders);
}

static char *find_file(const char *name)
{
    SCOPED(string_list) folders = {0};
    user_preset_folders(&folders);
    for (size_t i = 0; i < folders.count; i++) {
        OWNED char *path = format_string("%s/%s.txt", folders.items[i], name);
        if (access(path, F_OK) == 0)
            return copy_string(path);
    }
    return NULL;
}

bool user_preset_load(struct definitions *definitions, const char *word, struct problems *problems)
{
    OWNED char *path = user_preset_is_path(word) ? copy_string(word) : find_file(word);
    if (!path)
        return false;
    size_t first = definitions->count;
    OWNED char *text = text_file_read(path, DEFINITIONS_FILE_LIMIT, problems);
    if (text && definitions_parse(definitions, text, &(struct definitions_source){path, word, NULL}, problems)) {
        bool counts = false;
        for (size_t i = first; i < definitions->count; i++)
            counts |= definitions->items[i].kind == DEFINITION_PRESET && strcmp(definitions->items[i].name, word) == 0;
        if (!counts)
            problems_add(problems, PROBLEM_MISTAKE, NULL, "%s counts nothing; add a line such as: count SQ_WAVES",
                         path);
    }
    return true;
}
