/* The findings that no formula can state. */
#pragma once

#include "cli/analysis/report/findings.h"
#include "cli/analysis/report/rulebook.h"

struct detector {
    const char *kind;
    bool is_of_whole_run;
    /* Returns whether the result can decide it. If it is there, sets the finding's text, value and perhaps saving. */
    bool (*detect)(struct subject *subject, struct finding *finding);
};

/* NULL if there is none. */
const struct detector *detector_find(const char *kind);
