/* The vgpu command: puts the virtual GPU into the environment and runs a program there. */
#include "tests/vgpu/setup.h"

#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };
enum {
    OPTION_ARCH,
    OPTION_GPUS,
    OPTION_COUNTERS,
    OPTION_SKIP_KERNELS,
    OPTION_KERNEL_NS,
    OPTION_MISCOUNT,
    OPTION_DISPATCH_LOG,
    OPTION_PRINT_ENV,
    OPTION_HELP
};

static const struct option options[] = {
    {"arch", required_argument, NULL, OPTION_ARCH},
    {"gpus", required_argument, NULL, OPTION_GPUS},
    {"counters", required_argument, NULL, OPTION_COUNTERS},
    {"skip-kernels", no_argument, NULL, OPTION_SKIP_KERNELS},
    {"kernel-ns", required_argument, NULL, OPTION_KERNEL_NS},
    {"miscount", required_argument, NULL, OPTION_MISCOUNT},
    {"dispatch-log", required_argument, NULL, OPTION_DISPATCH_LOG},
    {"print-env", no_argument, NULL, OPTION_PRINT_ENV},
    {"help", no_argument, NULL, OPTION_HELP},
    {0},
};

static const char *const variables[] = {
    [OPTION_ARCH] = SETUP_ARCH,
    [OPTION_GPUS] = SETUP_GPUS,
    [OPTION_COUNTERS] = SETUP_COUNTERS,
    [OPTION_SKIP_KERNELS] = SETUP_SKIP_KERNELS,
    [OPTION_KERNEL_NS] = SETUP_KERNEL_NS,
    [OPTION_MISCOUNT] = SETUP_MISCOUNT,
    [OPTION_DISPATCH_LOG] = SETUP_DISPATCH_LOG,
    "LD_PRELOAD",
    "LD_LIBRARY_PATH",
};

static const char usage[] =
    "Usage: vgpu [options] -- COMMAND [ARGUMENTS]\n"
    "Runs COMMAND with a virtual AMD GPU under the real HIP and HSA runtimes.\n\n"
    "  --arch LIST        " SETUP_ARCH_VALUES "\n"
    "                     (default: gfx908); a list is dealt out to the GPUs in turn\n"
    "  --gpus N           1 to 8 (default: as many as --arch lists)\n"
    "  --counters MODE    model (default): from what kernels execute; fingerprint: a value unique to each counter\n"
    "  --skip-kernels     complete the program's kernels without running them\n"
    "  --kernel-ns N      make each of the program's kernels last at least N nanoseconds\n"
    "  --miscount BLOCK   make the counters of a block, such as SQ or TCC, or of all, read half of their counts\n"
    "  --dispatch-log FILE  append a line for each kernel dispatch: pid, GPU, queue, grid, origin and name\n"
    "  --print-env        print the variables, one NAME=VALUE a line, and run nothing\n";

static _Noreturn void fail(const char *text)
{
    fprintf(stderr, "vgpu: %s\n", text);
    exit(EXIT_OWN_FAILURE);
}

/* Resolves a path given from the folder of this program. */
static void find_beside_program(const char *relative, char resolved[PATH_MAX])
{
    char program[PATH_MAX];
    char *path;
    if (!realpath("/proc/self/exe", program))
        fail("cannot tell where this program is; is /proc mounted?");
    *strrchr(program, '/') = '\0';
    if (asprintf(&path, "%s/%s", program, relative) < 0 || !realpath(path, resolved))
        fail("the virtual GPU's libraries are missing; build the target vgpu");
    free(path);
}

/* Returns `prefix`, `list` and, unless the list has it already, `item`. */
static char *with_item(const char *prefix, const char *list, const char *item)
{
    bool listed = false;
    for (const char *at = strstr(list, item); at && !listed; at = strstr(at + 1, item))
        listed = (at == list || strchr(": ", at[-1])) && strchr(": ", at[strlen(item)]);
    char *joined;
    if (asprintf(&joined, "%s%s%s%s", prefix, list, *list && !listed ? ":" : "", listed ? "" : item) < 0)
        fail("out of memory");
    return joined;
}

static void append_to_variable(const char *name, const char *item)
{
    const char *list = getenv(name);
    char *joined = with_item("", list ? list : "", item);
    setenv(name, joined, 1);
    free(joined);
}

/* `env LD_PRELOAD=...` would otherwise take the GPU away again. */
static void keep_preloaded(char **command, const char *library)
{
    static const char assignment[] = "LD_PRELOAD=";
    for (char **word = command + 1; *word; word++) {
        bool is_script = fnmatch("-*c", word[-1], 0) == 0;
        if (!is_script && strncmp(*word, assignment, strlen(assignment)) == 0)
            *word = with_item(assignment, *word + strlen(assignment), library);
    }
}

/* By its full path, since the command may change its folder. */
static void set_dispatch_log(const char *path)
{
    char resolved[PATH_MAX];
    FILE *file = fopen(path, "a");
    if (!file || fclose(file) != 0 || !realpath(path, resolved)) {
        fprintf(stderr, "vgpu: --dispatch-log cannot write %s: %s\n", path, strerror(errno));
        exit(EXIT_OWN_FAILURE);
    }
    setenv(SETUP_DISPATCH_LOG, resolved, 1);
}

static int print_variables(void)
{
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i]);
        if (value)
            printf("%s=%s\n", variables[i], value);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    bool print_only = false;
    for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
        if (option == OPTION_HELP)
            return fputs(usage, stdout) == EOF;
        if (option == OPTION_PRINT_ENV)
            print_only = true;
        else if (option == OPTION_DISPATCH_LOG)
            set_dispatch_log(optarg);
        else if (option < OPTION_DISPATCH_LOG)
            setenv(variables[option], option == OPTION_SKIP_KERNELS ? "1" : optarg, 1);
        else
            fail("see vgpu --help");
    }
    struct setup setup;
    const char *mistake = setup_read(&setup);
    if (mistake)
        fail(mistake);

    char library[PATH_MAX];
    char folder[PATH_MAX];
    find_beside_program("../lib/vgpu/libvgpu.so", library);
    find_beside_program("../lib/vgpu", folder);
    append_to_variable("LD_PRELOAD", library);
    append_to_variable("LD_LIBRARY_PATH", folder);
    if (print_only)
        return print_variables();

    char **command = argv + optind;
    if (!*command)
        fail("no command to run; see vgpu --help");
    keep_preloaded(command, library);
    execvp(*command, command);
    int error = errno;
    fprintf(stderr, "vgpu: cannot run %s: %s\n", *command, strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
