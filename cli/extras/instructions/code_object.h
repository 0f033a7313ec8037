/* The copy of a code object in a result: the text and the source line of the instruction at an address. */
#pragma once

#include "common/problems.h"

#include <stdint.h>

struct code_object;

/* Never NULL. What it will not be able to say, and why, is a note in `problems`. `arch` is such as gfx90a. */
struct code_object *code_object_open(const char *path, const char *arch, struct problems *problems);
void code_object_close(struct code_object *code);

/* Each is "" where unknown. The caller frees them. */
char *code_object_instruction(struct code_object *code, uint64_t address);
char *code_object_line(struct code_object *code, uint64_t address);
