#include "common/problems.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/string_map.h"
#include "common/text.h"

void problems_put(struct problems *problems, const struct problem *problem)
{
    if (!problems)
        return;
    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *known = &problems->items[i];
        if (same_string(known->subject, problem->subject) && strcmp(known->text, problem->text) == 0)
            return;
    }
    struct problem copy = *problem;
    copy.subject = problem->subject ? copy_string(problem->subject) : NULL;
    copy.text = copy_string(problem->text);
    *APPEND(problems->items, problems->count) = copy;
}

void problems_add(struct problems *problems, enum severity severity, const char *subject, const char *format, ...)
{
    if (!problems)
        return;
    SCOPED(text) text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    problems_put(problems, &(struct problem){severity, CAUSE_OTHER, (char *)subject, (char *)text_string(&text)});
}

bool problems_any(const struct problems *problems, enum severity severity)
{
    for (size_t i = 0; i < problems->count; i++) {
        if (problems->items[i].severity >= severity)
            return true;
    }
    return false;
}

void problems_print(const struct problems *problems, enum severity severity)
{
    SCOPED(string_map) printed = {0};
    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->items[i];
        bool is_new = false;
        if (problem->severity >= severity)
            string_map_insert(&printed, problem->text, strlen(problem->text), &is_new);
        if (is_new)
            message("%s", problem->text);
    }
}

void problems_destroy(struct problems *problems)
{
    for (size_t i = 0; i < problems->count; i++) {
        free(problems->items[i].subject);
        free(problems->items[i].text);
    }
    free(problems->items);
    *problems = (struct problems){0};
}

static atomic_int patience = -1;

void message_limit_wait(int milliseconds)
{
    patience = milliseconds;
}

/* Also false for a pipe that has lost its reader, where a write would raise SIGPIPE. */
static bool standard_error_has_room(void)
{
    static atomic_bool is_stuck;
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    int ready;
    while ((ready = poll(&output, 1, is_stuck ? 0 : patience)) < 0 && errno == EINTR)
        continue;
    is_stuck = ready == 0;
    return output.revents == POLLOUT;
}

static void write_line(const char *line)
{
    /* Room in a pipe means room for this much. */
    size_t most = patience < 0 ? strlen(line) : PIPE_BUF;
    for (size_t piece; (piece = strnlen(line, most)) > 0; line += piece)
        if ((patience >= 0 && !standard_error_has_room()) || write_all(STDERR_FILENO, line, piece) < piece)
            return;
}

void message(const char *format, ...)
{
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    char *printable = format_printable(format, arguments);
    va_end(arguments);

    char *line = format_string("pmctap: %s\n", printable);
    write_line(line);
    free(line);
    free(printable);
    errno = saved_errno;
}
