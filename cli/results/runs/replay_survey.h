/* A trial of the replay join, which finds where the runs differ. */
#pragma once

#include "cli/results/runs/survey.h"

/* Sets the survey's rows and the columns that only a join fills, and adds a gap if the passes differ. */
bool survey_replays(struct survey *survey, const struct output_folder *folder, struct problems *problems);
