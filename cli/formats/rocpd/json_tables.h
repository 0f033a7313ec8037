/* rocprofv3's JSON as tables. Its records refer to names that may come before or after them, and a dispatch's times and
 * counts lie far apart, so they are joined on disk and not in memory. */
#pragma once

#include "cli/formats/rocpd/database.h"

/* By the first bytes. */
bool is_json(const struct window *window);
bool is_rocprofv3_json(const struct window *window);

/* Fills a scratch database for json_layout from a window on the start of the file, or says what else the file is. */
bool json_tables_load(struct database *database, struct window *window);
