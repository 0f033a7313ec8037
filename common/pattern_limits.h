/* The regular expressions that would take glibc minutes or gigabytes to compile, or overflow the stack, which may be
 * the program's. */
#pragma once

/* NULL, or the limit that a POSIX extended expression is past and the way out. The caller frees that. */
char *pattern_passed_limit(const char *pattern);
