/* A verdict for a terminal, a pull request and a CI server. */
#pragma once

#include "cli/analysis/check/verdict.h"
#include "cli/render/render.h"

/* For text and Markdown; and for XML, as JUnit has it. */
void show_verdict(struct renderer *out, const struct verdict *verdict);
