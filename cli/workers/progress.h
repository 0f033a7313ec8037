/* One line on standard error that says how far a long step is, if that is a terminal. Main thread only. */
#pragma once

#include <stdint.h>

/* `total` is in rows, and 0 if unknown. */
void progress_begin(const char *doing, uint64_t total);
/* The same for a step that counts something else, such as "folders". */
void progress_begin_counting(const char *doing, uint64_t total, const char *unit);
/* Cheap enough for every row. */
void progress_add(uint64_t rows);
/* Takes the line away. Call it before anything else is printed. */
void progress_end(void);

/* For good: for a worker, for --quiet, and for a command whose output goes to the terminal as it reads. */
void progress_forbid(void);
