/* The three places at which the program's use of a queue comes to us. */
#pragma once

#include "intercept/hsa/api.h"

/* queue_hooks.c puts an intercept queue in the place of each queue that the program creates. */
void queue_hooks_add(struct hsa_functions *hooks);

/* For when the runtime shuts down: gives back the queues that the program has not, with our signals and memory. Rows
 * that have not finished by then are lost. */
void queue_hooks_destroy_all(void);

/* Whether that return address is in HIP or AMD's OpenCL. They take a ring's size from the queue, where the HSA
 * specification lets others count on their own. */
bool caller_is_clr(const void *caller);

/* reserve.c hooks the write index. That runs on the thread that launches, which the packet handler may not, so it ties
 * that thread's context to the packet. It is also the only place where the program may wait for us. */
void reserve_add_hooks(struct hsa_functions *hooks);

/* submit.c is the packet handler, which writes our packets around the program's. It may run on any thread, with the
 * runtime's lock on the queue held, and so never waits. `context` is the struct queue. */
void submit_packets(const void *packets, uint64_t count, uint64_t first_index, void *context, packet_writer writer);

/* How many packets of a kind that we do not know were passed on. */
extern _Atomic uint64_t unknown_packets;
