/* Names for a folder's call sites. Those that earlier merges found outlive the binaries that they came from. */
#pragma once

#include "cli/results/runs/process_rows.h"

struct site_names;

/* The folder must have been surveyed, which gives `columns`. */
struct site_names *site_names_create(const struct output_folder *folder, struct join_columns *columns);
void site_names_destroy(struct site_names *names);

/* As symbolizer_name(). */
const char *site_names_find(struct site_names *names, const char *cell, struct problems *problems);
