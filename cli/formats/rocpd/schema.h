/* The tables and views of rocpd's schema 3.0.0, which is that of ROCm 7.0 and which the later ones extend. */
#pragma once

#include "common/text.h"

#define ROCPD_SCHEMA_VERSION "3.0.0"

/* Appends the SQL that makes an empty database. Its tables' names end in `suffix`, and its views' do not. */
void rocpd_append_schema(struct text *sql, const char *guid, const char *suffix);
