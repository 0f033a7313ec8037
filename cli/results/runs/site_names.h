/* Names for a folder's call sites. Those that earlier merges found outlive the binaries that they came from. */
#pragma once

#include "cli/results/runs/folder.h"

struct site_names;

struct site_names *site_names_create(const struct output_folder *folder);
void site_names_destroy(struct site_names *names);

/* As symbolizer_name(). */
const char *site_names_find(struct site_names *names, const char *cell, struct problems *problems);
