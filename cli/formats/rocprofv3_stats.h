/* rocprofv3's statistics of durations: its *_stats.csv, and the summaries that it prints. */
#pragma once

#include "cli/formats/rocprofv3.h"

/* Start from {0}. */
struct rocprofv3_stats {
    struct string_map names[RECORD_KIND_COUNT];
    unsigned kinds;   /* those that have a record */
    uint64_t untimed; /* records that are left out */
};

void rocprofv3_stats_add(struct rocprofv3_stats *stats, const struct record *record);
void rocprofv3_stats_destroy(struct rocprofv3_stats *stats);

/* A row for each name of that kind; or for RECORD_KIND_COUNT, as domain_stats.csv, one for each kind. */
void rocprofv3_stats_write(const struct rocprofv3_stats *stats, enum record_kind kind, struct text *out);

struct summary_style {
    const char *unit; /* sec, msec, usec or nsec */
    const char *indent;
};

/* One table for people, of those kinds. Its title names them if it `names_kinds`. Nothing if they have no record. */
void rocprofv3_stats_summarise(const struct rocprofv3_stats *stats, unsigned kinds, bool names_kinds,
                               struct summary_style style, struct text *out);
