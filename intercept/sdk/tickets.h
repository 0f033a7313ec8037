/* What the SDK tells of one kernel, on its way from the SDK's threads to the collector. Any thread. */
#pragma once

#include "intercept/hsa/lower_layer.h"
#include "intercept/sdk/plugin.h"

/* One reference is the collector's, and the other goes with the kernel's packet. */
struct ticket *ticket_create(const struct source_pass *pass, const struct submission *dispatch);
/* Both take NULL. */
struct ticket *ticket_retain(struct ticket *ticket);
void ticket_release(struct ticket *ticket);

/* The kernel is about to reach the hardware's ring with `signal`, which is the SDK's unless it `is_ours` still. */
void ticket_see_signal(struct ticket *ticket, hsa_signal_t signal, bool is_ours);

/* The SDK has given the kernel that number, and will tell of its end. */
void ticket_enqueued(struct ticket *ticket, uint64_t dispatch);
/* It may be another kernel's ticket after all, so nothing is to be believed. */
void ticket_void(struct ticket *ticket);

/* As in struct sdk_listener. They do nothing for a dispatch that has no ticket. */
uint64_t tickets_choose(uint64_t dispatch);
void tickets_complete(uint64_t dispatch);
void tickets_count(uint64_t dispatch, const struct sdk_value *values, size_t count);

/* As in struct lower_layer. */
enum ticket_state ticket_conclude(struct ticket *ticket, hsa_signal_t signal);
bool ticket_read(const struct ticket *ticket, uint64_t *samples);

/* No later kernel is counted. */
void tickets_stop_counting(void);

/* Kernels that were to be counted, and were not: after that call, for want of memory, and because the SDK gave no
 * counts. */
extern _Atomic uint64_t tickets_too_late, tickets_unaffordable, tickets_unanswered;
