/* Reads the samples of pmctap's own --pc-sampling. */
#pragma once

#include "cli/extras/instructions/pc_profile.h"

/* Whether `path` is an output folder, or one process's, in which something was sampled. */
bool has_own_samples(const char *path);

bool own_samples_read(struct pc_profile *profile, const char *path, const struct settings *settings,
                      struct problems *problems);
