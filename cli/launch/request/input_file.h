/* The input files of rocprof (.txt, .xml) and rocprofv3 (.txt, .yaml, .yml, .json). */
#pragma once

#include "counters/plan/request.h"

/* Adds the file's jobs and names to a request that is being built. */
void input_file_read(struct request *request, const char *path, struct problems *problems);

/* The same for a text from text_file.h. The form follows from the ending of `path`, or else from the text. */
void input_file_parse(struct request *request, const char *text, const char *path, struct problems *problems);

/* rocprofv3's range of iterations, in which brackets, commas and blanks only separate, as a SET. The caller frees it.
 */
char *set_from_iteration_range(const char *text);
