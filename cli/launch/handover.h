/* Gets the library and its settings to the program.
 *
 * A local program inherits them, in a copy of the command's environment. In a job they ride on the launcher's command
 * line, as
 *     mpirun -n 4 /path/to/pmctap run @rank PMCTAP_OUTPUT=... PROGRAM
 * and each rank sets itself up and becomes the program. That needs no launcher's way of forwarding variables, keeps
 * whatever LD_PRELOAD the rank was given, and leaves the launcher and its daemons alone. */
#pragma once

#include "common/problems.h"
#include "common/settings.h"
#include "common/string_list.h"

#define RANK_MARKER "@rank"
#define LIBRARY_NAME "libpmctap.so"

/* The pmctap command itself, with links resolved, wherever it was installed or moved to. The caller frees it. */
char *installed_command(void);
/* Likewise the library, in lib or lib64 beside the command's folder; or NULL, with a problem. */
char *installed_library(struct problems *problems);

/* This process's variables, as NAME=VALUE. */
struct string_list environment_copy(void);
/* "" if it is not set. */
const char *environment_get(const struct string_list *environment, const char *variable);

/* Makes the PMCTAP_ variables say what `settings` say, less those that are for launchers only. */
void handover_set_variables(struct string_list *environment, const struct settings *settings);

/* Adds the library to LD_PRELOAD, after what is there and in place of any other pmctap, and sets these two variables.
 * The loader cannot take every path: one with a blank goes by its bare name through LD_LIBRARY_PATH, and one with a
 * colon, semicolon or dollar sign by a link. */
#define SANITIZER_VARIABLE "ASAN_OPTIONS"
#define LINKER_VARIABLE "GLIBC_TUNABLES"
bool handover_preload(struct string_list *environment, struct problems *problems);

/* Adds the words that go before each program of a job, with all PMCTAP_ variables. The `rest` are the launcher's. */
void handover_rank_prefix(const struct string_list *environment, struct string_list *prefix, struct string_list *rest);

/* The rank's side, from the words after RANK_MARKER, which become a part of the environment. Returns only on failure,
 * with the status to exit with. */
int handover_become_rank(char *const *words, struct problems *problems);

/* Writes as %XX whatever a launcher, or a careless script around one, might split or expand. The caller frees it. */
char *handover_encode(const char *text);
