/* ROCm 7.2 copies the packets that one doorbell brings across the end of an intercept queue's ring into a buffer of
 * 256, however many they are. HIP keeps below that. For other programs, we ring once for each side of the end. */
#pragma once

#include "intercept/hsa/api.h"

/* Stores into any signal, through `store`. Any thread. */
void doorbell_store(hsa_signal_t signal, hsa_signal_value_t value, void (*store)(hsa_signal_t, hsa_signal_value_t));
