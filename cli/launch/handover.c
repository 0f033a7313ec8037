#include "cli/launch/handover.h"

#include "cli/files/scratch.h"
#include "cli/launch/supervisor.h"
#include "cli/options/command.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/string_map.h"
#include "common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const library_folders[] = {"lib", "lib64"};

static void cut_last_name(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
}

static char *command_folder(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    if (!path)
        path = realpath((const char *)getauxval(AT_EXECFN), NULL);
    if (!path)
        return copy_string("");
    cut_last_name(path);
    return path;
}

char *installed_command(void)
{
    OWNED char *folder = command_folder();
    return format_string("%s/pmctap", folder);
}

char *installed_library(struct problems *problems)
{
    OWNED char *prefix = command_folder();
    cut_last_name(prefix);
    for (size_t i = 0; i < COUNT_OF(library_folders); i++) {
        OWNED char *path = format_string("%s/%s/" LIBRARY_NAME, prefix, library_folders[i]);
        if (access(path, R_OK) == 0)
            return copy_string(path);
    }
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "found no " LIBRARY_NAME " in %s/lib or %s/lib64; install pmctap whole, and link to the command "
                 "instead of copying it",
                 prefix, prefix);
    return NULL;
}

/* Whoever could write there could have any code loaded into the user's programs. */
static bool make_private_folder(const char *path)
{
    struct stat status;
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        return false;
    errno = EPERM;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* For where the loader cannot take the library's path. The link stays, since processes that outlive the launcher still
 * load it. Later runs find it there. */
static char *installed_library_link(const char *library, struct problems *problems)
{
    const char *place = strpbrk(scratch_place(), " :;$") || scratch_place()[0] != '/' ? "/tmp" : scratch_place();
    OWNED char *folder =
        format_string("%s/pmctap-%u-%016" PRIx64, place, (unsigned)geteuid(), hash_bytes(library, strlen(library)));
    OWNED char *link = format_string("%s/" LIBRARY_NAME, folder);
    if (make_private_folder(folder) && (symlink(library, link) == 0 || errno == EEXIST))
        return copy_string(link);
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "the loader cannot take the path %s, and no link to it can be made in %s: %s; set TMPDIR, or "
                 "install pmctap under a plainer path",
                 library, folder, strerror(errno));
    return NULL;
}

struct string_list environment_copy(void)
{
    struct string_list environment = {0};
    for (char **entry = environ; *entry; entry++)
        string_list_add(&environment, *entry);
    return environment;
}

static bool is_entry_of(const char *entry, const char *variable)
{
    return strncmp(entry, variable, strlen(variable)) == 0 && entry[strlen(variable)] == '=';
}

const char *environment_get(const struct string_list *environment, const char *variable)
{
    for (size_t i = 0; i < environment->count; i++)
        if (is_entry_of(environment->items[i], variable))
            return environment->items[i] + strlen(variable) + 1;
    return "";
}

/* NULL unsets it. */
static void environment_set(struct string_list *environment, const char *variable, const char *value)
{
    SCOPED(string_list) before = *environment;
    *environment = (struct string_list){0};
    for (size_t i = 0; i < before.count; i++)
        if (!is_entry_of(before.items[i], variable))
            string_list_add(environment, before.items[i]);
    if (value)
        string_list_take(environment, format_string("%s=%s", variable, value));
}

void handover_set_variables(struct string_list *environment, const struct settings *settings)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        environment_set(environment, setting_specs[setting].variable,
                        setting_specs[setting].group == GROUP_LAUNCHER ? NULL : settings->given[setting]);
}

static void append_entry(struct string_list *environment, const char *variable, const char *entry)
{
    const char *before = environment_get(environment, variable);
    OWNED char *after = format_string("%s%s%s", before, *before ? ":" : "", entry);
    environment_set(environment, variable, after);
}

/* Makes up for what preloading takes from a program: a sanitizer's place at the head of the libraries, and the static
 * thread-local storage of PAPI's private copies. In both variables the last entry of a name holds. */
