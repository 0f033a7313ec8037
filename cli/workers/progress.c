#include "cli/workers/progress.h"

#include "common/clock.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_SHOWN_AFTER (2 * SECOND)
#define SHOWN_EVERY (250 * MILLISECOND)
#define CLEAR_LINE "\r\033[K"

enum { ROWS_BETWEEN_LOOKS = 256, PERCENT = 100 };

static struct {
    const char *doing; /* NULL if nothing is to be shown */
    const char *unit;
    uint64_t done, total, next_look, due_ns;
    bool is_shown, is_forbidden;
} step;

void progress_begin(const char *doing, uint64_t total)
{
    progress_begin_counting(doing, total, "rows");
}

void progress_begin_counting(const char *doing, uint64_t total, const char *unit)
{
    progress_end();
    bool has_terminal = !step.is_forbidden && isatty(STDERR_FILENO) && !same_string(getenv("TERM"), "dumb");
    step.doing = has_terminal ? doing : NULL;
    step.total = total;
    step.unit = unit;
    step.done = step.next_look = 0;
    step.due_ns = clock_now() + FIRST_SHOWN_AFTER;
}

void progress_add(uint64_t rows)
{
    step.done += rows;
    if (!step.doing || step.done < step.next_look)
        return;
    step.next_look = step.done + ROWS_BETWEEN_LOOKS;
    if (clock_now() < step.due_ns || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    step.due_ns = clock_now() + SHOWN_EVERY;
    step.is_shown = true;
    if (step.total > 0 && step.done <= step.total)
        fprintf(stderr, CLEAR_LINE "pmctap: %s: %" PRIu64 "%% of %" PRIu64 " %s", step.doing,
                step.done * PERCENT / step.total, step.total, step.unit);
    else
        fprintf(stderr, CLEAR_LINE "pmctap: %s: %" PRIu64 " %s", step.doing, step.done, step.unit);
}

void progress_end(void)
{
    if (step.is_shown)
        fputs(CLEAR_LINE, stderr);
    step.is_shown = false;
    step.doing = NULL;
}

void progress_forbid(void)
{
    step.is_forbidden = true;
    step.is_shown = false;
    step.doing = NULL;
}
