/* A pass as one of the SDK's configurations. The SDK is asked for raw events alone, which pmctap defines for it by
 * block and number, so that both back ends program the same and share the formulas. */
#pragma once

#include "intercept/gpu_source.h"
#include "intercept/sdk/plugin.h"

/* As gpu_source.prepare. The SDK takes definitions only once, so the first call gives it those of the whole plan, and
 * what a later plan adds goes by the SDK's names. `keeps_own` if its own definitions may be needed at all. */
const struct source_pass *sdk_pass_create(const struct sdk_plugin *plugin, const struct source_gpu *gpu,
                                          const struct pass *pass, bool keeps_own, char **why);

uint64_t sdk_pass_configuration(const struct source_pass *pass);

/* Puts the values in the order of the pass's samples. False unless each sample gets exactly one. Any thread. */
bool sdk_pass_place(const struct source_pass *pass, const struct sdk_value *values, size_t count, uint64_t *samples);
