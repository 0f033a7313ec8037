/* What pmctap diagnose shares with pmctap-mpirun --diagnose. */
#pragma once

#include "cli/options/command.h"

/* They go on to pmctap report. */
// clang-format off
#define DIAGNOSE_OPTIONS                                                                                               \
    {.name = "html", .argument = "FILE", .help = "Also write the report as a page with charts, which works offline"},  \
    {.name = "format", .argument = "text|csv|json|markdown", .help = "How to print the report (default: text)"},       \
    {.name = "all", .help = "Leave no group, counter or finding out of the report"}
// clang-format on

/* Like profile. */
int profile_and_report(struct invocation *invocation, bool is_job);
