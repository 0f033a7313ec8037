/* What is installed beside the commands and made from their tables. */
#pragma once

#include "cli/options/options.h"
#include "common/text.h"

/* "pmctap-run". The caller frees it. */
char *man_page_name(const struct command *command);

void man_page_of_command(struct text *out, const struct command *command);

/* pmctap(1): the commands, and the library's variables. */
void man_page_of_overview(struct text *out);

void bash_completion(struct text *out);
