/* rocprofv3's CSVs: counter_collection.csv, a trace for each kind of record, and their statistics. */
#pragma once

#include "cli/formats/formats.h"

/* What rocprofv3 calls one kind of record. All are NULL for a kind that it lacks. */
struct rocprofv3_domain {
    const char *name;      /* in statistics: "HIP_API" */
    const char *row_kind;  /* the first cell of a row of its trace */
    const char *file_stem; /* before "_trace.csv" and "_stats.csv" */
};

extern const struct rocprofv3_domain rocprofv3_domains[RECORD_KIND_COUNT];
/* The kinds that it has, as it lists them, up to RECORD_KIND_COUNT. */
extern const enum record_kind rocprofv3_order[];

/* A sink's style, for one that stands in for rocprofv3. Without one, a GPU is "Agent" and its GPU_ID. */
struct rocprofv3_style {
    struct string_list agents; /* by GPU_ID */
    const char *host_agent;
};

/* A record's name as rocprofv3 spells it. The caller frees it. */
char *rocprofv3_name(enum record_kind kind, const char *name);

/* The trace of one kind. It has this in the place of a begin(). */
extern const struct format rocprofv3_domain_format;
void *rocprofv3_trace_begin(struct record_sink *sink, enum record_kind kind);
