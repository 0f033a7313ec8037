#pragma once

#include <pthread.h>

/* Starts a thread that takes none of the program's signals. Returns 0 or an error number. */
int start_quiet_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
