/* Gives a run an output folder of its own, and finds its results afterwards. */
#pragma once

#include "common/problems.h"
#include "common/settings.h"
#include "common/string_list.h"

#include <stdbool.h>

struct output_claim {
    char *pattern; /* for people and for searching: as relative as the user wrote it */
    char *folder;  /* the one folder; NULL if it depends on what only the processes know, such as %r */
    bool created;
    int lock;
    /* The earlier run's results, until output_claim_settle() decides. */
    char *moved_to;
    struct string_list overwritten;
};

/* Without --output the folder is pmctap-out, and a finished run that is there moves aside to pmctap-out.N. While that
 * run is still going, the new one gets the number. A folder that was named is refused if it holds results, unless
 * --overwrite replaces them, and always while a run is using it. Nothing is deleted yet. In a job, all patterns are
 * left to the ranks. Settle and release the claim either way. */
bool output_claim(struct output_claim *claim, const struct settings *settings, bool is_job, struct problems *problems);

/* Lets go of the earlier results once the new run `has_begun`, and else puts them back. Only the first call counts. */
void output_claim_settle(struct output_claim *claim, bool has_begun, struct problems *problems);

/* Adds the folders that may hold the run's results. */
void output_claim_find(const struct output_claim *claim, const char *run_id, struct string_list *folders);

/* Removes a folder that the claim made and that stayed empty. */
void output_claim_destroy(struct output_claim *claim);

/* The same pattern for a process in any working directory. The caller frees it. */
char *output_pattern_absolute(const char *pattern);
