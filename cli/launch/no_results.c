#include "cli/launch/no_results.h"

#include "cli/launch/request/visible_gpus.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/settings.h"
#include "common/sysfs.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

static char *describe_move(const struct output_claim *output)
{
    OWNED char *link = format_string("/proc/self/fd/%d", output->lock);
    OWNED char *held = realpath(link, NULL), *named = realpath(output->folder, NULL);
    if (held && !same_string(held, named))
        return format_string("it was moved during the run; pmctap merge %s joins the rows that went with it", held);
    if (!held && access(link, F_OK) == 0)
        return copy_string("it was removed during the run; run again, and leave it in place");
    return NULL;
}

static char *describe_full_disk(const struct output_claim *output)
{
    struct statvfs disk;
    bool is_full = fstatvfs(output->lock, &disk) == 0 &&
                   ((disk.f_blocks > 0 && disk.f_bavail == 0) || (disk.f_files > 0 && disk.f_favail == 0));
    return is_full ? copy_string("its disk is full; free some space, or choose another folder with -o") : NULL;
}

/* Another process of the run is known by the variable that it has inherited. */
static char *describe_background(const char *run_id)
{
    enum { ENVIRONMENT_LIMIT = 1 << 22 };
    OWNED char *entry = format_string("%s=%s", setting_specs[SETTING_RUN_ID].variable, run_id);
    SCOPED(string_list) processes = sysfs_entries("/proc", "[0-9]*");
    for (size_t i = 0; i < processes.count; i++) {
        OWNED char *path = path_join(processes.items[i], "environ");
        SCOPED(text) variables = {0};
        if (read_file(path, ENVIRONMENT_LIMIT, &variables) &&
            memmem(variables.bytes, variables.length, entry, strlen(entry) + 1))
            return format_string("the program has left process %s running in the background, whose rows may "
                                 "yet come; run pmctap merge once it has ended, or have the program wait for it",
                                 path_name(processes.items[i]));
    }
    return NULL;
}

static const char *linking_obstacle(int file)
{
    Elf64_Ehdr header;
    if (pread(file, &header, sizeof header, 0) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is a 32-bit program, which cannot load pmctap's library; build it for 64 bits";
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        off_t offset = (off_t)(header.e_phoff + (Elf64_Off)i * header.e_phentsize);
        if (pread(file, &segment, sizeof segment, offset) != sizeof segment || segment.p_type == PT_INTERP)
            return NULL;
    }
    return "is linked statically, so no library can be preloaded into it; link it without -static";
}

static bool gains_privileges(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Why the loader will not preload pmctap into the program at `path` and what to do, worded to follow its name; or NULL
 * if nothing speaks against it. */
static const char *preload_obstacle(const char *path)
{
    if (gains_privileges(path))
        return "is set-uid or set-gid or has capabilities, so the loader ignores LD_PRELOAD for it; profile a plain "
               "copy of it";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    const char *obstacle = linking_obstacle(file);
    close(file);
    return obstacle;
}

static void describe_unused(const struct target *target, const struct settings *settings, struct text *cause)
{
    SCOPED(visible_gpus) gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
    if (settings->given[SETTING_RANKS] && target->is_job)
        text_format(cause, "has no rank among --ranks %s, or ", settings->given[SETTING_RANKS]);
    text_append(cause, "used neither a GPU (HIP or HSA) nor MPI");
    if (target->is_job)
        text_append(cause, ", or its nodes do not share the output folder with this one");
    else if (gpus.count > 0)
        text_append(cause, ", or cleared LD_PRELOAD for the process that did");
    else
        text_append(cause, "; no AMD GPU is visible here (see pmctap doctor)");
    if (!settings->given[SETTING_RUN_COUNTERS])
        text_append(cause, ". pmctap run --run-counters counts CPU events in any program");
}

static void blame_program(const struct target *target, const struct settings *settings, struct ending ending,
                          struct problems *problems)
{
    const char *program = target->words[target->is_job ? target->job.programs[0] : 0];
    OWNED char *path = program_find(program, target->is_job ? SEARCH_PATH_THEN_HERE : target->search);
    const char *obstacle = path ? preload_obstacle(path) : NULL;
    SCOPED(text) cause = {0};
    if (obstacle) {
        text_format(&cause, "%s %s", program, obstacle);
    } else if (ending.status != 0) {
        OWNED char *how = ending_describe(ending);
        text_format(&cause, "%s %s before it had used a GPU or MPI", target->is_job ? "the job" : program, how);
    } else {
        text_format(&cause, "%s ", program);
        describe_unused(target, settings, &cause);
    }
    problems_add(problems, PROBLEM_WARNING, NULL, "no results: %s", text_string(&cause));
}

void explain_no_results(const struct target *target, const struct output_claim *output, const struct settings *settings,
                        struct ending ending, struct problems *problems)
{
    OWNED char *cause = output && output->folder ? describe_move(output) : NULL;
    cause = cause || !output ? cause : describe_full_disk(output);
    cause = cause || !output ? cause : describe_background(settings->given[SETTING_RUN_ID]);
    if (cause)
        problems_add(problems, PROBLEM_WARNING, NULL, "no results in %s: %s",
                     output->folder ? output->folder : output->pattern, cause);
    else
        blame_program(target, settings, ending, problems);
}
