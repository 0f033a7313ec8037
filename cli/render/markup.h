/* Users' text in Markdown and XML, where it stays text. Control characters are written as text_append_printable does.
 */
#pragma once

#include "common/text.h"

/* Also keeps addresses from becoming links. */
void markdown_append_text(struct text *out, const char *string);

/* For an element's content, or an attribute in double quotes. */
void xml_append_text(struct text *out, const char *string);
