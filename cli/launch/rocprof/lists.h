/* rocprof's --list-basic and --list-derived. */
#pragma once

#include "cli/launch/rocprof/flags.h"

/* Prints the list that `flags` ask for, for each visible GPU. */
void rocprof_print_list(const struct rocprof_flags *flags, struct problems *problems);
