/* The tables of metrics and counters per dispatch, for people. */
#pragma once

#include "cli/render/printer.h"
#include "cli/views/report_views.h"

/* Sets the first groups side by side or, with a baseline, each beside its counterpart. */
void print_figure_tables(const struct printer *printer, const struct presentation *presentation);
