/* Sees to it that the file in which a replacement grows does not outlive the command. Main thread only. */
#pragma once

#include "common/files.h"

/* Like replacement_begin and replacement_end. In between, a signal that ends the process removes the file first. */
bool temporary_begin(struct replacement *replacement, const char *path);
bool temporary_end(struct replacement *replacement, bool keep);

/* Removes those that writers of `path` left when they were killed outright. */
void temporary_remove_abandoned(const char *path);
