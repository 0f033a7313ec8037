/* The runtime calls all handlers of signals on one thread, the program's own host callbacks too. One of those may wait
 * for a kernel, which the SDK holds back until its handler for an earlier one has run. So where pmctap gets the table
 * first, the SDK's handlers run on a thread of their own. */
#pragma once

#include "intercept/hsa/api.h"

/* What the table held before the SDK had it; all NULL if pmctap never saw that. */
extern struct hsa_functions under_sdk;

/* The SDK cannot destroy this one on this thread. */
extern _Thread_local const hsa_queue_t *sdk_spared_queue __attribute__((tls_model("initial-exec")));

/* Around the call in which the SDK may copy the table. */
void sdk_handlers_offer(struct root_table *table);
void sdk_handlers_withdraw(struct root_table *table);

/* As hsa_amd_signal_async_handler. Any thread. */
hsa_status_t sdk_handlers_add(hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t value,
                              hsa_amd_signal_handler handler, void *argument);

/* Calls the SDK's `create`, which ends the process if the runtime refuses or the new queue is slow to answer. Where
 * pmctap had the table first, this returns the refusal, and waits. */
hsa_status_t sdk_handlers_make_queue(__typeof__(hsa_queue_create) *create, hsa_agent_t agent,
                                     const struct queue_request *request, hsa_queue_t **handle);

/* For when the runtime shuts down. No handler is called after this. */
void sdk_handlers_stop(void);
