/* Where in the program a launch came from. */
#pragma once

#include <stdbool.h>

struct problems;

/* Loads libunwind privately. Call it once, before any capture. Returns false, with a warning, if stacks cannot be
 * walked. */
bool call_sites_start(struct problems *problems);

/* The Call_Site cell (record/fields.h) for the calling thread's innermost frames outside pmctap and HIP, or
 * NULL. The text lives as long as the process. Any thread. Once a stack has been seen, this allocates nothing and makes
 * no system call. Preserves errno. */
const char *call_site_capture(void);
