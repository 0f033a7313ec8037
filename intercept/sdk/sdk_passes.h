/* A pass as one of the SDK's configurations. The SDK is asked for raw events alone, which pmctap defines for it by
 * block and number, so that both back ends program the same and share the formulas. */
#pragma once

#include "common/text.h"
#include "intercept/gpu_source.h"
#include "intercept/sdk/plugin.h"

/* Adds the plan's events to definitions in the SDK's YAML, which start from an empty text. */
void sdk_passes_define(struct text *yaml, const struct plan *plan, const char *arch);

/* As gpu_source.prepare. An event that the SDK has not been given goes by its name. One that it lacks gets no samples,
 * and a warning. */
const struct source_pass *sdk_pass_create(const struct sdk_plugin *plugin, const struct source_gpu *gpu,
                                          const struct pass *pass, char **why);

uint64_t sdk_pass_configuration(const struct source_pass *pass);

/* Puts the values in the order of the pass's samples. False unless each sample gets exactly one. Any thread. */
bool sdk_pass_place(const struct source_pass *pass, const struct sdk_value *values, size_t count, uint64_t *samples);
