/* The little of MPI that a team needs, from a library of either ABI. A failure ends the job, as MPI's default is.
 * Waiting takes no core. Any thread, between start and finish. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Loads the library that goes with this process's launcher. False unless that makes it that rank. */
bool world_start(int rank);
void world_finish(void);
void world_abort(int status) __attribute__((noreturn));
int world_size(void);

/* Whether all ranks give the same number. Before any second thread. */
bool world_agrees(uint64_t number);
void world_send(int rank, int tag, const void *bytes, size_t size);
void world_receive(int rank, int tag, void *bytes, size_t size);
bool world_has_message(int rank, int tag);
