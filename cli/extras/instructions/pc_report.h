/* pmctap report --by pc. */
#pragma once

#include "common/settings.h"

struct pc_request {
    const char *path;   /* a trace, a file of samples, or a folder that rocprofv3 wrote */
    const char *format; /* text, markdown, csv or json */
    bool shows_all;
    const struct settings *settings;
};

/* Writes to standard output. */
bool pc_report(const struct pc_request *request, struct problems *problems);