static void make_room(struct string_list *environment)
{
    /* glibc sets storage aside for as many linker namespaces as it is told to expect. */
    enum { USUAL_NAMESPACES = 4, OUR_NAMESPACES = 2, NAMESPACE_LIMIT = 16 };
    static const char tunable[] = "glibc.rtld.nns=", any_order[] = "verify_asan_link_order=0";
    long count = USUAL_NAMESPACES;
    for (const char *given = environment_get(environment, LINKER_VARIABLE); (given = strstr(given, tunable)); given++)
        count = strtol(given + strlen(tunable), NULL, 0);
    OWNED char *entry = format_string(
        "%s%ld", tunable, count < NAMESPACE_LIMIT - OUR_NAMESPACES ? count + OUR_NAMESPACES : NAMESPACE_LIMIT);
    append_entry(environment, LINKER_VARIABLE, entry);
    /* The library says this too, but is not asked by a program with default options of its own. */
    append_entry(environment, SANITIZER_VARIABLE, any_order);
}

/* The name for LD_PRELOAD, or NULL. */
static char *loadable_name(struct string_list *environment, const char *library, struct problems *problems)
{
    if (strpbrk(library, ":;$"))
        return installed_library_link(library, problems);
    if (!strchr(library, ' '))
        return copy_string(library);
    OWNED char *folder = path_directory(library);
    SCOPED(string_list) folders = {0};
    string_list_split(&folders, environment_get(environment, "LD_LIBRARY_PATH"), ":");
    /* Last, so that the program still finds its own libraries first. */
    if (string_list_find(&folders, folder) < 0)
        append_entry(environment, "LD_LIBRARY_PATH", folder);
    return copy_string(LIBRARY_NAME);
}

bool handover_preload(struct string_list *environment, struct problems *problems)
{
    OWNED char *library = installed_library(problems),
               *name = library ? loadable_name(environment, library, problems) : NULL;
    if (!name)
        return false;
    SCOPED(string_list) before = {0};
    string_list_split(&before, environment_get(environment, "LD_PRELOAD"), " :");
    environment_set(environment, "LD_PRELOAD", NULL);
    for (size_t i = 0; i < before.count; i++)
        if (strncmp(path_name(before.items[i]), LIBRARY_NAME, strlen(LIBRARY_NAME)) != 0)
            append_entry(environment, "LD_PRELOAD", before.items[i]);
    /* Last, because a sanitizer's runtime insists on being first. */
    append_entry(environment, "LD_PRELOAD", name);
    make_room(environment);
    return true;
}

char *handover_encode(const char *text)
{
    struct text encoded = {0};
    percent_encode(&encoded, text, "_-+=.,/@");
    return text_release(&encoded);
}

static bool is_our_entry(const char *entry)
{
    return strncmp(entry, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0 && strchr(entry, '=');
}

/* Left with the launcher, a misspelt one would make every rank repeat the warning about it. */
void handover_rank_prefix(const struct string_list *environment, struct string_list *prefix, struct string_list *rest)
{
    string_list_take(prefix, installed_command());
    string_list_add(prefix, "run");
    string_list_add(prefix, RANK_MARKER);
    for (size_t i = 0; i < environment->count; i++)
        if (is_our_entry(environment->items[i]))
            string_list_take(prefix, handover_encode(environment->items[i]));
        else
            string_list_add(rest, environment->items[i]);
}

int handover_become_rank(char *const *words, struct problems *problems)
{
    for (; *words && is_our_entry(*words); words++) {
        percent_decode(*words);
        putenv(*words);
    }
    if (!*words) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "the launcher gave this rank no program to run");
        return EXIT_LAUNCHER_FAILED;
    }
    SCOPED(string_list) environment = environment_copy();
    if (!handover_preload(&environment, problems))
        return EXIT_LAUNCHER_FAILED;

    const char *launchers_path = getenv("OMPI_exec_path"); /* mpirun --path */
    OWNED char *path = launchers_path ? program_find_in(launchers_path, words[0]) : NULL;
    if (!path)
        path = program_find(words[0], SEARCH_PATH_THEN_HERE);
    return become_program((struct program_call){path ? path : words[0], words, environment.items}, problems);
}
