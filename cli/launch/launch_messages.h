/* How the launchers speak: as they go, so that a warning comes before the run that it is about. */
#pragma once

#include "common/problems.h"
#include "common/settings.h"

/* Prints the problems, without the notes under --quiet, and empties the list. Returns whether none was a mistake. */
static inline bool problems_report(struct problems *problems, const struct settings *settings)
{
    bool is_fine = !problems_any(problems, PROBLEM_MISTAKE);
    problems_print(problems, settings_flag(settings, SETTING_QUIET) ? PROBLEM_WARNING : PROBLEM_NOTE);
    problems_destroy(problems);
    return is_fine;
}
