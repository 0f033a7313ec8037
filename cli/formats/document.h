/* YAML and JSON as one kind of tree, so that one walker serves both. */
#pragma once

#include <jansson.h>

#include "common/problems.h"

/* Both return NULL after a PROBLEM_MISTAKE with the line. YAML's scalars are all strings, or null. */
json_t *document_from_yaml(const char *text, const char *path, struct problems *problems);
json_t *document_from_json(const char *text, const char *path, struct problems *problems);

/* The member of that name in any letter case; NULL if there is none, it is null, or `object` is no object. */
json_t *document_member(const json_t *object, const char *name);

/* A string or whole number, or all those in lists, joined by blanks. NULL for anything else, and for more than
 * 1 MiB. The caller frees it. */
char *document_words(const json_t *value);
