/* Where in the program a launch came from. */
#pragma once

#include <stdbool.h>

struct problems;

/* Loads libunwind privately. Call it once, before any capture. Returns false, with a warning, if stacks cannot be
 * walked. */
bool call_sites_start(struct problems *problems);

/* The Call_Site cell for the calling thread, or NULL: its line of Python, or else its innermost frames outside pmctap
 * and the runtimes (record/fields.h). The text lives as long as the process. Any thread. Once a stack has been seen,
 * this allocates nothing, and makes system calls only on the other threads of Python. Preserves errno. */
const char *call_site_capture(void);

/* Whether the calling thread has only a runtime's code on its stack, and so submits what others have launched. It looks
 * once for each thread, and can tell only after the first function, which takes the dynamic linker's lock. */
void call_sites_prepare(void);
bool call_site_is_runtimes_thread(void);
