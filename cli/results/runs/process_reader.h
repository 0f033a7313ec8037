/* Reads one process.json. */
#pragma once

#include "cli/results/runs/folder.h"

enum { PROCESS_JSON_BYTE_LIMIT = 16 << 20 };

/* Fills in `process`, whose path and files are set, and adds to what `folder` knows of all processes. Text that is not
 * such a file leaves the process undescribed. Returns false only for a format that is too new. */
bool process_json_parse(const char *bytes, size_t length, struct process *process, struct output_folder *folder,
                        struct problems *problems);
