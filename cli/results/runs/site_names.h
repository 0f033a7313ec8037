/* Names for a folder's call sites. Those that earlier merges found outlive the binaries that they came from. */
#pragma once

#include "cli/results/runs/folder.h"
#include "cli/workers/wire.h"

struct site_names;

/* They are made when first asked for, and belong to the folder. */
struct site_names *site_names_of(const struct output_folder *folder);
/* What the earlier merges found. */
void site_names_wire(struct site_names *names, struct wire *wire);
void site_names_destroy(struct site_names *names);

/* As symbolizer_name(). */
const char *site_names_find(struct site_names *names, const char *cell, struct problems *problems);
