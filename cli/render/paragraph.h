/* Text for a terminal of 80 columns. */
#pragma once

#include <stdio.h>

/* Prints `text` indented, broken at blanks and made printable. */
void print_paragraph(FILE *out, int indent, const char *text);

/* The same, where the first line's indent is already filled. */
void print_hanging_paragraph(FILE *out, int indent, const char *text);
