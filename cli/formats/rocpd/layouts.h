/* The ways in which a database holds rocprofv3's records, each as queries that give the same columns. */
#pragma once

#include "cli/formats/rocpd/database.h"

enum { QUERY_KERNELS, QUERY_COPIES, QUERY_SPANS, QUERY_COUNT };

/* The columns that each query starts with. `owner` is owner(guid, pid), a function of the reader's. */
enum { PROCESS_OWNER, PROCESS_PID, PROCESS_COMMAND, PROCESS_HOST, PROCESS_ENVIRONMENT, PROCESS_EXTDATA };
enum { AGENT_OWNER, AGENT_ID, AGENT_INDEX, AGENT_ARCH, AGENT_PRODUCT, AGENT_JSON };
/* After these come numbers, which are called as in a CSV. `scope` and `item` lead to the record's counts. */
enum { ROW_OWNER, ROW_CATEGORY, ROW_NAME, ROW_EVENT_EXTDATA, ROW_EXTDATA, ROW_SCOPE, ROW_ITEM, ROW_FIRST_NUMBER };

struct database_layout {
    const char *result;           /* what own_put_result() wrote, if anything */
    const char *processes, *gpus; /* with the columns above */
    const char *records[QUERY_COUNT];
    const char *counts; /* scope, item, name, value and extdata, for each instance of a counter */
};

/* The tables of one recording. A merged database has several. */
struct database_part {
    const struct database_layout *layout;
    struct table_names names;
};

/* Of the tables that json_tables_load() fills. */
extern const struct database_layout json_layout;

/* Finds the parts of a rocpd database, or says what else it is. The caller frees `parts`. */
bool database_find_parts(struct database *database, struct database_part **parts, size_t *count);
