/* A request as the value of PMCTAP_REQUEST, in which a launcher hands it to the library of the same release.
 *
 * Records are joined by ',' and their fields by '+'. Within a field, all but letters, digits and "_.:-" is written
 * as %XX, so that no shell or MPI launcher finds anything to interpret. */
#pragma once

#include "counters/plan/request.h"

/* Linux starts no program that has a longer variable. */
enum { REQUEST_TEXT_LIMIT = 128 * 1024 - 64 };

/* Of the request's definitions it holds only those that its names need. The caller frees it. */
char *request_text_create(const struct request *request);

/* Fills an empty request. Stops with a PROBLEM_MISTAKE at what request_text_create cannot have written. */
void request_text_parse(struct request *request, const char *text, struct problems *problems);
