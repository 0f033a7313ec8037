/* What the library prints. In a job only the first selected rank speaks, unless another loses rows; the others'
 * warnings are in their process.json, and pmctap merge prints each once. A process that has launched nothing
 * prints nothing, unless it counts over the whole run. For the writer thread. */
#pragma once

#include "preload/own_folder.h"

/* Start from {0}. */
struct messages {
    size_t problems_seen;
    struct string_list printed;
};

void messages_print_news(struct messages *messages, struct recording *recording);

/* The one line at the end. `save_error` is why process.json could not be written, or 0. */
void messages_print_summary(struct recording *recording, const struct folder *folder, int save_error);

/* Holds the line back until the process shows that it would have had rows. */
void messages_print_no_folder(struct recording *recording, const char *root, int error);

/* Takes over the reason why this process records nothing, to be printed once it launches or makes a queue. Any thread.
 */
void messages_hold(char *text);
void messages_print_held(void);
