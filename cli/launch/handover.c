#include "cli/launch/handover.h"

#include "cli/launch/installation.h"
#include "cli/launch/program.h"
#include "cli/launch/supervisor.h"
#include "cli/options/command.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *value_for_library(const struct settings *settings, enum setting setting)
{
    return setting_specs[setting].group == GROUP_LAUNCHER ? NULL : settings->given[setting];
}

void handover_set_variables(const struct settings *settings)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const char *value = value_for_library(settings, setting);
        if (value)
            setenv(setting_specs[setting].variable, value, true);
        else
            unsetenv(setting_specs[setting].variable);
    }
}

static void append_entry(const char *variable, const char *entry)
{
    const char *before = getenv(variable);
    char *after = before && *before ? format_string("%s:%s", before, entry) : copy_string(entry);
    setenv(variable, after, true);
    free(after);
}

/* Makes up for what preloading takes from a program: a sanitizer's place at the head of the libraries, and the static
 * thread-local storage of PAPI's private copies. In both variables the last entry of a name holds. */
static void make_room(void)
{
    /* glibc sets storage aside for as many linker namespaces as it is told to expect. */
    enum { USUAL_NAMESPACES = 4, OUR_NAMESPACES = 2, NAMESPACE_LIMIT = 16 };
    static const char tunable[] = "glibc.rtld.nns=", any_order[] = "verify_asan_link_order=0";
    long count = USUAL_NAMESPACES;
    for (const char *given = getenv(LINKER_VARIABLE); given && (given = strstr(given, tunable)); given++)
        count = strtol(given + strlen(tunable), NULL, 0);
    char *entry = format_string("%s%ld", tunable,
                                count < NAMESPACE_LIMIT - OUR_NAMESPACES ? count + OUR_NAMESPACES : NAMESPACE_LIMIT);
    append_entry(LINKER_VARIABLE, entry);
    free(entry);
    /* The library says this too, but is not asked by a program with default options of its own. */
    append_entry(SANITIZER_VARIABLE, any_order);
}

static struct string_list entries_of(const char *variable, const char *separators)
{
    const char *list = getenv(variable);
    struct string_list entries = {0};
    string_list_split(&entries, list ? list : "", separators);
    return entries;
}

/* The name for LD_PRELOAD, or NULL. */
static char *loadable_name(const char *library, struct problems *problems)
{
    if (strpbrk(library, ":;$"))
        return installed_library_link(library, problems);
    if (!strchr(library, ' '))
        return copy_string(library);
    char *folder = path_directory(library);
    struct string_list folders = entries_of("LD_LIBRARY_PATH", ":");
    /* Last, so that the program still finds its own libraries first. */
    if (string_list_find(&folders, folder) < 0)
        append_entry("LD_LIBRARY_PATH", folder);
    string_list_destroy(&folders);
    free(folder);
    return copy_string(LIBRARY_NAME);
}

bool handover_preload(struct problems *problems)
{
    char *library = installed_library(problems), *name = library ? loadable_name(library, problems) : NULL;
    free(library);
    if (!name)
        return false;
    struct string_list before = entries_of("LD_PRELOAD", " :");
    unsetenv("LD_PRELOAD");
    for (size_t i = 0; i < before.count; i++)
        if (strncmp(path_name(before.items[i]), LIBRARY_NAME, strlen(LIBRARY_NAME)) != 0)
            append_entry("LD_PRELOAD", before.items[i]);
    /* Last, because a sanitizer's runtime insists on being first. */
    append_entry("LD_PRELOAD", name);
    string_list_destroy(&before);
    free(name);
    make_room();
    return true;
}

char *handover_encode(const char *text)
{
    struct text encoded = {0};
    percent_encode(&encoded, text, "_-+=.,/@");
    return text_release(&encoded);
}

/* Left where they are, they would make every rank repeat the launcher's warnings about them. */
static void carry_other_variables(struct string_list *carried)
{
    handover_set_variables(&(struct settings){0});
    size_t first = carried->count;
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0)
            string_list_add(carried, *entry);
    for (size_t i = first; i < carried->count; i++) {
        char *name = copy_bytes(carried->items[i], strcspn(carried->items[i], "="));
        unsetenv(name);
        free(name);
    }
}

void handover_rank_prefix(const struct settings *settings, struct string_list *carried, struct string_list *prefix)
{
    carry_other_variables(carried);
    string_list_take(prefix, installed_command());
    string_list_add(prefix, "run");
    string_list_add(prefix, RANK_MARKER);
    for (size_t i = 0; i < carried->count; i++)
        string_list_take(prefix, handover_encode(carried->items[i]));
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const char *value = value_for_library(settings, setting);
        if (!value)
            continue;
        char *encoded = handover_encode(value);
        string_list_take(prefix, format_string("%s=%s", setting_specs[setting].variable, encoded));
        free(encoded);
    }
}

static void set_encoded_variable(char *word)
{
    percent_decode(word);
    char *value = word;
    const char *name = strsep(&value, "=");
    setenv(name, value, true);
}

int handover_become_rank(char *const *words, struct problems *problems)
{
    for (; *words && strncmp(*words, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0 && strchr(*words, '='); words++)
        set_encoded_variable(*words);
    if (!*words) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "the launcher gave this rank no program to run");
        return EXIT_LAUNCHER_FAILED;
    }
    if (!handover_preload(problems))
        return EXIT_LAUNCHER_FAILED;

    const char *launchers_path = getenv("OMPI_exec_path"); /* mpirun --path */
    char *path = launchers_path ? program_find_in(launchers_path, words[0]) : NULL;
    if (!path)
        path = program_find(words[0], SEARCH_PATH_THEN_HERE);
    int status = become_program(&(struct child){.file = path ? path : words[0], .arguments = words}, problems);
    free(path);
    return status;
}
