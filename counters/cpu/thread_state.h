/* The thread-local variables of a private copy of glibc. That copy never learns that a thread has ended, and so never
 * frees what its malloc keeps for each. Threads therefore borrow the variables, and hand them on. Needs papi_lock. */
#pragma once

struct thread_states;
struct thread_state;

/* For the glibc in the namespace of `handle`. NULL if it has none of its own. */
struct thread_states *thread_states_create(void *handle);

/* Puts a set of variables in place of the calling thread's own. NULL for NULL. */
struct thread_state *thread_state_borrow(struct thread_states *states);

/* On the same thread, which gets its own back. Does nothing for NULL. */
void thread_state_return(struct thread_state *state);
