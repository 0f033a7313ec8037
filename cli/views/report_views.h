/* The forms in which a report is written. docs/report.md describes them. */
#pragma once

#include "cli/analysis/report/summary.h"
#include "cli/files/output_file.h"
#include "writers/json.h"

struct presentation {
    const struct report *report;
    const struct report *baseline; /* or NULL */
    bool shows_all;                /* where people read it: no limit on groups, figures and findings */
    struct output_file *output;
};

void write_text(const struct presentation *presentation);
void write_markdown(const struct presentation *presentation);
void write_csv(const struct presentation *presentation);
void write_json(const struct presentation *presentation);
void write_html(const struct presentation *presentation);

/* The members of the JSON form, which the page shares. Groups end once they have taken `byte_limit`. */
void put_report(struct json_writer *json, const struct report *report, struct output_file *output, size_t byte_limit);
