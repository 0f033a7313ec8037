/* Turns the library's Call_Site cells into function, file and line. Reads local files only. One thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct problems;
struct symbolizer;

/* How much a name that symbolizer_name() gave says. */
enum site_detail { SITE_ADDRESS, SITE_FUNCTION, SITE_LINE };
enum site_detail site_detail(const char *name);

struct symbolizer *symbolizer_create(void);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* The innermost frame of `cell` that is the program's own, as "solve(int) at /src/solver.hip:42". Without line tables
 * that is "solve(int) (app+0x1a2b)", and without the module "app+0x1a2b". Text that is no raw cell (an empty one, one
 * already named) comes back as it is. The result lives as long as the symbolizer, and a repeated cell costs one
 * look-up. A module that is missing or has been rebuilt adds one note to `problems`, which may be NULL. */
const char *symbolizer_name(struct symbolizer *symbolizer, const char *cell, struct problems *problems);

/* An ELF file by itself, such as a GPU's code object. NULL if `path` is none. Addresses are the file's own. */
struct binary *binary_open_any(const char *path);
void binary_close(struct binary *binary);

/* The innermost line at `address` that is not in HIP's headers, as "/src/solver.hip:42", or "". The caller frees it. */
char *binary_line(struct binary *binary, uint64_t address);

/* Copies up to `size` bytes of its code, and returns how many. */
size_t binary_read(const struct binary *binary, uint64_t address, void *bytes, size_t size);
