/* What the columns of results mean, under the names that each tool gives them. */
#pragma once

#include "cli/formats/csv/slice.h"
#include "record/record.h"

/* Roles below NUMBER_FIELD_COUNT are the attributes. */
enum role {
    ROLE_KERNEL = NUMBER_FIELD_COUNT,
    ROLE_REGION,
    ROLE_CALL_SITE,
    ROLE_FLAGS,
    ROLE_HOST,
    ROLE_RUN,
    OWN_ROLE_COUNT, /* those above are in pmctap's tables */
    ROLE_COUNTER_NAME = OWN_ROLE_COUNT,
    ROLE_COUNTER_VALUE,
    ROLE_GRID_X,
    ROLE_GRID_Y,
    ROLE_GRID_Z,
    ROLE_WORKGROUP_X,
    ROLE_WORKGROUP_Y,
    ROLE_WORKGROUP_Z,
    ROLE_DURATION,
    ROLE_GUID,
    ROLE_CALLS,
    ROLE_TOTAL_DURATION,
    ROLE_COUNT,
    ROLE_IGNORED = ROLE_COUNT,
    ROLE_MEASURED,
};

#define ACCUMULATOR_COLUMN "SQ_ACCUM_PREV_HIRES"

/* Whatever the letter case, and with blanks, hyphens and underscores left out. A name that no tool uses for
 * anything else is ROLE_MEASURED. */
unsigned role_of_column(struct slice name);

/* Whether `name` is the first choice for its role, as Dispatch_ID is and Index is not. */
bool is_own_spelling(struct slice name, unsigned role);

/* Its name in pmctap's tables. */
const char *role_name(unsigned role);

/* The roles that stand before and after the counters in pmc_perf.csv. */
enum { LEADING_ROLE_COUNT = 17, TRAILING_ROLE_COUNT = OWN_ROLE_COUNT - LEADING_ROLE_COUNT };
extern const unsigned leading_roles[LEADING_ROLE_COUNT];
extern const unsigned trailing_roles[TRAILING_ROLE_COUNT];
