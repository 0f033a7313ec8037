/* The columns that printable UTF-8 takes in a terminal, whatever the locale; and names that fit a column and still say
 * what they stand for. Those are printable, and the caller's to free. */
#pragma once

#include <stddef.h>

enum { TERMINAL_WIDTH = 80 };

size_t text_width(const char *string);

/* The bytes of the longest start of `string` that fits in `width` columns. */
size_t bytes_within(const char *string, size_t width);

/* `string` made printable, and with its middle replaced by ".." if it is too wide. */
char *fit_to_width(const char *string, size_t width);

/* Drops the return type and parameters, and then as much as it must: namespaces, and all template arguments but the
 * first that is not a library's own. "void Kokkos::Impl::launch<Kokkos::Impl::ParallelFor<app::Flux, ...>>(...)"
 * becomes "launch<..Flux..>". */
char *short_kernel_name(const char *name, size_t width);

/* The same for names that stand side by side. Those that would look alike show the words in which they differ
 * from the others of their template: "benchmark<..int,512u..>". */
void short_kernel_names(const char *const *names, size_t count, size_t width, char **short_names);

/* "solve(int) at /src/solver.hip:42" becomes "solver.hip:42 solve". */
char *short_site_name(const char *site, size_t width);
