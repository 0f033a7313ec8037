#pragma once

/* Finds the real _exit, abort and exec functions now, since their wrappers may run where that is not safe. */
void exits_prepare(void);
