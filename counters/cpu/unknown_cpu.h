/* On a CPU that is newer than its libpfm4, PAPI refuses every event, although the kernel's need no table. */
#pragma once

/* Between these calls, which need the lock, the private copy behind `handle` starts on such a CPU too. A PAPI that has
 * libpfm4 built in stays as it is. */
void unknown_cpu_begin_start(void *handle);
void unknown_cpu_end_start(void *handle);
