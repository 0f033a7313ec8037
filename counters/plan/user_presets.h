/* Presets that users and sites keep in files: NAME.txt in pmctap/presets below the XDG configuration folders or the
 * installation's share/. */
#pragma once

#include "common/problems.h"
#include "common/string_list.h"
#include "counters/metrics/definitions.h"

/* Whether a word in a list of counters is the path of a preset's file. */
bool user_preset_is_path(const char *word);

/* Adds the preset that `word` names, by path or by name, under that very word. Returns whether there is such a file. */
bool user_preset_load(struct definitions *definitions, const char *word, struct problems *problems);

/* Appends the folders that are searched, the first to win first. */
void user_preset_folders(struct string_list *folders);
