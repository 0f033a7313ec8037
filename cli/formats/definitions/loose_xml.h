/* The tags of rocprof's ".xml" files, which no XML parser takes: they have # comments, #include lines, values without
 * quotes and several roots. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/problems.h"
#include "common/string_list.h"

enum xml_item_kind { XML_OPENING, XML_CLOSING, XML_INCLUDE, XML_STRAY_TEXT };

struct xml_item {
    enum xml_item_kind kind;
    unsigned line;
    char *name;                    /* of the tag or the included file */
    struct string_list attributes; /* names and values in turn */
    bool closes_itself;
};

/* Start from {.at = text, .path = path, .line = 1, .problems = problems}, and end with xml_scanner_destroy. */
struct xml_scanner {
    const char *at;
    const char *path;
    unsigned line;
    struct problems *problems;
    bool has_failed;
    struct xml_item item;
};

/* Valid until the next call. NULL at the end, and after a PROBLEM_MISTAKE. */
const struct xml_item *xml_scanner_next(struct xml_scanner *scanner);
void xml_scanner_destroy(struct xml_scanner *scanner);

/* The attribute's value, or NULL. Letter case does not matter. */
const char *xml_attribute(const struct xml_item *item, const char *name);
