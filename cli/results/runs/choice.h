/* Which process folders make up a result: each process once, and of several runs of one command the newest. */
#pragma once

#include "cli/results/runs/folder.h"

struct settings;

enum runs { RUNS_NEWEST, RUNS_ALL };

/* What --runs says. `settings` may be NULL. */
enum runs runs_asked_for(const struct settings *settings);

/* As output_folder_read(), with a warning of what is left out. */
bool output_folder_choose(struct output_folder *folder, const char *const *paths, size_t path_count, enum runs runs,
                          struct problems *problems);

/* All that was found, chosen or not. */
const struct output_folder *output_folder_whole(const struct output_folder *folder);
