/* What the environment says when the process starts. Reading it opens nothing and prints nothing. */
#pragma once

#include "common/held_file.h"
#include "common/job.h"
#include "common/settings.h"
#include "intercept/callbacks.h"
#include "record/selection.h"

struct setup {
    struct settings settings; /* With paths made absolute, since the program may change its directory. */
    struct problems problems; /* Kept until the process turns out to be one that we record. */
    struct selection selection;
    struct launch_options options;
    struct job job;
    struct held_file standard_error;
    char *output_pattern;
    char *parents_run_id;
};

/* Reads it on the first call, which may come before our constructor. Any thread. */
const struct setup *setup_get(void);
